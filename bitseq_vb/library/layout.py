"""How mates face each other: the first letter of salmon's library codes."""

from dataclasses import dataclass

import numpy as np

from bitseq_vb.arrays import Ints
from bitseq_vb.placement.placements import KINDS, SINGLE

LAYOUT_CODES = "IOM"


@dataclass(frozen=True)
class Layout:
    code: str
    """Empty if there are only single reads."""
    kinds: int
    """A bit for each kind of placement that the library can produce."""
    pairs: int
    single_reads: int
    discordant: int
    """Pairs that lie only in other layouts."""

    @property
    def paired(self) -> bool:
        return self.pairs > self.single_reads / 4


def choose_layout(library_code: str, by_kinds: Ints) -> Layout:
    """The one that the code declares, or else the commonest. `by_kinds` is from the tally."""

    def fragments_in(*layouts: int) -> int:
        return int(by_kinds[np.arange(1 << KINDS) & _kinds(*layouts) != 0].sum())

    layout = max(range(SINGLE), key=fragments_in)
    if library_code[0] in LAYOUT_CODES:
        layout = LAYOUT_CODES.index(library_code[0])
    return Layout(
        LAYOUT_CODES[layout] if fragments_in(*range(SINGLE)) else "",
        _kinds(layout, SINGLE),
        fragments_in(layout),
        fragments_in(SINGLE),
        int(by_kinds.sum()) - fragments_in(layout, SINGLE),
    )


def _kinds(*layouts: int) -> int:
    return sum(0b11 << 2 * layout for layout in layouts)
