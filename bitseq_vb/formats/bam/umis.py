"""A read's unique molecular identifier: its RX tag, or the bases that end its name."""

import numpy as np

from bitseq_vb.arrays import Bytes
from bitseq_vb.formats.bam.records import ABSENT, FIXED_FIELDS, decode, find_tag, tag_key
from bitseq_vb.runtime.bits import load_u8, mix
from bitseq_vb.runtime.jit import inlined

NO_UMI = 0
_RX = tag_key("RX")
_SHORTEST = 4
_IS_PART = np.isin(np.arange(256), list(b"ACGTN+-"))
_UNDERSCORE, _COLON, _SLASH = b"_:/"


@inlined
def umi_of(data: Bytes, at: int) -> int:
    """A hash of 32 bits, or NO_UMI. The record must be whole."""
    start, stop = find_tag(data, decode(data, at), _RX)
    if start == ABSENT:
        start = stop = at + FIXED_FIELDS + load_u8(data, at + 12) - 1
        if load_u8(data, stop - 2) == _SLASH:
            start = stop = stop - 2
        while start > at + FIXED_FIELDS and _IS_PART[load_u8(data, start - 1)]:
            start -= 1
        if load_u8(data, start - 1) not in (_UNDERSCORE, _COLON):
            return NO_UMI
    digest = 0
    for letter in range(start, stop):
        digest = mix(digest, load_u8(data, letter))
    return digest >> 32 | 1 if stop - start >= _SHORTEST else NO_UMI
