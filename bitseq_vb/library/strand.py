"""How mates face each other and which strand read 1 is on, in salmon's codes."""

import math
from dataclasses import dataclass

import numpy as np

from bitseq_vb.arrays import Ints
from bitseq_vb.errors import InputError
from bitseq_vb.placement.placements import ANTISENSE, KINDS, SENSE, SINGLE

STRANDED_SHARE = 0.8
"""A library is stranded if this share of fragments, or more, lie one way."""
_LAYOUT_CODES = "IOM"
_STRAND_CODES = {"U": (SENSE, ANTISENSE), "SF": (SENSE,), "SR": (ANTISENSE,)}


@dataclass(frozen=True)
class LibraryType:
    code: str
    paired: bool
    """Most fragments are pairs."""
    kinds: int
    """A bit for each kind of placement that the library can produce."""
    sense_share: float
    """Of the fragments that lie only one way, those with read 1 on the transcript's strand."""
    pairs: int
    single_reads: int
    discordant: int
    wrong_strand: int

    @property
    def stranded(self) -> bool:
        return not self.code.endswith("U")

    @property
    def warnings(self) -> list[str]:
        lost = self.wrong_strand / (self.pairs + self.single_reads + self.wrong_strand)
        if lost > 0.1:
            return [
                f"{lost:.0%} of fragments are on the wrong strand for {self.code}, and left out."
            ]
        return []


def choose_library_type(declared: str, by_kinds: Ints, source: str) -> LibraryType:
    """Detect whatever `declared` leaves open. `by_kinds` counts fragments by their set of kinds."""

    def having(kinds: int) -> int:
        return int(by_kinds[np.arange(1 << KINDS) & kinds != 0].sum())

    def resolve(layout: int, strand: str) -> LibraryType:
        kinds = _kinds((layout, SINGLE), strand)
        pairs, single_reads = having(_kinds((layout,), strand)), having(_kinds((SINGLE,), strand))
        paired = pairs > single_reads / 4
        code = (_LAYOUT_CODES[layout] if having(_kinds(range(SINGLE), "U")) else "") + strand
        laid_out = having(_kinds((layout, SINGLE), "U"))
        discordant, wrong_strand = total - laid_out, laid_out - having(kinds)
        return LibraryType(
            code, paired, kinds, share, pairs, single_reads, discordant, wrong_strand
        )

    total = int(by_kinds.sum())
    layout = max(range(SINGLE), key=lambda layout: having(_kinds((layout,), "U")))
    either = having(_kinds((layout, SINGLE), "U"))
    sense, antisense = (either - having(_kinds((layout, SINGLE), other)) for other in ("SR", "SF"))
    share = sense / (sense + antisense) if sense + antisense else 0.5
    beyond_chance = abs(sense - antisense) > 4 * math.sqrt(sense + antisense)
    is_stranded = beyond_chance and max(share, 1 - share) >= STRANDED_SHARE
    detected = resolve(layout, ("SF" if sense > antisense else "SR") if is_stranded else "U")
    if declared == "A":
        return detected

    if declared[0] in _LAYOUT_CODES:
        layout = _LAYOUT_CODES.index(declared[0])
    chosen = resolve(layout, declared.lstrip(_LAYOUT_CODES))
    lost = (chosen.discordant + chosen.wrong_strand) / total
    if lost > 0.55:  # Clear of the half that an unstranded library loses by chance.
        cause = f"library type {declared} would discard {lost:.0%} of the aligned fragments"
        remedy = f"They look like {detected.code}; leave out --library to have it detected"
        raise InputError(source, cause, remedy)
    return chosen


def _kinds(layouts: range | tuple[int, ...], strand: str) -> int:
    return sum(1 << 2 * layout + side for layout in layouts for side in _STRAND_CODES[strand])
