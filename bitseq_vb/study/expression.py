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
from bitseq_vb.study.spool import DiskMatrix

TOP_TRANSCRIPTS = 15
_ROWS_PER_BLOCK = 4096


class Transcript(NamedTuple):
    name: str
    gene: str
    fragments: float
    tpm: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Expression:
    top: list[list[Transcript]]
    """Each sample's transcripts with the most fragments."""
    correlation: Floats
    """Pearson's, of log(1 + TPM). NaN for a sample whose transcripts are all alike."""
    expressed: int
    """The transcripts that any sample has, which are those that the correlation is taken over."""

    def median_correlation(self, sample: int) -> float | None:
        others = np.delete(self.correlation[sample], sample)
        known = others[np.isfinite(others)]
        return float(np.median(known)) if len(known) else None


def survey_expression(samples: Sequence[ResultFolder], workers: Workers) -> Expression:
    top = []
    expressed = np.zeros(samples[0].meta["num_targets"], bool)
    with DiskMatrix(len(expressed), None, np.float32) as logs:
        for sample, (ordered, own) in zip(samples, in_one_order(samples, workers), strict=True):
            top.append(_describe(sample, own.names, _largest(own.counts)))
            logs.append(np.log1p(ordered.tpm).astype(np.float32))
            expressed |= ordered.tpm > 0
        count = int(expressed.sum())
        return Expression(top, _correlate(logs, max(count, 1)), count)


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
                float(row["count"]),
                float(row["tpm"]),
                (float(row["count_low"]), float(row["count_high"])) if "count_low" in row else None,
            )
            for row in sample.transcript_rows(names, rows.tolist())
        ]


def _correlate(logs: DiskMatrix, expressed: int) -> Floats:
    """A row of zeros adds nothing to the sums, so leaving it out changes only their divisor."""
    columns = logs.columns()
    sums, products = np.zeros(len(columns)), np.zeros((len(columns), len(columns)))
    for start in range(0, logs.rows, _ROWS_PER_BLOCK):
        block = np.array([column[start : start + _ROWS_PER_BLOCK] for column in columns], float)
        sums += block.sum(axis=1)
        products += block @ block.T
    covariance = products - np.outer(sums, sums) / expressed
    variance = covariance.diagonal()
    spread = np.sqrt(np.where(variance > 1e-9 * products.diagonal(), variance, np.nan))
    return np.clip(covariance / np.outer(spread, spread), -1, 1)
