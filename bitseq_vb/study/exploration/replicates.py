"""Learning how replicates vary, as the prior of a mixture of samples.

A group of three samples cannot show its own covariance, and under a vague prior one Gaussian
stretches cheaply over two groups. But all groups share much of their variation, so the prior is
centred on the pooled covariance of whichever trial partition earns the highest bound.
"""

import numpy as np

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.models.mixture import GaussianMixture, Prior
from bitseq_vb.study.exploration.embedding import Components
from bitseq_vb.study.exploration.restarts import scattered_rows

# The share of a noise component's variance that replicates show along a strong component.
_TIGHTNESS = 0.05
# The weights, in samples, of that guess in the pooled covariance, and of the pool in each group's.
_GUESS_WEIGHT = 2.0
_POOL_WEIGHT = 50.0
_TRIALS_PER_COUNT = 5
_REFINEMENTS = 10
_LEAST_SIGNAL_TO_NOISE = 1.75


def has_structure(components: Components) -> bool:
    """Whether the first component is more than noise, whose outliers would pass for groups."""
    # Marchenko and Pastur's edge, widened because genes differ in their variances.
    by_chance = (1 + 1.5 * np.sqrt(components.aspect)) ** 2
    least = max(_LEAST_SIGNAL_TO_NOISE, by_chance) * components.noise
    return bool(components.scores[:, 0].var() > least)


def replicate_prior(components: Components, k: int, seed: int) -> Prior:
    """The prior for a mixture of at most `k` groups of the samples' scores."""
    points, guess = components.scores, _guess(components)
    random = np.random.default_rng(seed)
    # The groups that most samples have to themselves say nothing of replicates.
    most = max(1, min(k, 2 * len(points) // 3))
    trials = []
    for count in np.unique(np.geomspace(1, most, 30).round().astype(int)):
        for _ in range(_TRIALS_PER_COUNT):
            seeds = scattered_rows(points, count, int(random.integers(1 << 32)))
            trials.append(_try_partition(points, points[seeds], guess, k))
    return max(trials, key=lambda trial: trial[0])[1]


def _guess(components: Components) -> Floats:
    """The covariance of replicates that a spiked covariance model would suggest.

    They lie close together along a component far above the noise, and fill one that barely is.
    """
    variances = components.scores.var(axis=0)
    signal_share = np.maximum(1 - components.noise / variances, 1e-6)
    return np.diag(np.minimum(variances, _TIGHTNESS * components.noise / signal_share**2))


def _try_partition(points: Floats, means: Floats, guess: Floats, k: int) -> tuple[float, Prior]:
    """Refine the means by k-means with a pooled covariance. Gives a score and the prior."""
    precision = np.eye(len(guess))
    labels: Ints = np.full(len(points), -1)
    for _ in range(_REFINEMENTS):
        pull = means @ precision
        nearest = (points @ pull.T - (pull * means).sum(axis=1) / 2).argmax(axis=1)
        if (nearest == labels).all():
            break
        labels = np.unique(nearest, return_inverse=True)[1]
        groups = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        means = np.array([points[group].mean(axis=0) for group in groups])
        residuals = points - means[labels]
        pooled = residuals.T @ residuals + _GUESS_WEIGHT * guess
        pooled /= len(points) - len(means) + _GUESS_WEIGHT
        precision = np.linalg.inv(pooled)

    kappa = 1 / max(1.0, np.vdot(means @ precision, means) / means.size)
    nu = len(guess) + 1 + _POOL_WEIGHT
    prior = Prior(1 / k, np.zeros(len(guess)), kappa, nu, _POOL_WEIGHT * pooled)
    model = GaussianMixture(points, k, prior)
    start = model.start_at(groups + [labels[:0]] * (k - len(groups)))
    surprise = _GUESS_WEIGHT / 2 * (np.linalg.slogdet(pooled)[1] + np.vdot(guess, precision))
    return model.evaluate(start).bound[0] - surprise, prior
