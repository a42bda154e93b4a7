"""CPU time to a fit that predicts held-out data as well as scikit-learn's does.

The mark is the score of scikit-learn's default fit, less a small margin. Both programs are then
given the fewest iterations that reach it, so neither pays for a cautious stopping rule.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture

from benchmarks.papers.common import five_clusters, myoblast_counts, myoblasts, timed
from benchmarks.tables import markdown
from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration.embedding import principal_components
from bitseq_vb.study.exploration.mixtures import fit_mixture
from bitseq_vb.study.exploration.topic_models import fit_topics

ITERATIONS = (1, 2, 3, 4, 6, 8, 10, 14, 20, 28, 40, 56, 75, 100, 140, 200)
SEEDS = 3
COMPONENTS = 8
TOPICS = 10


class Contender(NamedTuple):
    fit: Callable[[int, int | None], Any]
    """Takes a seed, and a limit on the iterations or None for the default."""
    score: Callable[[Any], float]
    """The held-out log likelihood of a fit, per point or count."""

    def run(self, seed: int, iterations: int | None) -> tuple[float, float]:
        fit, seconds = timed(partial(self.fit, seed, iterations))
        return self.score(fit), seconds

    def seconds_to(self, mark: float, seed: int) -> float:
        runs = (self.run(seed, iterations) for iterations in ITERATIONS)
        return next((seconds for score, seconds in runs if score >= mark), np.inf)


def peers() -> str:
    random = np.random.default_rng(0)
    logs = np.log2(myoblasts().T + 1)
    genes = random.permutation(principal_components(logs[logs.mean(axis=1) > 1], 10).scores)
    races = {
        "Mixture, five clusters": (*_mixtures(five_clusters(25_000, 3, random)), 0.01),
        "Mixture, myoblast genes": (*_mixtures(genes), 0.01),
        "LDA, myoblasts": (*_topics(myoblast_counts(genes=2000, per_cell=5000), random), 0.001),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        rows = [[name, *_race(*race)] for name, race in races.items()]
    header = ["Data", "scikit-learn to the mark", "Ours", "Speed-up"]
    return markdown([*header, "scikit-learn's default (score)", "Ours (score)"], rows)


def _race(theirs: Contender, ours: Contender, margin: float) -> list[str]:
    ours.run(0, 1)  # Compiles the kernels.
    results = []
    for seed in range(SEEDS):
        default = theirs.run(seed, None)
        times = [side.seconds_to(default[0] - margin, seed) for side in (theirs, ours)]
        results.append([*times, *default, *ours.run(seed, None)])
    their_time, our_time, *defaults = np.median(results, axis=0)
    return [
        f"{their_time:.3f} s",
        f"{our_time:.3f} s",
        f"{their_time / our_time:.1f}",
        "{1:.2f} s ({0:.4f})".format(*defaults[:2]),
        "{1:.2f} s ({0:.4f})".format(*defaults[2:]),
    ]


def _mixtures(points: Floats) -> tuple[Contender, Contender]:
    test, train = np.split(points, [len(points) // 5])

    def theirs(seed: int, iterations: int | None) -> BayesianGaussianMixture:
        limit = {"max_iter": iterations} if iterations else {}
        return BayesianGaussianMixture(n_components=COMPONENTS, random_state=seed, **limit).fit(
            train
        )

    def ours(seed: int, iterations: int | None) -> Any:
        optimiser = _optimiser(seed, iterations)
        return fit_mixture(train, COMPONENTS, restarts=1, optimiser=optimiser, threads=1)

    def score(weights: Floats, means: Floats, covariances: Floats) -> float:
        logs = [
            multivariate_normal.logpdf(test, *two) for two in zip(means, covariances, strict=True)
        ]
        return logsumexp(logs, b=weights[:, None], axis=0).mean()

    return (
        Contender(theirs, lambda fit: score(fit.weights_, fit.means_, fit.covariances_)),
        Contender(ours, lambda fit: score(fit.weights, fit.means, fit.covariances)),
    )


def _topics(counts: Ints, random: np.random.Generator) -> tuple[Contender, Contender]:
    test = random.binomial(counts, 0.2)
    train = sparse.csr_array((counts - test).astype(np.float64))
    test[:, train.sum(axis=0) == 0] = 0

    def theirs(seed: int, iterations: int | None) -> LatentDirichletAllocation:
        limit = {"max_iter": iterations} if iterations else {}
        return LatentDirichletAllocation(TOPICS, random_state=seed, **limit).fit(train)

    def ours(seed: int, iterations: int | None) -> Any:
        optimiser = _optimiser(seed, iterations)
        return fit_topics(train, TOPICS, restarts=1, optimiser=optimiser, threads=1)

    def score(memberships: Floats, topics: Floats) -> float:
        shares = memberships @ (topics / topics.sum(axis=1, keepdims=True))
        return np.average(np.log(shares[test > 0]), weights=test[test > 0])

    return (
        Contender(theirs, lambda fit: score(fit.transform(train), fit.components_)),
        Contender(ours, lambda fit: score(fit.memberships, fit.topics)),
    )


def _optimiser(seed: int, iterations: int | None) -> Optimiser:
    return Optimiser(seed=seed, max_iterations=iterations or Optimiser.max_iterations)
