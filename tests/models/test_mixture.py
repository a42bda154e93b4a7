"""The mixtures' bounds against the textbook's, and fitting them to arrays."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import digamma, entr, gammaln, softmax

from bitseq_vb.inference.maximise import maximise
from bitseq_vb.models.mixture import GaussianMixture, Prior
from bitseq_vb.models.unit_mixture import UnitMixture
from bitseq_vb.settings import METHODS, Optimiser
from bitseq_vb.study.exploration.mixtures import fit_mixture

POINTS = np.random.default_rng(0).normal(1, 2, (14, 2))
PRIOR = Prior(0.7, np.array([0.5, -1.0]), 0.3, 4.5, np.array([[2.0, 0.4], [0.4, 1.0]]))
MODELS = {
    "gaussian": lambda: GaussianMixture(POINTS, 3, PRIOR),
    "blurred": lambda: GaussianMixture(POINTS, 3, PRIOR, blur=0.4),
    "unit": lambda: UnitMixture(POINTS, 3, 5.0),
}


def somewhere(model):
    return np.random.default_rng(1).normal(0, 0.3, model.block_sizes[0])


def mean_field_bound(shares, blur):
    """E log p − E log q at the best q(π, μ, Λ), as in Bishop (2006) 10.2, and the next shares."""
    d, counts = POINTS.shape[1], shares.sum(axis=0)
    alpha = PRIOR.alpha + counts
    log_pi = digamma(alpha) - digamma(alpha.sum())
    bound = entr(shares).sum() + stats.dirichlet.entropy(alpha) + (PRIOR.alpha - 1) * log_pi.sum()
    bound += gammaln(3 * PRIOR.alpha) - 3 * gammaln(PRIOR.alpha)
    logits = np.empty_like(shares)
    for k, count in enumerate(counts):
        kappa, nu = PRIOR.kappa + count, PRIOR.nu + count
        mean = (PRIOR.kappa * PRIOR.mean + shares[:, k] @ POINTS) / kappa
        shift = mean - PRIOR.mean
        scatter = PRIOR.scatter + PRIOR.kappa * np.outer(shift, shift)
        for share, x in zip(shares[:, k], POINTS, strict=True):
            scatter = scatter + share * (np.outer(x - mean, x - mean) + blur * np.eye(d))
        scale = np.linalg.inv(scatter)
        precision = nu * scale
        log_det = digamma((nu - np.arange(d)) / 2).sum() + np.log(np.linalg.det(2 * scale))
        for n, x in enumerate(POINTS):
            square = (x - mean) @ precision @ (x - mean) + d / kappa + blur * np.trace(precision)
            logits[n, k] = log_pi[k] + (log_det - d * np.log(2 * np.pi) - square) / 2
        # The prior's log density is linear in Λ and log det Λ, so start from its value at I.
        bound += stats.wishart.logpdf(np.eye(d), PRIOR.nu, np.linalg.inv(PRIOR.scatter))
        bound += (PRIOR.nu - d - 1) / 2 * log_det
        bound -= np.trace(PRIOR.scatter @ (precision - np.eye(d))) / 2
        bound += stats.wishart.entropy(nu, scale)
        ratio = PRIOR.kappa / kappa
        bound -= (d * (ratio - 1 - np.log(ratio)) + PRIOR.kappa * shift @ precision @ shift) / 2
    return bound + (shares * logits).sum(), softmax(logits, axis=1)


def unit_mean_field_bound(shares, prior_variance=5.0):
    d = POINTS.shape[1]
    bound, logits = entr(shares).sum(), np.empty_like(shares)
    for k, column in enumerate(shares.T):
        variance = 1 / (1 / prior_variance + column.sum())
        mean = variance * column @ POINTS
        logits[:, k] = stats.multivariate_normal.logpdf(POINTS, mean) - d * variance / 2 - np.log(3)
        bound += stats.multivariate_normal.logpdf(mean, np.zeros(d), prior_variance)
        bound += d * stats.norm.entropy(scale=variance**0.5) - d * variance / prior_variance / 2
    return bound + (shares * logits).sum(), softmax(logits, axis=1)


@pytest.mark.parametrize("name", MODELS)
def test_bound_and_update_are_the_mean_field_ones(name):
    model = MODELS[name]()
    position = somewhere(model)
    shares = model.assignments(position)[0].T
    if name == "unit":
        expected, next_shares = unit_mean_field_bound(shares)
    else:
        expected, next_shares = mean_field_bound(shares, 0.4 if name == "blurred" else 0.0)
    bound, target = model.evaluate(position)
    assert bound[0] == pytest.approx(expected, abs=1e-9)
    np.testing.assert_allclose(model.assignments(target)[0].T, next_shares, atol=1e-10)


@pytest.mark.parametrize("name", MODELS)
def test_gradient_matches_finite_differences(name):
    model = MODELS[name]()
    position = somewhere(model)
    differences = [
        (model.evaluate(position + step).bound - model.evaluate(position - step).bound)[0] / 2e-6
        for step in 1e-6 * np.eye(len(position))
    ]
    gradient = model.apply_metric(position, model.evaluate(position).target - position)
    np.testing.assert_allclose(gradient, differences, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("scale", [1e20, 1e150])
def test_a_huge_overshoot_still_gives_a_true_bound(scale):
    model = MODELS["gaussian"]()
    position = scale * somewhere(model)
    expected, _ = mean_field_bound(model.assignments(position)[0].T, 0.0)
    assert model.evaluate(position).bound[0] == pytest.approx(expected)


def three_groups(sizes=(300, 200, 100)):
    labels = np.repeat(np.arange(3), sizes)
    centres = np.array([(0.0, 0.0), (12, 0), (0, 12)])
    return centres[labels] + np.random.default_rng(2).normal(size=(len(labels), 2)), labels


@pytest.mark.parametrize("method", METHODS)
def test_every_method_drops_spare_components(method):
    points, labels = three_groups()
    fit = fit_mixture(points, 8, restarts=2, optimiser=Optimiser(method=method))
    assert fit.search.converged
    np.testing.assert_array_equal(fit.labels, labels)
    np.testing.assert_allclose(fit.weights, [1 / 2, 1 / 3, 1 / 6], atol=0.01)
    np.testing.assert_allclose(fit.means, [(0, 0), (12, 0), (0, 12)], atol=0.3)
    np.testing.assert_allclose(fit.covariances, [np.eye(2)] * 3, atol=0.35)


def test_unit_variance():
    points, labels = three_groups()
    fit = fit_mixture(points, 3, unit_variance=True)
    np.testing.assert_array_equal(fit.labels, labels)
    np.testing.assert_allclose(fit.means, [(0, 0), (12, 0), (0, 12)], atol=0.3)


def test_conjugate_gradients_need_fewer_iterations_than_vbem():
    points = np.random.default_rng(3).normal(size=(400, 2)) + np.arange(400)[:, None] % 2 * 1.5
    model = GaussianMixture(points, 2, PRIOR)
    start = model.start_at([[0], [1]])
    slow, fast = (maximise(model, start, Optimiser(method=method)) for method in ("vbem", "fr"))
    assert fast.bound[0] >= slow.bound[0] - 1e-3
    assert 2 * fast.iterations[0] < slow.iterations[0]


def test_the_best_restart_is_kept_on_any_number_of_threads():
    points = np.random.default_rng(4).random((300, 2))
    one, two = (fit_mixture(points, 6, threads=threads) for threads in (1, 2))
    assert one.search.bound == max(one.search.restart_bounds)
    assert one.search == two.search
    np.testing.assert_array_equal(one.memberships, two.memberships)


@pytest.mark.parametrize("points", [[3.0], [[1, 2]] * 5, [[0.1, 7], [-0.2, 7], [0, 7], [0.3, 7]]])
def test_degenerate_points_give_finite_fits(points):
    fit = fit_mixture(points, 4)
    assert np.isfinite(fit.search.bound)
    np.testing.assert_allclose(fit.memberships.sum(axis=1), 1)


def test_sparse_points_give_the_same_fit():
    points = np.random.default_rng(0).poisson([[0.5, 20]] * 30 + [[20, 0.5]] * 20)
    fit = fit_mixture(sparse.csr_matrix(points), 2)
    assert fit.labels.tolist() == [0] * 30 + [1] * 20
    np.testing.assert_array_equal(fit.memberships, fit_mixture(points, 2).memberships)


def test_a_missing_value_is_named():
    with pytest.raises(ValueError, match=r"points\[1, 0\] is nan"):
        fit_mixture([[1, 2], [np.nan, 3]], 2)
