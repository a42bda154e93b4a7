"""The transcripts of an alignment header, with their sequences from the FASTA."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bitseq_vb.arrays import Ints, distinct
from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation.features import Labels
from bitseq_vb.formats.bases import NO_SEQUENCE, Sequences, first_bases, load_bases
from bitseq_vb.formats.fasta import Fasta
from bitseq_vb.formats.names import UNMATCHED, match_names, repeated
from bitseq_vb.limits import LONGEST_TRANSCRIPT, MOST_TRANSCRIPTS
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.targets.gene_groups import group_by_gene
from bitseq_vb.targets.gene_map import GeneMap
from bitseq_vb.targets.genes import labels_in_titles

RIGHT_FASTA = (
    "Give the FASTA that the reads were aligned to; for STAR, make it from the same genome and "
    "GTF with `gffread -w transcripts.fa -g genome.fa annotation.gtf`"
)

GIVE_AS_GENOME = (
    "For a genome's alignments, run "
    "`bitseq-vb quant ALIGNMENTS --annotation genes.gtf --genome genome.fa -o FOLDER`, without -t"
)
_TRANSCRIPT_BITS = MOST_TRANSCRIPTS.bit_length()


@dataclass(frozen=True)
class Transcriptome:
    """In the order of the FASTA, so that every sample's rows are alike whatever its header's."""

    fasta: Fasta
    names: list[str]
    titles: list[str]
    sequences: Sequences
    representative: Ints
    """The first transcript with the same sequence, which stands for them all in placements."""
    gene_map: GeneMap | None = None

    @cached_property
    def labels(self) -> list[Labels]:
        """As the FASTA's headers give them."""
        return labels_in_titles(self.titles)

    @cached_property
    def gene_numbers(self) -> Ints:
        """By the gene map, or else by the headers. A transcript of no known gene stands alone."""
        labels = self.labels
        if self.gene_map:
            labels, _ = self.gene_map.labels_of(self.names, [label.gene for label in labels])
        return group_by_gene(self.names, [label.gene for label in labels])[1]

    def shared_fraction(self) -> float:
        return shared_fraction(self.sequences)


def shared_fraction(sequences: Sequences) -> float:
    """Roughly how much is in more than one of the sequences, from sampled 30-mers."""
    samples = np.empty(1 << 20, np.int64)
    samples = distinct(samples[: _sample_30mers(sequences, samples)])
    _, owners = np.unique(samples >> _TRANSCRIPT_BITS, return_counts=True)
    return float(owners[owners > 1].sum() / max(1, owners.sum()))


def match_transcriptome(
    names: list[str], lengths: Ints, fasta: Fasta, source: str
) -> tuple[Transcriptome, Ints]:
    """Find the sequence of each header entry of `source`. One without is refused only if used.

    Also returns the number that each entry has in the transcriptome.
    """
    _refuse_chromosomes(names, lengths, source)
    matches = match_names(names, fasta.names)
    found = matches != UNMATCHED
    if not found.any():
        cause = (
            f"none of its names (such as {fasta.names[0]!r}) match those in the header of {source} "
            f"(such as {names[0]!r}), which must be aligned to transcripts and not to a genome"
        )
        raise InputError(fasta.path, cause, f"{RIGHT_FASTA}. {GIVE_AS_GENOME}")
    if twice := repeated(fasta.names):
        cause = f"{len(twice):,} names are repeated, such as {twice[0]!r}"
        raise InputError(fasta.path, cause, "Give each transcript a name of its own")
    wrong = np.flatnonzero(found & (fasta.sequences.lengths[matches] != lengths))
    if len(wrong):
        cause = (
            f"{len(wrong):,} transcripts differ in length from the header of {source}: "
            f"{names[wrong[0]]} has {fasta.sequences.lengths[matches[wrong[0]]]} bases here and "
            f"{lengths[wrong[0]]} there"
        )
        raise InputError(fasta.path, cause, RIGHT_FASTA)

    lacking = sorted(np.flatnonzero(~found).tolist(), key=names.__getitem__)
    order = np.append(np.argsort(matches)[len(lacking) :], lacking).astype(np.int64)
    names, lengths = [names[entry] for entry in order.tolist()], lengths[order]
    matches, found = matches[order], found[order]
    starts = np.where(found, fasta.sequences.starts[matches], NO_SEQUENCE)
    digests = np.where(found, fasta.digests[matches], np.arange(len(names)))
    _, first, group = np.unique(digests, return_index=True, return_inverse=True)
    titles = [fasta.titles[match] if match != UNMATCHED else "" for match in matches.tolist()]
    sequences = Sequences(fasta.sequences.packed, starts, lengths)
    return Transcriptome(fasta, names, titles, sequences, first[group]), np.argsort(order)


def _refuse_chromosomes(names: list[str], lengths: Ints, source: str) -> None:
    longest = int(lengths.argmax())
    if lengths[longest] > LONGEST_TRANSCRIPT:
        cause = (
            f"this looks aligned to a genome: {names[longest]} has {lengths[longest]:,} bases, "
            f"and the limit is {LONGEST_TRANSCRIPT:,}"
        )
        raise InputError(source, cause, GIVE_AS_GENOME)


@kernel
def _sample_30mers(sequences: Sequences, samples: Ints) -> int:
    """Fill `samples` with a hash above its transcript, for one 30-mer in 16, chosen by hash."""
    count = 0
    for transcript, start in enumerate(sequences.starts):
        if start == NO_SEQUENCE or count == len(samples):
            continue
        for at in range(start, start + sequences.lengths[transcript] - 29):
            digest = mix(0, first_bases(load_bases(sequences.packed, at), 15))
            digest = mix(digest, first_bases(load_bases(sequences.packed, at + 15), 15))
            if digest & 15 == 0 and count < len(samples):
                samples[count] = digest >> _TRANSCRIPT_BITS << _TRANSCRIPT_BITS | transcript
                count += 1
    return count
