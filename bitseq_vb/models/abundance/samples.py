"""Posterior samples of the assigned counts: their intervals, and how well their chains agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints

LEVEL = 0.95
MISALIGNED_SHARE = 0.02
"""Aligners sometimes list a fragment's siblings and not its source, which no sample can show.
Intervals allow for an error of this share of the ambiguous fragments."""
MISJUDGED_BY_ENDS = 0.15
"""The same for long reads. Their ends choose among isoforms, and the samples take the model of
ends as exact, though it was learned from these very reads."""
UNSEEN_PER_NOVEL = 2.0
"""Some reads of an unannotated isoform pass for an annotated one's, and the other way round.
Intervals allow for an error of this many times the share of novel reads in the sample's genes."""
HIGH_R_HAT = 1.2
_POOR_SHARE = 0.1
_HIGH_BY_CHANCE = 2
_JUDGED_COUNT = 10
_SHORTEST_HALF = 5
"""With fewer samples in half a chain, R-hat is mostly chance."""
_VALUES_AT_ONCE = 1 << 19


class Allowance(NamedTuple):
    """The errors that no sample can show, as shares. The defaults are for short reads."""

    of_ambiguous: float = MISALIGNED_SHARE
    of_count: float = 0.0

    @classmethod
    def for_long_reads(cls, novel: float, assigned: float) -> "Allowance":
        return cls(MISJUDGED_BY_ENDS, UNSEEN_PER_NOVEL * novel / max(novel + assigned, 1))


class Spread(NamedTuple):
    sd: Floats
    low: Floats
    high: Floats

    def for_users(
        self, estimates: Floats, unique: Ints, ambiguous: Ints, allowance: Allowance
    ) -> "Spread":
        """Add the allowance, round to whole fragments, and take in the point estimates."""
        among_isoforms = allowance.of_ambiguous * ambiguous
        unannotated = allowance.of_count * estimates
        low = np.maximum(self.low - among_isoforms, np.minimum(self.low, unique))
        low = np.maximum(low - unannotated, 0).round()
        high = np.minimum(self.high + among_isoforms + unannotated, unique + ambiguous).round()
        return Spread(self.sd, np.minimum(low, estimates), np.maximum(high, estimates))


class Mixing(NamedTuple):
    """Split R-hat, over the transcripts whose samples vary and average ten fragments or more."""

    transcripts: int
    median_r_hat: float
    unmixed: int
    """Those whose R-hat is above `HIGH_R_HAT`."""

    @property
    def is_poor(self) -> bool:
        return self.unmixed > max(_POOR_SHARE * self.transcripts, _HIGH_BY_CHANCE)


@dataclass(frozen=True)
class Samples:
    draws: Ints
    """A row for each sample and a column for each of `listed`. The chains take turns."""
    listed: Ints
    """The transcripts that some fragment lists. All others always have a count of 0."""
    transcript_count: int
    chains: int

    def __len__(self) -> int:
        return len(self.draws)

    def spread(self, group_of: Ints) -> Spread:
        """The posterior SD and central interval of each group's total."""
        sd, low, high = np.zeros((3, group_of.max() + 1))
        # On average, the i-th smallest of n samples has i / (n + 1) of the posterior below it.
        rank = max((len(self) + 1) * (1 - LEVEL) / 2 - 1, 0)
        outer, inward = int(rank), rank % 1
        for groups, totals in self._totals(group_of):
            totals.sort()
            sd[groups] = totals.std(axis=1, ddof=1)
            for limit, ordered in ((low, totals), (high, totals[:, ::-1])):
                limit[groups] = (1 - inward) * ordered[:, outer] + inward * ordered[:, outer + 1]
        return Spread(sd, low, high)

    @cached_property
    def r_hat(self) -> Floats:
        """Each transcript's split R-hat, or NaN where its samples are too few or all the same."""
        r_hat, half = np.full(self.transcript_count, np.nan), len(self) // self.chains // 2
        if half < _SHORTEST_HALF:
            return r_hat
        for transcripts, counts in self._totals(np.arange(self.transcript_count)):
            halves = counts[:, : 2 * half * self.chains].reshape(-1, 2, half, self.chains)
            within = halves.var(axis=2, ddof=1).mean(axis=(1, 2))
            between = halves.mean(axis=2).var(axis=(1, 2), ddof=1)
            with np.errstate(divide="ignore", invalid="ignore"):
                r_hat[transcripts] = np.sqrt(1 - 1 / half + between / within)
        return r_hat

    @cached_property
    def mixing(self) -> Mixing | None:
        """None if there is nothing to judge by."""
        r_hat = self.r_hat[self.listed[self.draws.mean(axis=0) >= _JUDGED_COUNT]]
        r_hat = r_hat[~np.isnan(r_hat)]
        if not len(r_hat):
            return None
        median = min(float(np.median(r_hat)), 1e6)  # JSON has no infinity.
        return Mixing(len(r_hat), round(median, 4), int(np.sum(r_hat > HIGH_R_HAT)))

    @property
    def warnings(self) -> list[str]:
        if not self.mixing or not self.mixing.is_poor:
            return []
        return [
            f"POOR MIXING: the chains disagree (R-hat above {HIGH_R_HAT}) on "
            f"{self.mixing.unmixed:,} of {self.mixing.transcripts:,} well-expressed "
            "transcripts, so their intervals may be too narrow. Raise --samples."
        ]

    def _totals(self, group_of: Ints) -> Iterator[tuple[Ints, Floats]]:
        """A few groups at a time, with a row for each that holds its total in every sample."""
        order = np.argsort(group_of[self.listed], kind="stable")
        groups, starts = np.unique(group_of[self.listed][order], return_index=True)
        edges = np.append(starts, len(order))
        marks = np.append(np.arange(0, len(order), _VALUES_AT_ONCE // len(self) + 1), len(order))
        for first, last in pairwise(np.unique(np.searchsorted(edges, marks))):
            totals = self.draws.take(order[edges[first] : edges[last]], axis=1).T
            if len(totals) > last - first:
                totals = np.add.reduceat(totals, starts[first:last] - starts[first])
            yield groups[first:last], totals.astype(np.float64, order="C")
