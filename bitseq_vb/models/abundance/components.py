"""The likelihood table, split into connected components that can be solved apart."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints, edges_of, runs
from bitseq_vb.likelihood.table import LikelihoodTable
from bitseq_vb.runtime.bits import mix
from bitseq_vb.runtime.jit import inlined, kernel


class Rows(NamedTuple):
    """The rows that list a transcript, one component after another."""

    edges: Ints
    columns: Ints
    """Each entry's column, counted from its component's first."""
    likelihoods: Floats
    noise: Floats
    """Each row's likelihood under the noise transcript, which joins no components."""
    fragments: Floats

    def take(self, rows: Ints) -> "Rows":
        sizes = self.edges[rows + 1] - self.edges[rows]
        entries = runs(self.edges[rows], sizes)
        per_entry = self.columns[entries], self.likelihoods[entries]
        return Rows(edges_of(sizes), *per_entry, self.noise[rows], self.fragments[rows])


@dataclass(frozen=True)
class Components:
    rows: Rows
    row_edges: Ints
    column_edges: Ints
    """Component b has the columns from column_edges[b] up to column_edges[b + 1]."""
    column_of: Ints
    """The column of each transcript, or −1 if no fragment lists it. Duplicates may share one."""

    def share_out(self, per_column: Floats) -> Floats:
        """Each transcript's equal share of its column's value, along the last axis."""
        listed = self.column_of >= 0
        columns = self.column_of[listed]
        shares = np.zeros((*per_column.shape[:-1], len(self.column_of)))
        shares[..., listed] = per_column[..., columns] / np.bincount(columns)[columns]
        return shares

    def of_rows(self, rows: Ints, fragments: Floats) -> "Components":
        """The same components with only these rows, in ascending order, and new counts."""
        taken = self.rows.take(rows)._replace(fragments=fragments)
        return replace(self, rows=taken, row_edges=np.searchsorted(rows, self.row_edges))


def split_components(
    table: LikelihoodTable, merge_duplicates: bool, whole: bool = False
) -> Components:
    """`merge_duplicates` fits identical columns as one; `whole` makes a single component."""
    count = table.column_count
    roots, digests = np.arange(count), np.zeros(count, np.int64)
    _survey(table.row_edges, table.transcripts, table.log_weights.view(np.int32), roots, digests)
    listed = np.flatnonzero(digests)
    representative = np.arange(count)
    if merge_duplicates:
        keys = digests[listed] + table.log_normalisers[listed].view(np.int64)
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        representative[listed] = listed[first][group]
    if whole:
        roots[:] = 0

    kept = listed[representative[listed] == listed]
    kept = kept[np.argsort(roots[kept], kind="stable")]
    labels, sizes = np.unique(roots[kept], return_counts=True)
    column_edges = edges_of(sizes)
    column_of, within = np.full((2, count), -1)
    column_of[kept] = np.arange(len(kept))
    within[kept] = column_of[kept] - np.repeat(column_edges[:-1], sizes)

    order = np.flatnonzero(table.row_sizes)
    row_roots = roots[table.transcripts[table.row_edges[order]]]
    by_component = np.argsort(row_roots, kind="stable")
    order = order[by_component]
    row_edges = np.append(np.searchsorted(row_roots[by_component], labels), len(order))

    rows = Rows(
        np.zeros(len(order) + 1, np.int64),
        np.empty(len(table.transcripts), np.uint32),
        np.empty(len(table.transcripts), np.float32),
        np.exp(table.log_noise[order].astype(np.float64)),
        table.fragments[order].astype(np.float64),
    )
    entries = table.row_edges, table.transcripts, table.log_weights
    _gather(entries, table.log_normalisers, order, within, rows)
    used = rows.edges[-1]
    rows = rows._replace(columns=rows.columns[:used], likelihoods=rows.likelihoods[:used])
    return Components(rows, row_edges, column_edges, column_of[representative])


@kernel
def _survey(edges: Ints, transcripts: Ints, weight_bits: Ints, roots: Ints, digests: Ints) -> None:
    """Fill each transcript's lowest connected one, and a digest of its column (0 if empty)."""
    for row in range(len(edges) - 1):
        for entry in range(edges[row], edges[row + 1]):
            transcript = transcripts[entry]
            digests[transcript] = mix(digests[transcript], row + 1 << 32 ^ weight_bits[entry]) | 1
            first, other = root_of(roots, transcripts[edges[row]]), root_of(roots, transcript)
            roots[max(first, other)] = min(first, other)
    for transcript in range(len(roots)):
        roots[transcript] = roots[roots[transcript]]


@inlined
def root_of(roots: Ints, transcript: int) -> int:
    while roots[transcript] != transcript:
        roots[transcript] = roots[roots[transcript]]
        transcript = roots[transcript]
    return transcript


@kernel
def _gather(
    entries: tuple[Ints, Ints, Floats],
    log_normalisers: Floats,
    order: Ints,
    columns: Ints,
    rows: Rows,
) -> None:
    """Fill the entries of `rows` from the table's, leaving out transcripts with no column."""
    edges, transcripts, log_weights = entries
    count = 0
    for number, row in enumerate(order):
        for entry in range(edges[row], edges[row + 1]):
            transcript = transcripts[entry]
            if columns[transcript] >= 0:
                rows.columns[count] = columns[transcript]
                rows.likelihoods[count] = np.exp(log_weights[entry] - log_normalisers[transcript])
                count += 1
        rows.edges[number + 1] = count
