"""Posterior samples of the assigned counts: their intervals, and how well their chains agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints

LEVEL = 0.95
HIGH_R_HAT = 1.2
_POOR_SHARE = 0.1
_JUDGED_COUNT = 10
_SHORTEST_HALF = 5
"""With fewer samples in half a chain, R-hat is mostly chance."""
_VALUES_AT_ONCE = 1 << 19


class Spread(NamedTuple):
    sd: Floats
    low: Floats
    high: Floats


class Mixing(NamedTuple):
    """Split R-hat, over the transcripts whose samples vary and average ten fragments or more."""

    transcripts: int
    median_r_hat: float
    share_high: float
    """The share whose R-hat is above `HIGH_R_HAT`."""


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

    def spread(self, group_of: Ints, estimates: Floats) -> Spread:
        """The SD of each group's total, and its interval, widened to hold its estimate."""
        sd, low, high = np.zeros((3, len(estimates)))
        # On average, the i-th smallest of n samples has i / (n + 1) of the posterior below it.
        rank = max((len(self) + 1) * (1 - LEVEL) / 2 - 1, 0)
        outer, inward = int(rank), rank % 1
        for groups, totals in self._totals(group_of):
            totals.sort()
            sd[groups] = totals.std(axis=1, ddof=1)
            for limit, ordered in ((low, totals), (high, totals[:, ::-1])):
                limit[groups] = (1 - inward) * ordered[:, outer] + inward * ordered[:, outer + 1]
        # Counts are whole, and so are the limits: 4.3 would exclude 4 for no reason.
        return Spread(sd, np.minimum(low.round(), estimates), np.maximum(high.round(), estimates))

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
        return Mixing(len(r_hat), round(median, 4), round(float(np.mean(r_hat > HIGH_R_HAT)), 4))

    @property
    def warnings(self) -> list[str]:
        if not self.mixing or self.mixing.share_high <= _POOR_SHARE:
            return []
        return [
            f"POOR MIXING: the chains disagree (R-hat above {HIGH_R_HAT}) on "
            f"{self.mixing.share_high:.0%} of {self.mixing.transcripts:,} well-expressed "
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
