"""Errors of estimates, and of intervals, against the truth.

truth = read_abundances(Path("truth.tsv"))
errors(counts, truth.counts).overall
"""

from typing import NamedTuple

import numpy as np
from scipy.stats import spearmanr

from benchmarks.tables import Floats

NEGLIGIBLE = 0.01  # values below this count as zero, for every tool
WELL_EXPRESSED = 10


class Errors(NamedTuple):
    spearman: float
    mard: float  # mean of |estimate - truth| / (estimate + truth), 0 where both are 0
    misassigned: float
    rmse: float  # of log2(value + 1)
    overall: float  # geometric mean of 1 - spearman and the other three


class Calibration(NamedTuple):
    coverage: float  # share of well-expressed transcripts whose interval holds the truth
    width: float  # their median width, relative to the truth
    zeros_included: float  # share of transcripts without reads whose interval reaches zero


def errors(estimate: Floats, truth: Floats) -> Errors:
    """Score counts, or TPM, given in the same order as the truth."""
    estimate, truth = zero_if_negligible(estimate), zero_if_negligible(truth)
    spearman = float(spearmanr(estimate, truth).statistic)
    mard = mean_relative_difference(estimate, truth)
    misassigned = differing_share(estimate, truth)
    rmse = float(np.sqrt(np.mean(np.log2((estimate + 1) / (truth + 1)) ** 2)))
    overall = float(((1 - spearman) * mard * misassigned * rmse) ** 0.25)
    return Errors(spearman, mard, misassigned, rmse, overall)


def gene_mard(estimate: Floats, truth: Floats, genes: list[str]) -> float:
    """The MARD of counts summed by gene, given the gene of each transcript."""
    gene_of = np.unique(genes, return_inverse=True)[1]
    sums = (np.bincount(gene_of, counts).astype(np.float64) for counts in (estimate, truth))
    return mean_relative_difference(*map(zero_if_negligible, sums))


def zero_if_negligible(values: Floats) -> Floats:
    return np.where(values < NEGLIGIBLE, 0, values)


def mean_relative_difference(estimate: Floats, truth: Floats) -> float:
    return float(np.mean(np.abs(estimate - truth) / np.maximum(estimate + truth, NEGLIGIBLE)))


def differing_share(counts: Floats, reference: Floats) -> float:
    """The share of fragments that would have to move to turn one set of counts into the other."""
    return float(np.abs(counts - reference).sum() / (2 * reference.sum()))


def calibration(low: Floats, high: Floats, truth: Floats) -> Calibration:
    expressed = truth >= WELL_EXPRESSED
    return Calibration(
        coverage=float(np.mean(((low <= truth) & (truth <= high))[expressed])),
        width=float(np.median((high - low)[expressed] / truth[expressed])),
        zeros_included=float(np.mean(low[truth == 0] < NEGLIGIBLE)),
    )
