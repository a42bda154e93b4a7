"""Signs that an annotation and a genome do not belong together, or will mislead."""

from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Ints, Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation.features import Annotation, Labels
from bitseq_vb.formats.bases import NO_SEQUENCE
from bitseq_vb.formats.genome_fasta import RIGHT_GENOME
from bitseq_vb.formats.names import UNMATCHED
from bitseq_vb.limits import LONGEST_TRANSCRIPT, MOST_TRANSCRIPTS
from bitseq_vb.targets.exons import Exons
from bitseq_vb.targets.genome.chains import Chains
from bitseq_vb.targets.genome.contigs import Contigs, is_alternative
from bitseq_vb.targets.genome.splicing import Spliced

_MASKED_SHARE = 0.005
_NAMED = 5


def within_contigs(
    exons: Records, annotation: Annotation, path: Path, contigs: Contigs, contig_of: Ints
) -> tuple[Records, list[str]]:
    """The exons, clipped at their contigs' ends; and any warning."""
    contig = contig_of[exons["contig"]]
    if (contig == UNMATCHED).all():
        cause = (
            f"none of its contigs (such as {annotation.contigs[exons['contig'][0]]!r}) is in "
            f"{contigs.path}, whose own are named like {''.join(contigs.names[:1])!r}"
        )
        raise InputError(path, cause, RIGHT_GENOME)
    ends = np.where(contig == UNMATCHED, exons["stop"], contigs.lengths[contig])
    outside = np.flatnonzero(exons["start"] >= ends)
    kept = np.compress(exons["start"] < ends, exons)
    # A gene may run over the origin of a circular genome, but no transcript lies wholly beyond it.
    if not np.bincount(kept["transcript"], minlength=len(annotation.transcripts)).all():
        last = outside[np.argmax(exons["stop"][outside] - ends[outside])]
        cause = (
            f"it is of another assembly than {contigs.path}: "
            f"{annotation.transcripts[exons['transcript'][last]].name} reaches base "
            f"{exons['stop'][last]:,} of {contigs.names[contig[last]]}, which has {ends[last]:,}"
        )
        raise InputError(path, cause, RIGHT_GENOME)
    clipped = np.unique(exons["transcript"][exons["stop"] > ends]).tolist()
    kept["stop"] = np.minimum(kept["stop"], ends[exons["start"] < ends])
    names = [annotation.transcripts[index].name for index in clipped]
    warning = (
        f"{path}: exons run past the end of their contig, and were clipped, in {listed(names)}."
    )
    return kept, [warning] * bool(names)


def check_sizes(chains: Exons, owners: Ints, names: list[str], path: Path) -> None:
    longest = int(chains.lengths.argmax())
    if chains.lengths[longest] > LONGEST_TRANSCRIPT:
        cause = (
            f"{names[owners[longest]]} has {chains.lengths[longest]:,} bases, "
            f"and the limit is {LONGEST_TRANSCRIPT:,}"
        )
        raise InputError(path, cause, "Remove it, or give it its exons")
    if len(chains) > MOST_TRANSCRIPTS // 4:  # The background needs targets too.
        cause = f"it has {len(chains):,} transcripts, and the limit is {MOST_TRANSCRIPTS // 4:,}"
        raise InputError(path, cause, "Give a smaller set")


def warnings_of(
    found: Chains,
    labels: list[Labels],
    names: list[str],
    spliced: Spliced,
    path: Path,
    contigs: Contigs,
) -> list[str]:
    chains, warnings = found.exons, []
    if overlapping := [names[index] for index in found.overlapping.tolist()]:
        warnings.append(f"{path}: exons overlap, and were merged, in {listed(overlapping)}.")

    is_absent = spliced.sequences.starts[: len(names)] == NO_SEQUENCE
    if is_absent.any():
        absent = np.array(chains.contigs)[contigs.find(chains.contigs) == UNMATCHED].tolist()
        warnings.append(
            f"{is_absent.sum():,} transcripts lie on contigs that {contigs.path} lacks "
            f"({listed(absent)}), so their counts are zero."
        )
    share = spliced.unknown_bases / max(1, spliced.sequences.lengths.sum())
    if share > _MASKED_SHARE:
        warnings.append(
            f"{share:.1%} of the exons' bases are N in {contigs.path}. If it is hard-masked, "
            "reads there did not align: use an unmasked or soft-masked genome."
        )
    if alternatives := list(filter(is_alternative, contigs.names)):
        is_alt = np.isin(contigs.find(chains.contigs), contigs.find(alternatives))
        there = np.unique(found.owners[chains.owners[is_alt[chains.table["contig"]]]]).tolist()
        genes = list(dict.fromkeys(labels[index].symbol or labels[index].gene for index in there))
        warnings.append(
            f"{contigs.path} has alternative haplotypes or patches ({listed(alternatives)}). "
            + (f"They share the reads of {listed(genes)}. " if genes else "")
            + "Aligners drop reads that fit too many of them: align to the primary assembly."
        )
    return warnings


def listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more
