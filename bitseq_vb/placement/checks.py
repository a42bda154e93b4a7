"""Signs, in the tally of a whole sample, that the alignments are not what we need."""

from bitseq_vb.arrays import Item
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bases import NO_SEQUENCE
from bitseq_vb.formats.fasta import Fasta
from bitseq_vb.targets.transcriptome import GIVE_AS_GENOME, RIGHT_FASTA, Transcriptome


def check_early(source: str, fasta: Fasta, tally: Item) -> None:
    """Refuse a plainly wrong FASTA without reading on."""
    if tally["like_noise"] > 50_000:
        _check_bases(source, fasta, tally, 0.9)


def check_sample(source: str, transcriptome: Transcriptome, tally: Item) -> list[str]:
    """Refuse what cannot give a right answer, and return warnings about the rest."""
    placed = check_fragments(source, tally)
    if tally["spliced"] >= max(10, 0.05 * placed):
        cause = (
            f"{tally['spliced'] / placed:.0%} of fragments are spliced (N in the CIGAR), "
            "so this looks aligned to a genome"
        )
        raise InputError(source, cause, GIVE_AS_GENOME)
    # Under a half, to catch a FASTA whose minus-strand transcripts are the wrong way round.
    _check_bases(source, transcriptome.fasta, tally, 0.4)

    warnings = fragment_warnings(tally)
    if missing := int((transcriptome.sequences.starts == NO_SEQUENCE).sum()):
        warnings.append(
            f"{missing:,} transcripts of the header are not in the FASTA. "
            "Nothing aligns to them, so their counts are zero."
        )
    return warnings


def check_fragments(source: str, tally: Item) -> int:
    """What alignments to any reference must pass. Returns the number of placed fragments."""
    placed, discordant = int(tally["by_kinds"].sum()), int(tally["discordant"])
    names = placed + discordant + tally["unaligned"] + tally["qc_failed"]
    if tally["shared_names"] > 0.01 * names:
        cause = f"{tally['shared_names'] / names:.0%} of read names are shared by different reads"
        remedy = "Give each lane as a file of its own, and align mates as pairs"
        raise InputError(source, cause, remedy)
    if placed == 0:
        cause = (
            f"no fragment is aligned to a transcript ({tally['unaligned']:,} unaligned, "
            f"{discordant:,} discordant, {tally['qc_failed']:,} failed QC)"
        )
        raise InputError(source, cause, "Check the aligner's log and its reference")
    return placed


def fragment_warnings(tally: Item) -> list[str]:
    placed, discordant = int(tally["by_kinds"].sum()), int(tally["discordant"])
    warnings = []
    if tally["shared_names"]:
        warnings.append(
            f"{tally['shared_names']:,} read names are shared by different reads. "
            "Each name counts as one fragment."
        )
    if tally["like_noise"] > 0.02 * placed:
        warnings.append(
            f"{tally['like_noise'] / placed:.0%} of aligned fragments do not resemble their "
            "transcripts and count as noise. Check that the FASTA is the one that was aligned to."
        )
    if tally["orphans"] > 0.5 * placed:
        warnings.append(
            f"{tally['orphans'] / placed:.0%} of aligned fragments lack a mate and count as single "
            "reads. If they were deduplicated by UMI, that step may need its paired mode. "
            "If mates have different names, each pair has been counted twice."
        )
    if discordant > 0.25 * placed:
        warnings.append(
            f"The mates of {discordant:,} fragments share no transcript and are left out. "
            "Check that the two FASTQ files are in step, and that the aligner reports every hit."
        )
    return warnings


def _check_bases(source: str, fasta: Fasta, tally: Item, most: float) -> None:
    share = tally["like_noise"] / tally["by_kinds"].sum()
    if share > most:
        cause = f"its bases do not match {share:.0%} of the aligned fragments in {source}"
        raise InputError(fasta.path, cause, RIGHT_FASTA)
