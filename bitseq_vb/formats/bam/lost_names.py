"""A CRAM saved with `lossy_names` has forgotten which of its alignments are of one read.

htslib then numbers them after the file, and a BAM that is made from it keeps those numbers.
"""

import re

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.records import FIXED_FIELDS, SECONDARY

_MADE_UP = re.compile(rb"(-|.*\.cram):\d+")
_RECORDS_TRIED = 16


def refuse_lost_names(data: Bytes, records: Ints, source: str) -> None:
    """Reads with one alignment need no name, so only secondary records are looked at."""
    secondaries = records[data[records + 19] & SECONDARY >> 8 != 0]
    for at in secondaries[:: len(secondaries) // _RECORDS_TRIED + 1].tolist():
        if _MADE_UP.fullmatch(data[at + FIXED_FIELDS :][: data[at + 12] - 1].tobytes()):
            cause = "its read names were dropped (CRAM's lossy_names), so every hit would be a read"
            remedy = "Align the reads again, or keep one hit each with `samtools view -F 256`"
            raise InputError(source, cause, remedy)
