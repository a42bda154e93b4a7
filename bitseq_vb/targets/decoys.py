"""Taking a FASTA as the list of transcripts, though salmon's users append the genome to it."""

import re

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.formats.fasta import Fasta
from bitseq_vb.limits import MOST_TRANSCRIPTS
from bitseq_vb.targets.transcriptome import Transcriptome, match_transcriptome

_LONGER_THAN_ANY = 500_000
_LONGER_THAN_MOST = 50_000
"""The longest annotated human transcript has 350,000 bases, and titin has 110,000."""
_CHROMOSOME = re.compile(r"(?i:chr(omosome)?_?)(\d+[LR]?|[IVX]+|[YZW])|\d\d?|[IVX]+|[YZW]")
_USE_GENOME = "give the genome with --genome and its --annotation"


def transcripts_in(fasta: Fasta) -> tuple[Transcriptome, list[str]]:
    """All before the first chromosome, which is where salmon wants its decoys; and a warning."""
    names, lengths = fasta.names, fasta.sequences.lengths
    count = _count_before_genome(fasta)
    if count == 0:
        cause = f"this looks like a genome: {names[0]} has {lengths[0]:,} bases"
        raise InputError(fasta.path, cause, f"Give the transcripts' sequences, or {_USE_GENOME}")
    if count > MOST_TRANSCRIPTS:
        cause = f"it has {count:,} transcripts, and the limit is {MOST_TRANSCRIPTS:,}"
        raise InputError(fasta.path, cause, "Give a smaller set")
    found = match_transcriptome(names[:count], lengths[:count], fasta, str(fasta.path))
    if count == len(names):
        return found, []
    return found, [
        f"The last {len(names) - count:,} sequences of {fasta.path}, from {names[count]} on, look "
        f"like a genome and are left out. To set aside reads from introns and DNA, {_USE_GENOME}."
    ]


def _count_before_genome(fasta: Fasta) -> int:
    lengths = fasta.sequences.lengths
    for index in np.flatnonzero(lengths > _LONGER_THAN_MOST).tolist():
        if lengths[index] > _LONGER_THAN_ANY or _CHROMOSOME.fullmatch(fasta.names[index]):
            while index and lengths[index - 1] > _LONGER_THAN_MOST:
                index -= 1
            return index
    return len(lengths)
