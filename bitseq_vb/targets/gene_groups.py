"""Transcripts grouped into genes, and each gene's symbol and biotype."""

from collections.abc import Sequence

import numpy as np

from bitseq_vb.arrays import Ints

# GENCODE's headers give each transcript's own biotype. These say nothing of its gene's.
_OF_ANY_GENE = frozenset(("", "retained_intron", "processed_transcript"))
_OF_CODING_GENES = ("protein_coding", "nonsense_mediated_decay", "non_stop_decay")


def group_by_gene(transcripts: list[str], genes: list[str]) -> tuple[list[str], Ints]:
    """The genes, and each transcript's. One with no gene stands alone, so that no count is lost."""
    numbers: dict[str, int] = {}
    pairs = zip(transcripts, genes, strict=True)
    gene_of = [numbers.setdefault(gene or transcript, len(numbers)) for transcript, gene in pairs]
    return list(numbers), np.array(gene_of, np.int64)


def gene_labels(
    gene_of: Ints, symbols: Sequence[str], biotypes: Sequence[str]
) -> dict[str, list[str]]:
    """The columns `symbol` and `biotype` of the genes, from those of their transcripts."""
    kinds = {
        biotype: "protein_coding" if biotype.startswith(_OF_CODING_GENES) else biotype
        for biotype in set(biotypes)
    }
    ranked = sorted(
        kinds, key=lambda b: (kinds[b] != "protein_coding", b in _OF_ANY_GENE, not b, b)
    )
    return {
        "symbol": _best(gene_of, symbols, sorted(set(symbols), key=lambda s: (not s, s))),
        "biotype": [kinds[biotype] for biotype in _best(gene_of, biotypes, ranked)],
    }


def _best(gene_of: Ints, labels: Sequence[str], ranked: list[str]) -> list[str]:
    """For each gene, the first of `ranked` that any of its transcripts has."""
    ranks = {label: rank for rank, label in enumerate(ranked)}
    best = np.full(gene_of.max() + 1, len(ranked))
    np.minimum.at(best, gene_of, np.fromiter(map(ranks.__getitem__, labels), np.int64))
    return [ranked[rank] for rank in best.tolist()]
