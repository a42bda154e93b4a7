"""The likelihoods of one sample: all that inference needs, and what was learned on the way."""

from dataclasses import dataclass, field, replace
from operator import itemgetter
from typing import Any

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation.features import Labels
from bitseq_vb.formats.names import repeated
from bitseq_vb.targets.exons import Exons

BACKGROUND_KINDS = ("unspliced", "intergenic", "novel")
"""As the ledger names them. Saved tables hold their numbers, so new ones go at the end."""
UNSPLICED, INTERGENIC, NOVEL = range(3)
NO_OWNER = -1
BACKGROUND = np.dtype(
    [
        ("kind", np.int64),
        ("owner", np.int64),  # A transcript of the gene that it belongs to, or NO_OWNER.
        ("prior_fragments", np.int64),  # In a row of their own, and in no result.
    ]
)
"""A column for a source of fragments that is not an annotated transcript."""


@dataclass(frozen=True)
class LikelihoodTable:
    """A sparse matrix with a row for each class of alike fragments and a column per transcript.

    Any columns of background follow those of the transcripts.
    log p(fragment of row n | transcript m) = log_weights[n, m] − log_normalisers[m] + a constant
    of the row. Rows are in a canonical order. One that only noise can explain lists no transcript.
    """

    row_edges: Ints
    """Row n owns the entries from row_edges[n] up to row_edges[n + 1]."""
    transcripts: Ints
    """The column of each entry (int32)."""
    log_weights: Floats
    """The value of each entry (float32), at most 0."""
    log_noise: Floats
    """Each row's log likelihood under the noise transcript, or −inf where that is negligible."""
    fragments: Ints
    """The number of fragments in each row."""
    log_normalisers: Floats
    """One for each column."""
    log_scale: float
    """The rows' constants, summed over all fragments."""
    background: Records = field(default_factory=lambda: np.zeros(0, BACKGROUND))

    @property
    def row_sizes(self) -> Ints:
        return np.diff(self.row_edges)

    @property
    def column_count(self) -> int:
        return len(self.log_normalisers)

    @property
    def transcript_count(self) -> int:
        return self.column_count - len(self.background)

    @property
    def fragment_count(self) -> int:
        """Those of the sample, without those that stand for the background's prior."""
        return int(self.fragments.sum() - self.background["prior_fragments"].sum())


@dataclass(frozen=True)
class Transcripts:
    """The rows of every result table, in the order of the FASTA or annotation."""

    names: list[str]
    lengths: Ints
    effective_lengths: Floats
    genes: list[str]
    """As the annotation or the FASTA's headers give them; empty where they do not."""
    sequence_hash: str = ""
    """With `name_hash`, the SHA-256 digests by which tximeta knows a reference."""
    name_hash: str = ""
    symbols: list[str] = field(default_factory=list)
    """With `biotypes`, those of each transcript's gene; empty where they are not known."""
    biotypes: list[str] = field(default_factory=list)
    exons: Exons | None = None
    """Known if the transcripts came from an annotation and a genome."""

    def __post_init__(self) -> None:
        for name in ("symbols", "biotypes"):
            if not getattr(self, name):
                object.__setattr__(self, name, [""] * len(self.names))

    def labelled(self, labels: list[Labels]) -> "Transcripts":
        if any(self.genes):
            earlier = map(Labels, self.genes, self.symbols, self.biotypes)
            labels = list(map(Labels.filled_from, labels, earlier))
        genes, symbols, biotypes = (list(map(itemgetter(field), labels)) for field in range(3))
        return replace(self, genes=genes, symbols=symbols, biotypes=biotypes)

    def with_short_names(self) -> "Transcripts":
        """Each name up to its first `|`, as salmon's --gencode leaves it."""
        names = [name.partition("|")[0] for name in self.names]
        if twice := repeated(names):
            cause = f"it would cut more than one transcript's name to {twice[0]!r}"
            raise InputError("--gencode", cause, "Leave it out: these are not GENCODE's names")
        return replace(self, names=names)


@dataclass(frozen=True)
class Likelihoods:
    table: LikelihoodTable
    transcripts: Transcripts
    left_out: dict[str, int]
    """Fragments that are not in the table: unaligned, qc_failed, discordant and wrong_strand."""
    library: dict[str, Any] = field(default_factory=dict)
    """The library model, as JSON values."""
    fragment_lengths: Floats = field(default_factory=lambda: np.zeros(0))
    """The probability of each fragment length from 0, if lengths were modelled."""
    warnings: list[str] = field(default_factory=list)
    wrong_strand: Floats = field(default_factory=lambda: np.zeros(0))
    """Each transcript's part of the fragments left out as `wrong_strand`, if that is known."""
