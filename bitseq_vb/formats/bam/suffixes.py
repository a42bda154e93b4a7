"""Mates whose names end in .1 and .2, as `fastq-dump --readids` writes them, or in _1 or :1.

Reads may also simply be numbered that way, so it takes many records to tell: the digit is a suffix
only if it always names the mate.
"""

import numpy as np

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.formats.bam.records import FIXED_FIELDS, PAIRED, SECOND_MATE

ENOUGH_RECORDS = 200
_SEPARATORS = list(b"._:")


def has_mate_suffixes(data: Bytes, records: Ints) -> bool:
    second = data[records + 18] & SECOND_MATE != 0
    return bool(_suffixed(data, records).all() and second.any() and not second.all())


def standardise_suffixes(data: Bytes, records: Ints) -> None:
    """Make them /1 and /2, which are always suffixes."""
    data[_last_letters(data, records[_suffixed(data, records)]) - 1] = ord("/")


def _suffixed(data: Bytes, records: Ints) -> Bytes:
    flags, last = data[records + 18], _last_letters(data, records)
    names_mate = data[last] == np.where(flags & SECOND_MATE, ord("2"), ord("1"))
    has_separator = np.isin(data[last - 1], _SEPARATORS) & (last > records + FIXED_FIELDS + 1)
    return (flags & PAIRED != 0) & names_mate & has_separator


def _last_letters(data: Bytes, records: Ints) -> Ints:
    return records + FIXED_FIELDS + data[records + 12] - 2
