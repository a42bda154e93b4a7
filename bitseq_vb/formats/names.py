"""Matching two lists of transcript names that may be spelled differently."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import repeat

import numpy as np

from bitseq_vb.arrays import Ints

UNMATCHED = -1
_VERSION = re.compile(r"\.\d+(?=(_PAR_Y)?$)", re.IGNORECASE)


def first_word(name: str) -> str:
    """Some aligners take a FASTA's whole title as the name."""
    return name.partition(" ")[0]


def without_tail(name: str) -> str:
    """GENCODE's `ENST1.2|ENSG1.1|...` as `ENST1.2`."""
    return first_word(name).partition("|")[0]


def without_version(name: str) -> str:
    return _VERSION.sub("", without_tail(name))


# A version may be missing on one side. Two different versions are two different transcripts.
_SPELLINGS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (first_word, first_word),
    (without_tail, without_tail),
    (without_tail, without_version),
    (without_version, without_tail),
)


def match_names(wanted: Sequence[str], offered: Sequence[str]) -> Ints:
    """For each wanted name, the index of the offered one that it alone matches, or UNMATCHED."""
    if wanted == offered:
        return np.arange(len(wanted))
    exact = dict(zip(offered, range(len(offered)), strict=True))
    matches = np.fromiter(map(exact.get, wanted, repeat(UNMATCHED)), np.int64, len(wanted))
    for spell_wanted, spell_offered in _SPELLINGS:
        waiting = np.flatnonzero(matches == UNMATCHED).tolist()
        if not waiting:
            break
        free = np.setdiff1d(np.arange(len(offered)), matches).tolist()
        candidates = _unique({i: spell_offered(offered[i]).casefold() for i in free})
        for key, index in _unique({i: spell_wanted(wanted[i]).casefold() for i in waiting}).items():
            matches[index] = candidates.get(key, UNMATCHED)
    return matches


def repeated(names: Sequence[str]) -> list[str]:
    if len(set(names)) == len(names):
        return []
    return [name for name, count in Counter(names).items() if count > 1]


def _unique(keys: dict[int, str]) -> dict[str, int]:
    counts = Counter(keys.values())
    return {key: index for index, key in keys.items() if counts[key] == 1}
