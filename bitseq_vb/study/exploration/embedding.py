"""From normalised counts to a few coordinates for each sample or gene."""

from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats, Ints

# Counting noise in log(count + 5) is at most about as large as the variation between replicates,
# so weakly expressed genes do not pass for variable ones.
PSEUDOCOUNT = 5.0
MOST_CHOSEN_DIMENSIONS = 10


class Components(NamedTuple):
    scores: Floats
    """A row per item and a column per principal component."""
    explained: Floats
    """Each component's share of the variance."""
    noise: float
    """The variance of a component that holds no structure."""
    aspect: float
    """The table's rank over its longer side. The nearer 1, the more noise's components differ."""


def variable_genes(normalised: Floats, most: int) -> tuple[Ints, Floats]:
    """The rows that vary most, in their own order, and their log2 values."""
    logs = normalised + PSEUDOCOUNT
    spread = np.log2(logs, out=logs).std(axis=1)
    ranked = np.argsort(-spread, kind="stable")[:most]
    rows = np.sort(ranked[spread[ranked] > 1e-9])
    return rows, logs[rows]


def unit_profiles(logs: Floats) -> Floats:
    """Rows of mean 0 and length 1, whose squared distances are 2 (1 − correlation)."""
    centred = logs - logs.mean(axis=1, keepdims=True)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def principal_components(items: Floats, dimensions: int | None = None) -> Components:
    """By default, those above the noise by the rule of Gavish and Donoho (2014)."""
    centred = items - items.mean(axis=0)
    left, singular, _ = np.linalg.svd(centred, full_matrices=False)
    singular = singular[: max(1, np.count_nonzero(singular > 1e-9 * singular[0]))]
    noise = float(np.sort(singular)[(len(singular) - 1) // 2])
    aspect = len(singular) / max(items.shape)
    if dimensions is None:
        threshold = np.polyval([0.56, -0.95, 1.82, 1.43], aspect) * noise
        dimensions = int(np.clip((singular > threshold).sum(), 1, MOST_CHOSEN_DIMENSIONS))
    kept = singular[:dimensions]
    scores = left[:, : len(kept)] * kept
    # A component's sign is arbitrary, and would differ between linear algebra libraries.
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), np.arange(len(kept))])
    total = np.square(singular).sum() or 1.0
    return Components(scores, np.square(kept) / total, noise**2 / len(items), aspect)
