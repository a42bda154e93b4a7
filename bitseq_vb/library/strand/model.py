"""A sample's strand: one rate for each group of lanes, as salmon's codes name it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.library.layout import LAYOUT_CODES, Layout, choose_layout
from bitseq_vb.library.strand.placements import Factors, Lanes, apply_strands, count_strands
from bitseq_vb.library.strand.rate import STRAND_CODES, StrandRate, estimate_rate, group_lanes
from bitseq_vb.placement.placements import COST_UNIT, SENSE, Placed
from bitseq_vb.placement.sample import Sample
from bitseq_vb.runtime.per_thread import PerThread
from bitseq_vb.runtime.workers import Workers

_MOST_DISCORDANT = 0.55
_BACKWARDS_FRAGMENTS, _BACKWARDS_SHARE, _MOST_NAMED = 20, 0.8, 5


@dataclass(frozen=True)
class Strand:
    layout: Layout
    declared: str
    lanes: Lanes
    rates: list[StrandRate]
    """For each group of lanes, the largest lane's first."""
    by_lane: Ints
    by_transcript: Ints
    """Both count the fragments that lie one way only; this one by group and strand."""

    @property
    def code(self) -> str:
        return self.layout.code + (self.declared if self.declared != "A" else self.rates[0].code)

    def apply(self, placed: Placed, excess: Ints) -> Placed:
        """The fragments that are counted, at the cost of their strands. Overwrites `placed`."""
        return placed.front(*apply_strands(placed, self.lanes, self._factors, excess))

    @property
    def costs_by_lane(self) -> Ints:
        """What `apply` adds to a placement on each strand."""
        return self._factors.costs[self.lanes.group_of]

    def new_excess(self) -> Ints:
        return np.zeros(self.lanes.transcripts, np.int64)

    def describe(self) -> dict[str, Any]:
        sense, total = self.by_lane[:, SENSE].sum(), self.by_lane.sum()
        lanes = [self.rates[group] for group in self.lanes.group_of]
        return {
            "type": self.code,
            "detected": self.declared == "A",
            "sense_share": round(float(sense / total), 4) if total else 0.5,
            "strand_rate": round(1 - self.rates[0].leak, 4),
            "lane_strands": [[rate.code, round(1 - rate.leak, 4)] for rate in lanes],
        }

    def warnings(self, names: list[str], excess: Floats) -> list[str]:
        warnings = []
        if self.declared in STRAND_CODES and any(rate.code == "U" for rate in self.rates):
            wrong = self.by_lane[:, 1 - STRAND_CODES[self.declared]].sum() / self.by_lane.sum()
            warnings.append(
                f"{wrong:.0%} of fragments are on the wrong strand for {self.code}. "
                "The library looks unstranded, so they are counted."
            )
        left_out = if_backwards = np.zeros(len(names))
        for rate, counts in zip(self.rates, self.by_transcript, strict=True):
            left_out = left_out + counts[1 - rate.usual] * (1 - rate.counted)
            # Roughly what a backwards transcript loses: its leak lies the right way, and is kept.
            if_backwards = if_backwards + counts.sum(axis=0) * (1 - 2 * rate.leak)
        least = np.maximum(_BACKWARDS_SHARE * if_backwards, _BACKWARDS_FRAGMENTS)
        backwards = np.flatnonzero((left_out >= least) & (excess >= 1))  # Background may take them.
        if len(backwards):
            named = backwards[np.argsort(-excess[backwards], kind="stable")][:_MOST_NAMED]
            warnings.append(
                f"Most fragments of {len(backwards):,} of the transcripts are on the wrong "
                f"strand, and those are not counted: {', '.join(names[t] for t in named)}"
                f"{' and others' * (len(backwards) > len(named))} (see wrong_strand in "
                "transcripts.tsv). That is antisense RNA, unless the reference has them "
                f"reverse-complemented; then turn them round, or give -l {self.layout.code}U."
            )
        return warnings

    @cached_property
    def _factors(self) -> Factors:
        shares = [np.roll([1 - rate.leak, rate.leak], rate.usual) for rate in self.rates]
        costs = np.rint(-COST_UNIT * np.log(shares)).astype(np.int32)
        return Factors(costs, np.array([rate.counted for rate in self.rates]))


def learn_strand(sample: Sample, library_code: str, workers: Workers) -> Strand:
    """Learn whatever salmon's `library_code` leaves open, which is always the leak."""
    layout = choose_layout(library_code, sample.tally["by_kinds"])
    one_group = np.zeros(len(sample.spool.lanes), np.int64)
    lanes = Lanes(layout.kinds, len(sample.transcriptome.names), one_group)
    by_lane, by_transcript = _count(sample, lanes, workers)
    if (group_of := group_lanes(by_lane)).any():
        lanes = lanes._replace(group_of=group_of)
        by_lane, by_transcript = _count(sample, lanes, workers)

    declared, rates = library_code.lstrip(LAYOUT_CODES), []
    discordant = layout.discordant / max(sample.tally["by_kinds"].sum(), 1)
    if library_code != "A" and discordant > _MOST_DISCORDANT:
        usual = learn_strand(sample, "A", workers).code
        raise _contradiction(sample.name, library_code, discordant, usual)
    for group, counts in enumerate(by_transcript):
        own = lanes.group_of == group
        totals = by_lane[own].sum(axis=0)
        found = estimate_rate(counts, totals, "A")
        # The declared strand is read 1's, and a trimmer's leftovers may be read 2s.
        if declared == "A" or np.array(sample.spool.leftovers)[own].all():
            rates.append(found)
            continue
        if declared in STRAND_CODES and found.code not in ("U", declared):
            files, lost = np.array(sample.spool.lanes)[own], totals[found.usual] / totals.sum()
            raise _contradiction(", ".join(files), library_code, lost, layout.code + found.code)
        rates.append(estimate_rate(counts, totals, declared))
    return Strand(layout, declared, lanes, rates, by_lane, by_transcript)


def _contradiction(source: str, declared: str, lost: float, usual: str) -> InputError:
    cause = f"library type {declared} would discard {lost:.0%} of the aligned fragments"
    remedy = f"They look like {usual}; leave out --library to have it detected"
    return InputError(source, cause, remedy)


def _count(sample: Sample, lanes: Lanes, workers: Workers) -> tuple[Ints, Ints]:
    shapes = (len(lanes.group_of), 2), (lanes.group_of.max() + 1, 2, lanes.transcripts)
    counts = PerThread(lambda: [np.zeros(shape, np.int64) for shape in shapes])
    list(sample.spool.map(lambda placed: count_strands(placed, lanes, *counts.own()), workers))
    by_lane, by_transcript = (np.sum(parts, axis=0) for parts in zip(*counts.all, strict=True))
    return by_lane, by_transcript
