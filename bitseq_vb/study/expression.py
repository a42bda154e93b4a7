"""What the report says of expression: the top transcripts, and how alike the samples are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.output.tables import TRANSCRIPTS_TSV
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.study.estimates import in_one_order
from bitseq_vb.study.folders import ResultFolder, intact
from bitseq_vb.study.similarity import Similarity, measure_similarity
from bitseq_vb.study.spool import DiskMatrix

TOP_TRANSCRIPTS = 15


class Transcript(NamedTuple):
    name: str
    gene: str
    symbol: str
    biotype: str
    fragments: float
    tpm: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Expression:
    top: list[list[Transcript]]
    """Each sample's transcripts with the most fragments."""
    similarity: Similarity


def survey_expression(samples: Sequence[ResultFolder], workers: Workers) -> Expression:
    top = []
    with DiskMatrix(samples[0].meta["num_targets"], None, np.float32) as counts:
        for sample, (ordered, own) in zip(samples, in_one_order(samples, workers), strict=True):
            top.append(_describe(sample, own.names, _largest(own.counts)))
            counts.append(ordered.counts.astype(np.float32))
        return Expression(top, measure_similarity(counts))


def _largest(counts: Floats) -> Ints:
    least = np.partition(counts, -min(TOP_TRANSCRIPTS, len(counts)))[-TOP_TRANSCRIPTS:].min()
    rows = np.flatnonzero((counts >= least) & (counts > 0))
    return rows[np.argsort(-counts[rows], kind="stable")][:TOP_TRANSCRIPTS]


def _describe(sample: ResultFolder, names: list[str], rows: Ints) -> list[Transcript]:
    with intact(sample.path / TRANSCRIPTS_TSV):
        return [
            Transcript(
                row["name"],
                row["gene"],
                row.get("symbol", ""),
                row.get("biotype", ""),
                float(row["count"]),
                float(row["tpm"]),
                (float(row["count_low"]), float(row["count_high"])) if "count_low" in row else None,
            )
            for row in sample.transcript_rows(names, rows.tolist())
        ]
