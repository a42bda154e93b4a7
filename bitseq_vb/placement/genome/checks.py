"""Signs that the alignments, the genome and the annotation are not of one assembly."""

import numpy as np

from bitseq_vb.arrays import Ints, Item
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.genome_fasta import RIGHT_GENOME
from bitseq_vb.formats.names import UNMATCHED, match_names
from bitseq_vb.placement.checks import check_fragments, fragment_warnings
from bitseq_vb.placement.genome.agreement import disagreement
from bitseq_vb.placement.placements import Spool
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.genome.checks import listed
from bitseq_vb.targets.genome.families import repeated_share
from bitseq_vb.targets.genome.reference import Genome

LONGEST_CONTIG = (1 << 31) - 1
"""BAM has no room for positions beyond this."""
_LEAST_KNOWN_JUNCTIONS, _USUAL_KNOWN_JUNCTIONS = 0.2, 0.6


def match_contigs(header: Header, genome: Genome, source: str) -> Ints:
    """The FASTA's contig for each entry of the header, or UNMATCHED."""
    contigs, longest = genome.contigs, int(header.lengths.argmax())
    if header.lengths[longest] > LONGEST_CONTIG:
        cause = (
            f"{header.names[longest]} has {header.lengths[longest]:,} bases, and BAM's limit is "
            f"{LONGEST_CONTIG:,}"
        )
        raise InputError(source, cause, "Split such contigs, and align again")
    found = contigs.find(header.names)
    if (found == UNMATCHED).all():
        if (match_names(header.names, genome.transcriptome.names) != UNMATCHED).any():
            cause = f"it is aligned to transcripts (such as {header.names[0]!r}), not to a genome"
            raise InputError(source, cause, "Give it with -t, and not --annotation and --genome")
        cause = (
            f"none of its contigs (such as {contigs.names[0]!r}) is in the header of {source}, "
            f"whose own are named like {header.names[0]!r}"
        )
        raise InputError(contigs.path, cause, RIGHT_GENOME)
    wrong = np.flatnonzero((found != UNMATCHED) & (contigs.lengths[found] != header.lengths))
    if len(wrong):
        entry = wrong[0]
        cause = (
            f"it is another assembly than {source} was aligned to: {header.names[entry]} has "
            f"{contigs.lengths[found[entry]]:,} bases here and {header.lengths[entry]:,} there"
        )
        raise InputError(contigs.path, cause, RIGHT_GENOME)
    return found


def header_warnings(header: Header, found: Ints, genome: Genome, source: str) -> list[str]:
    warnings, exons = [], genome.exons
    if unknown := [header.names[entry] for entry in np.flatnonzero(found == UNMATCHED).tolist()]:
        warnings.append(
            f"The alignments' header has contigs that {genome.contigs.path} lacks "
            f"({listed(unknown)}). Reads there count as intergenic."
        )
    contig_of = genome.contigs.find(exons.contigs)
    is_missed = (contig_of != UNMATCHED) & ~np.isin(contig_of, found)
    contigs = exons.table["contig"][exons.edges[:-1]]
    if is_missed[contigs].all():
        cause = f"its header has none of the contigs of {genome.annotation}"
        raise InputError(source, cause, RIGHT_GENOME)
    if is_missed[contigs].any():
        names = [exons.contigs[contig] for contig in np.unique(contigs[is_missed[contigs]])]
        warnings.append(
            f"{is_missed[contigs].sum():,} transcripts lie on contigs that the reads were not "
            f"aligned to ({listed(names)}), so their counts are zero."
        )
    return warnings


def check_early(source: str, genome: Genome, tally: Item) -> None:
    """Refuse a plainly wrong genome without reading on."""
    if tally["like_noise"] > 50_000:
        _check_bases(source, genome, tally, 0.9)


def check_sample(
    source: str, genome: Genome, tally: Item, spool: Spool, workers: Workers
) -> list[str]:
    """Refuse what cannot give a right answer, and return warnings about the rest."""
    placed = check_fragments(source, tally)
    _check_bases(source, genome, tally, 0.4)
    if sign := _sign_of_another_assembly(genome, tally, placed, spool, workers):
        cause = f"it is of another assembly than {source} was aligned to: {sign}"
        raise InputError(genome.annotation, cause, RIGHT_GENOME)
    if not tally["on_transcripts"]:
        cause = (
            f"none of its {placed:,} aligned fragments lies on a transcript of {genome.annotation}"
        )
        raise InputError(source, cause, RIGHT_GENOME)

    warnings = fragment_warnings(tally)
    if tally["on_transcripts"] < 0.2 * placed and not tally["at_known_junctions"]:
        warnings.append(
            f"Only {tally['on_transcripts'] / placed:.1%} of aligned fragments lie on exons. Check "
            f"that {genome.annotation} is of this assembly, and look for rRNA or DNA."
        )
    known, spliced = tally["at_known_junctions"], tally["spliced"]
    if spliced >= max(100, 0.02 * placed) and 0 < known < _USUAL_KNOWN_JUNCTIONS * spliced:
        warnings.append(
            f"Only {known / spliced:.0%} of spliced fragments use a junction of "
            f"{genome.annotation}. It lacks many genes, or is partly of another assembly."
        )
    if placed >= 50 and tally["several_hits"] <= 0.001 * placed and repeated_share(genome) > 0.005:
        warnings.append(
            "The alignments have only one locus for each read, so the counts of gene families are "
            "unreliable. Keep the secondary alignments, as STAR and HISAT2 write them by default."
        )
    return warnings


def _sign_of_another_assembly(
    genome: Genome, tally: Item, placed: int, spool: Spool, workers: Workers
) -> str | None:
    """Junctions decide if enough fragments are spliced, and otherwise coverage does."""
    has_introns = np.mean(np.diff(genome.exons.edges) > 1) > 0.1
    if not has_introns or tally["spliced"] < max(30, 0.02 * placed):
        return disagreement(spool.some_placements(workers), genome)
    known = tally["at_known_junctions"]
    if known <= _LEAST_KNOWN_JUNCTIONS * tally["spliced_on_exons"]:
        return f"only {known:,} of {tally['spliced']:,} spliced fragments use its junctions"
    return None


def _check_bases(source: str, genome: Genome, tally: Item, most: float) -> None:
    share = tally["like_noise"] / max(tally["on_transcripts"], 1)
    if share > most:
        cause = f"its bases do not match {share:.0%} of the fragments that {source} has on exons"
        raise InputError(genome.contigs.path, cause, RIGHT_GENOME)
