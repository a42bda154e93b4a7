"""Putting a sample's background into its table."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bitseq_vb.arrays import Floats, Records
from bitseq_vb.library.background.model import Background
from bitseq_vb.library.protocol import Protocol, log_likelihoods
from bitseq_vb.likelihood.table import (
    BACKGROUND,
    INTERGENIC,
    NO_OWNER,
    NOVEL,
    UNSPLICED,
    LikelihoodTable,
)
from bitseq_vb.placement.long.novelty import NovelIsoforms
from bitseq_vb.placement.placements import COST_UNIT, Placed
from bitseq_vb.targets.genome.tiles import NO_GENE


def log_likelihoods_of_both(
    protocol: Protocol,
    placed: Placed,
    transcripts: int,
    sequence_bias: Callable[[Records], Floats] | None,
) -> Floats:
    """Of placements on transcripts, and on the columns of background that follow them."""
    placements = placed.placements
    is_background, result = placements["transcript"] >= transcripts, np.empty(len(placements))
    result[~is_background] = log_likelihoods(protocol, np.compress(~is_background, placements))
    others = np.compress(is_background, placements)
    result[is_background] = protocol.background_log_weights(others) - others["cost"] / COST_UNIT
    if sequence_bias:
        # Background has the same bias. Without it, a silent transcript would fit its reads better.
        sizes = placed.fragments["placements"]
        fragment_of = np.repeat(np.arange(len(sizes)), sizes)
        last = (np.cumsum(sizes) - 1)[fragment_of]
        is_same = placements["length"] == placements["length"][last]
        same = np.flatnonzero(is_same & is_background[last] & ~is_background)
        same = same[np.diff(fragment_of[same], prepend=-1) > 0]
        of_fragments = np.zeros(len(sizes))
        of_fragments[fragment_of[same]] = sequence_bias(np.take(placements, same))
        result[is_background] += of_fragments[fragment_of[is_background]]
    return result


def with_background(table: LikelihoodTable, background: Background) -> LikelihoodTable:
    """Describe the table's last columns, and add the rows of their prior."""
    columns = np.empty(len(background.genes), BACKGROUND)
    is_intergenic = background.genes == NO_GENE
    columns["kind"] = np.where(is_intergenic, INTERGENIC, UNSPLICED)
    columns["owner"] = np.where(is_intergenic, NO_OWNER, background.genes)
    columns["prior_fragments"] = background.prior_fragments
    listed = np.flatnonzero(background.prior_fragments)
    first, count = table.column_count - len(columns), len(listed)
    return replace(
        table,
        row_edges=np.append(table.row_edges, table.row_edges[-1] + 1 + np.arange(count)),
        transcripts=np.append(table.transcripts, (first + listed).astype(np.int32)),
        log_weights=np.append(table.log_weights, np.zeros(count, np.float32)),
        log_noise=np.append(table.log_noise, np.full(count, -np.inf, np.float32)),
        fragments=np.append(table.fragments, background.prior_fragments[listed]),
        background=columns,
    )


def with_novel_isoforms(table: LikelihoodTable, novel: NovelIsoforms) -> LikelihoodTable:
    """Describe the columns between the transcripts' and any other background's."""
    columns = np.zeros(novel.count, BACKGROUND)
    columns["kind"], columns["owner"] = NOVEL, np.append(novel.owners, NO_OWNER)
    return replace(table, background=np.append(columns, table.background))
