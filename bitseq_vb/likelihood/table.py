"""The likelihoods of one sample: all that inference needs, and what was learned on the way."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bitseq_vb.arrays import Floats, Ints


@dataclass(frozen=True)
class LikelihoodTable:
    """A sparse matrix with a row for each class of alike fragments and a column per transcript.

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
    """One for each transcript."""
    log_scale: float
    """The rows' constants, summed over all fragments."""

    @property
    def row_sizes(self) -> Ints:
        return np.diff(self.row_edges)

    @property
    def transcript_count(self) -> int:
        return len(self.log_normalisers)


@dataclass(frozen=True)
class Transcripts:
    """The rows of every result table, in the order of the alignment header."""

    names: list[str]
    lengths: Ints
    effective_lengths: Floats
    genes: list[str]
    """As the FASTA's headers give them; empty where they do not."""
    sequence_hash: str = ""
    """With `name_hash`, the SHA-256 digests by which tximeta knows a reference."""
    name_hash: str = ""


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
