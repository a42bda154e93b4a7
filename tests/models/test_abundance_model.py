"""The mathematics of the abundance model and its optimisers."""

from dataclasses import replace

import numpy as np
import plain_vb
import pytest
from plain_vb import dense, priors, random_table, table_of
from scipy.special import digamma, gammaln, softmax

from bitseq_vb import Inference, Optimiser
from bitseq_vb.inference.conjugate import ascend
from bitseq_vb.inference.special import log_gamma_and_digamma
from bitseq_vb.models.abundance.bound import AbundanceModel
from bitseq_vb.models.abundance.components import split_components
from bitseq_vb.models.abundance.fit import components_for, fit_abundances
from bitseq_vb.runtime.workers import SERIAL, Workers

BATCH_METHODS = ["fr", "hs", "pr", "vbem"]
NONE = -np.inf


def model_of(table, prior, noise_position=0.0):
    components = split_components(table, merge_duplicates=False, whole=True)
    return AbundanceModel(components, prior, noise_position, SERIAL)


def fit(table, workers=SERIAL, prior=1.0, whole_table=False, **optimiser):
    inference = Inference(prior=prior, whole_table=whole_table, optimiser=Optimiser(**optimiser))
    return fit_abundances(table, components_for(table, inference), inference, workers)


def test_special_functions_match_scipy():
    points = np.geomspace(1e-12, 1e9, 500)
    log_gammas, digammas = np.array([log_gamma_and_digamma.py_func(x) for x in points]).T
    np.testing.assert_allclose(log_gammas, gammaln(points), rtol=1e-13, atol=1e-12)
    np.testing.assert_allclose(digammas, digamma(points), rtol=1e-13, atol=1e-12)


@pytest.mark.parametrize("method", BATCH_METHODS)
@pytest.mark.parametrize("prior", [0.1, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_every_step_equals_the_per_alignment_algorithm(method, prior, seed):
    table = random_table(seed, listed=0.8)
    model, logs, alpha = model_of(table, prior), dense(table), priors(table, prior)
    constant = gammaln(alpha.sum()) - gammaln(alpha.sum() + len(logs))
    for step, phi in enumerate(plain_vb.conjugate_gradients(logs, alpha, method, 12), start=1):
        optimiser = Optimiser(method=method, max_iterations=step, tolerance=0)
        ascent = ascend(model, np.zeros(table.transcript_count), optimiser)
        assert ascent.iterations == step
        counts = model.count(ascent.position).columns
        np.testing.assert_allclose(counts, phi.sum(axis=0)[:-1], rtol=1e-8, atol=1e-9)
        assert ascent.bound + constant == pytest.approx(plain_vb.bound(phi, logs, alpha), abs=1e-8)


@pytest.mark.parametrize("noise", [False, True])
@pytest.mark.parametrize("prior", [0.1, 1.0])
def test_gradient_matches_finite_differences(noise, prior):
    model = model_of(random_table(1, noise=noise), prior, noise_position=1.5)
    position = np.random.default_rng(0).normal(size=7)
    gradient = model.apply_metric(position, model.evaluate(position).target - position)
    differences = [
        (model.evaluate(position + step).bound - model.evaluate(position - step).bound)[0] / 2e-5
        for step in 1e-5 * np.eye(7)
    ]
    np.testing.assert_allclose(gradient, differences, rtol=1e-6, atol=1e-6)


def test_a_unit_natural_step_is_vbem():
    table, position = random_table(2), np.random.default_rng(0).normal(size=7)
    model, logs = model_of(table, 0.3), dense(table)
    phi = plain_vb.vbem_update(
        softmax(logs + np.append(position, 0), axis=1), logs, priors(table, 0.3)
    )
    stepped = model.count(model.evaluate(position).target).columns
    np.testing.assert_allclose(stepped, phi.sum(axis=0)[:-1], rtol=1e-10)


@pytest.mark.parametrize("method", BATCH_METHODS)
@pytest.mark.parametrize("prior", [1e-8, 0.1, 1.0])
def test_the_bound_never_falls(method, prior):
    result = fit(random_table(3, 200, 60, noise=True, listed=0.02), prior=prior, method=method)
    bounds = [bound for _, bound in result.trace] + [result.bound]
    assert len(bounds) > 5
    assert np.diff(bounds).min() > -1e-9
    assert not result.unconverged


@pytest.mark.parametrize("prior", [0.1, 1.0])
@pytest.mark.parametrize("seed", range(4))
def test_the_bound_stays_under_the_enumerated_evidence(prior, seed):
    table = random_table(seed, rows=6, transcripts=3, most_fragments=1, noise=True)
    evidence = plain_vb.evidence(dense(table), priors(table, prior))
    assert evidence - 3 < fit(table, prior=prior).bound < evidence


def test_the_bound_is_the_evidence_when_nothing_is_ambiguous():
    table = table_of([[0, NONE], [NONE, -1], [NONE, NONE]], [3, 2, 2], [NONE, NONE, -0.5])
    result = fit(replace(table, log_scale=-7.0), prior=0.1)
    assert result.bound == pytest.approx(plain_vb.evidence(dense(table), priors(table, 0.1)) - 7)
    assert (result.counts.tolist(), result.noise) == (pytest.approx([3, 2]), 2)


@pytest.mark.parametrize("whole_table", [False, True])
@pytest.mark.parametrize("method", BATCH_METHODS)
def test_components_and_noise_reach_the_joint_optimum(method, whole_table):
    table = random_table(5, 90, 45, noise=True, listed=0.006)
    logs, alpha = dense(table), priors(table, 1.0)
    phi = softmax(logs, axis=1)
    for _ in range(500):
        phi = plain_vb.vbem_update(phi, logs, alpha)
    result = fit(table, method=method, whole_table=whole_table, tolerance=1e-11)
    assert (result.components == 1) == whole_table
    assert result.noise > 5
    np.testing.assert_allclose([*result.counts, result.noise], phi.sum(axis=0), atol=1e-3)
    assert result.bound == pytest.approx(plain_vb.bound(phi, logs, alpha), abs=1e-6)


def test_conjugate_gradients_take_far_fewer_iterations_than_vbem():
    table = table_of([[0, 0], [0, NONE], [NONE, 0]], [5000, 9, 1])
    fits = {method: fit(table, method=method) for method in BATCH_METHODS}
    assert fits["vbem"].iterations > 5 * max(fits["fr"].iterations, fits["hs"].iterations)
    assert np.ptp([result.bound for result in fits.values()]) < 0.01


@pytest.mark.parametrize("prior", [1e-6, 0.1, 0.5, 1.0])
def test_identical_columns_get_equal_shares(prior):
    table = table_of([[0, 0, -0.3], [0, 0, NONE], [NONE, NONE, 0]], [50, 11, 7])
    counts = fit(table, prior=prior).counts
    assert counts[0] == counts[1] > 15
    assert counts.sum() == pytest.approx(68)


def test_a_sparse_prior_switches_off_a_transcript_that_nothing_needs():
    table = table_of([[0, 0], [0, NONE]], [20, 20])
    assert fit(table, prior=0.1).counts[1] < 1e-3 < 0.1 < fit(table, prior=1.0).counts[1]


def test_a_table_of_only_noise_has_no_counts():
    result = fit(table_of([[NONE, NONE]], [4], [0]), prior=0.1)
    assert (result.counts.tolist(), result.noise, result.iterations) == ([0, 0], 4, 0)


def test_a_giant_component_gives_the_same_bits_on_any_number_of_threads():
    table = random_table(6, rows=20_000, transcripts=120, noise=True, listed=0.08)
    one = fit(table, prior=0.1)
    assert one.components == 1
    for threads in (2, 5):
        with Workers(threads) as workers:
            many = fit(table, workers, prior=0.1)
        assert (many.counts.tobytes(), many.bound) == (one.counts.tobytes(), one.bound)
    phi = softmax(
        dense(table) + digamma(priors(table, 0.1) + np.append(one.counts, one.noise)), axis=1
    )
    np.testing.assert_allclose(one.counts, phi.sum(axis=0)[:-1], atol=0.05)


@pytest.mark.parametrize("limit", [1, 2, 7])
def test_running_out_of_iterations_is_reported(limit):
    result = fit(
        table_of([[0, 0], [0, NONE], [NONE, 0]], [5000, 9, 1]), prior=0.1, max_iterations=limit
    )
    assert (result.iterations, result.unconverged) == (limit, 1)
    assert "NOT CONVERGED" in result.warnings[0]
