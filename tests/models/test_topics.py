"""LDA's bound against one written word by word, and fitting it to arrays."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.special import digamma, entr, gammaln, softmax

from bitseq_vb.models.topics import Topics
from bitseq_vb.settings import METHODS, Optimiser
from bitseq_vb.study.exploration.topic_models import fit_topics

COUNTS = np.random.default_rng(0).poisson(1.5, (4, 6)) * 1.5
K, ALPHA, ETA = 3, 0.4, 0.7
POSITION = np.random.default_rng(1).normal(size=(4 + 6) * K)


@pytest.fixture
def model():
    return Topics(sparse.csr_array(COUNTS), K, ALPHA, ETA)


def shares_at(position):
    table = position.reshape(-1, K)
    return softmax(table[:4, None] + table[None, 4:], axis=2)


def dirichlet_terms(prior, counts):
    """E log θ under the posterior, and E log p(θ) − E log q(θ)."""
    posterior = prior + counts
    logs = digamma(posterior) - digamma(posterior.sum())
    log_prior = gammaln(prior * len(counts)) + ((prior - 1) * logs - gammaln(prior)).sum()
    return logs, log_prior + stats.dirichlet.entropy(posterior)


def test_bound_and_update_are_the_mean_field_ones(model):
    shares = shares_at(POSITION)
    assigned = COUNTS[:, :, None] * shares
    documents = [dirichlet_terms(ALPHA, row) for row in assigned.sum(axis=1)]
    topics = [dirichlet_terms(ETA, row) for row in assigned.sum(axis=0).T]
    expected = sum(term for _, term in documents + topics)
    logits = np.empty_like(shares)
    for d, v, k in np.ndindex(shares.shape):
        logits[d, v, k] = documents[d][0][k] + topics[k][0][v]
        expected += assigned[d, v, k] * logits[d, v, k] + COUNTS[d, v] * entr(shares[d, v, k])
    bound, target = model.evaluate(POSITION)
    assert bound[0] == pytest.approx(expected, abs=1e-9)
    np.testing.assert_allclose(shares_at(target), softmax(logits, axis=2), atol=1e-10)


def test_gradient_matches_finite_differences(model):
    differences = [
        (model.evaluate(POSITION + step).bound - model.evaluate(POSITION - step).bound)[0] / 2e-5
        for step in 1e-5 * np.eye(len(POSITION))
    ]
    gradient = model.apply_metric(POSITION, model.evaluate(POSITION).target - POSITION)
    np.testing.assert_allclose(gradient, differences, atol=1e-6)


@pytest.fixture(scope="module")
def blends():
    """Three tissues, each with 20 genes of its own, and samples that blend them."""
    random = np.random.default_rng(2)
    tissues = random.gamma(2, size=(3, 100))
    tissues[:, :60] *= np.repeat(np.eye(3), 20, axis=1)
    tissues[:, 60:] = tissues[0, 60:]
    tissues[:, 99] = 0
    memberships = np.vstack([np.eye(3), random.dirichlet([1, 1, 1], 12)])
    return random.poisson(1e5 * memberships @ (tissues.T / tissues.sum(axis=1)).T), memberships


@pytest.mark.parametrize("method", METHODS)
def test_every_method_recovers_the_blends_and_their_genes(blends, method):
    counts, memberships = blends
    fit = fit_topics(counts, 3, optimiser=Optimiser(method=method))
    order = fit.memberships[:3].argmax(axis=1)
    assert fit.search.converged
    np.testing.assert_allclose(fit.memberships[:, order], memberships, atol=0.02)
    assert not fit.topics[:, 99].any()
    for tissue, topic in enumerate(order):
        assert set(fit.markers(topic, 10).words // 20) == {tissue}


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_input_gives_the_same_fit_and_is_not_changed(blends, kind):
    counts = kind(blends[0].astype(float))
    fit, dense = fit_topics(counts, 3, threads=2), fit_topics(blends[0], 3, threads=1)
    np.testing.assert_array_equal(fit.memberships, dense.memberships)
    np.testing.assert_array_equal(counts.toarray(), blends[0])


def test_an_empty_document_keeps_its_prior():
    fit = fit_topics([[9, 0, 1], [0, 0, 0], [0, 8, 1]], 2)
    np.testing.assert_allclose(fit.memberships[1], 0.5)


@pytest.mark.parametrize("value", [-1.0, np.nan, np.inf])
def test_a_bad_count_is_named(value):
    with pytest.raises(ValueError, match=rf"counts\[2, 1\] is {value}"):
        fit_topics([[1, 2], [0, 0], [3, value]], 2)
