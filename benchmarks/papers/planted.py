"""Count matrices with known groups of samples or of genes."""

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.study.exploration.matrix import Matrix


def sample_groups(
    sizes: list[int], seed: int, genes: int = 20_000, changed: float = 0.05, shared: float = 0.15
) -> tuple[Matrix, Ints]:
    """Groups of these sizes, in each of which a share of the genes is `changed`; and the labels."""
    random = np.random.default_rng(seed)
    labels = np.repeat(np.arange(len(sizes)), sizes)
    shape = (genes, len(sizes))
    effects = random.normal(0, 1.5, shape) * (random.random(shape) < changed)
    # Real replicates also vary in ways that many genes share, such as the quality of their RNA.
    loadings = random.normal(0, shared, (genes, 20)) / np.sqrt(np.arange(1, 21))
    nuisance = loadings @ random.normal(size=(20, len(labels)))
    return _sequenced(effects[:, labels] + nuisance, random), labels


def gene_modules(samples: int, seed: int, genes: int = 20_000) -> tuple[Matrix, Ints]:
    """Three modules of 300 genes, up or down in some samples. Other genes have the label −1."""
    random = np.random.default_rng(seed)
    time = np.arange(samples) / samples
    shapes = np.array([time < 0.5, time >= 0.5, np.arange(samples) % 2, 0 * time], np.float64)
    labels = np.full(genes, -1)
    labels[:900] = np.arange(900) % 3
    return _sequenced(random.uniform(1.5, 4, (genes, 1)) * shapes[labels], random), labels


def _sequenced(log2_effects: Floats, random: np.random.Generator) -> Matrix:
    """Negative binomial counts, at depths that differ up to fourfold."""
    genes, samples = log2_effects.shape
    means = random.lognormal(3.5, 2.3, (genes, 1)) * 2**log2_effects
    dispersions = random.lognormal(np.log(0.05), 0.7, (genes, 1))
    rates = random.gamma(1 / dispersions, means * dispersions) * 2 ** random.uniform(-1, 1, samples)
    return Matrix(
        source="planted",
        genes=[f"G{gene}" for gene in range(genes)],
        samples=[f"S{sample}" for sample in range(samples)],
        values=random.poisson(rates).astype(np.float64),
    )
