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
_LONGER_THAN_MANY = 5_000
_NUMBER = r"(\d\d?[LR]?|[IVX]+|[YZW])"
_CHROMOSOME = re.compile(rf"[Cc]hr(omosome)?_?{_NUMBER}")
_CONTIG = re.compile(rf"{_NUMBER}|(?i:chr|scaffold|supercontig)\w*|N[TW]_\w+(\.\d+)?")
"""Names that a transcript could have too, so that they count only for a long sequence."""
_ORGANELLE = re.compile(r"(?i:(chr)?(MT|Mito|Pt)|chr[MC])")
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
    found, _ = match_transcriptome(names[:count], lengths[:count], fasta, str(fasta.path))
    if count == len(names):
        return found, []
    return found, [
        f"The last {len(names) - count:,} sequences of {fasta.path}, from {names[count]} on, look "
        f"like a genome and are left out. To set aside reads from introns and DNA, {_USE_GENOME}."
    ]


def _count_before_genome(fasta: Fasta) -> int:
    names, lengths = fasta.names, fasta.sequences.lengths
    for index in np.flatnonzero(lengths > _LONGER_THAN_MANY).tolist():
        if _is_chromosome(names[index], lengths[index]):
            while index and (
                lengths[index - 1] > _LONGER_THAN_MOST or _ORGANELLE.fullmatch(names[index - 1])
            ):
                index -= 1
            return index
    return len(lengths)


def _is_chromosome(name: str, length: int) -> bool:
    if length > _LONGER_THAN_ANY or _CHROMOSOME.fullmatch(name):
        return True
    return length > _LONGER_THAN_MOST and bool(_CONTIG.fullmatch(name))
