"""The sampler, against posteriors that are known exactly."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import bitseq_vb
from bitseq_vb.arrays import edges_of
from bitseq_vb.likelihood.table import Likelihoods, LikelihoodTable, Transcripts
from bitseq_vb.models.abundance import division, gibbs
from bitseq_vb.models.abundance.components import split_components
from bitseq_vb.models.abundance.samples import Allowance, Samples, Spread


def likelihoods_of(matrix, fragments, noise=0.0):
    """From a dense matrix of likelihoods, with a row for each class of fragments."""
    matrix = np.array(matrix, float)
    rows, count = matrix.shape
    with np.errstate(divide="ignore"):
        log_noise = np.log(np.broadcast_to(noise, rows)).astype(np.float32)
    table = LikelihoodTable(
        edges_of(np.count_nonzero(matrix, axis=1)),
        np.nonzero(matrix)[1].astype(np.int32),
        np.log(matrix[matrix > 0]).astype(np.float32),
        log_noise,
        np.array(fragments, np.int64),
        np.zeros(count),
        0.0,
    )
    names = [f"t{number}" for number in range(count)]
    transcripts = Transcripts(names, np.full(count, 1000), np.full(count, 800.0), [""] * count)
    return Likelihoods(table, transcripts, {})


def infer(likelihoods, threads=1, **settings):
    return bitseq_vb.infer(likelihoods, inference=bitseq_vb.Inference(**settings), threads=threads)


def enumerated_posterior(matrix, fragments, noise, prior):
    """The probability of every vector of counts, summed over all assignments."""
    matrix = np.column_stack([matrix, noise])
    priors = [prior] * (matrix.shape[1] - 1) + [1.0]
    choices = [
        itertools.combinations_with_replacement(np.flatnonzero(row), count)
        for row, count in zip(matrix, fragments, strict=True)
    ]
    posterior = Counter()
    for assignment in itertools.product(*choices):
        counts, weight = np.zeros(len(priors), int), 1.0
        for row, sources in zip(matrix, assignment, strict=True):
            for source, times in Counter(sources).items():
                counts[source] += times
                weight *= row[source] ** times / math.factorial(times)
        posterior[tuple(counts[:-1])] += weight * math.prod(map(math.gamma, counts + priors))
    return {counts: weight / posterior.total() for counts, weight in posterior.items()}


@pytest.mark.parametrize("prior", [0.001, 0.1, 1.0, 4.0])
def test_samples_match_the_enumerated_posterior(prior):
    # Two components that only noise joins, a row of pure noise, and a row too big to go one by one.
    matrix = [[1, 0.8, 0.5, 0], [0.3, 1, 0, 0], [0, 0.9, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0]]
    fragments, noise = [8, 1, 1, 2, 1], [0.0, 0.02, 0.0, 0.3, 1.0]
    exact = enumerated_posterior(matrix, fragments, noise, prior)
    draws = infer(
        likelihoods_of(matrix, fragments, noise), samples=10_000, prior=prior
    ).samples.draws
    seen = Counter(map(tuple, draws.tolist()))
    assert set(seen) <= set(exact)
    outcomes, chances = np.array(list(exact)), np.array(list(exact.values()))
    for transcript, count in itertools.product(range(4), range(11)):
        expected = chances[outcomes[:, transcript] <= count].sum()
        assert np.mean(draws[:, transcript] <= count) == pytest.approx(expected, abs=0.025)
    assert sum(abs(seen[counts] / len(draws) - exact[counts]) for counts in exact) / 2 < 0.06


@pytest.mark.parametrize("prior", [0.1, 1.0])
def test_a_divided_component_has_the_enumerated_posterior(monkeypatch, prior):
    monkeypatch.setattr(division, "ENTRIES_PER_PIECE", 1)
    # The first two trade. The others overlap too little for that, and so are parts of their own.
    matrix = [[1, 0.8, 0, 0], [0.1, 0, 1, 0], [0, 0.1, 0.05, 1], [0, 0, 1, 0], [0, 0, 0, 1]]
    fragments, noise = [3, 7, 2, 1, 1], [0.0, 0.02, 0.3, 0.0, 0.0]
    exact = enumerated_posterior(matrix, fragments, noise, prior)
    likelihoods = likelihoods_of(matrix, fragments, noise)
    draws = infer(likelihoods, samples=4000, prior=prior).samples.draws
    components = split_components(likelihoods.table, merge_duplicates=False)
    divided = gibbs._division(components, draws.mean(axis=0), (0, 1))
    assert [part.columns.tolist() for part in divided.parts] == [[0, 1], [2], [3]]
    outcomes, chances = np.array(list(exact)), np.array(list(exact.values()))
    for transcript, count in itertools.product(range(4), range(11)):
        expected = chances[outcomes[:, transcript] <= count].sum()
        assert np.mean(draws[:, transcript] <= count) == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(("shared", "prior"), [(40, 1.0), (5000, 0.1), (5000, 1.0), (10**6, 50.0)])
def test_identical_transcripts_share_as_the_prior_says(shared, prior):
    samples = infer(likelihoods_of([[1, 1]], [shared]), samples=2000, prior=prior).samples
    exact = stats.betabinom(shared, prior, prior)
    for mark in shared // 10, shared * 9 // 20, shared // 2, shared * 9 // 10:
        expected = exact.pmf(np.arange(mark + 1)).sum()
        assert np.mean(samples.draws[:, 0] <= mark) == pytest.approx(expected, abs=0.04)


@pytest.mark.parametrize("prior", [1e-12, 0.1])
@pytest.mark.parametrize("duplicates", [2, 5])
def test_under_a_sparse_prior_any_duplicate_may_have_all_or_nothing(duplicates, prior):
    samples = infer(likelihoods_of([[1] * duplicates], [5000]), samples=400, prior=prior).samples
    _, low, high = samples.spread(np.arange(duplicates))
    assert low.max() == 0
    assert high.min() > 4700
    assert samples.draws.mean(axis=0) == pytest.approx(5000 / duplicates, abs=400)


def test_near_identical_isoforms_mix_with_thousands_of_shared_fragments():
    matrix, fragments = np.array([[1, 1], [1, 0.9], [0.9, 1]]), np.array([20_000, 150, 150])
    samples = infer(likelihoods_of(matrix, fragments), samples=1000, prior=0.1).samples
    shares = stats.beta(0.1, 0.1).ppf(np.linspace(0, 1, 4001)[1:-1])
    posterior = np.exp(fragments @ np.log(matrix @ [shares, 1 - shares]))
    found = samples.draws[:, 0] / fragments.sum()
    for mark in 0.01, 0.25, 0.5, 0.75, 0.99:
        expected = posterior[shares < mark].sum() / posterior.sum()
        assert np.mean(found < mark) == pytest.approx(expected, abs=0.05)
    assert abs(np.corrcoef(found[: -samples.chains], found[samples.chains :])[0, 1]) < 0.2
    assert samples.r_hat.max() < 1.02


def gene_families(genes, linked):
    """Fragments drawn from the model itself, and their true counts. Genes have four isoforms."""
    random = np.random.default_rng(3)
    matrix = np.zeros((12 * genes, 4 * genes))
    for gene in range(genes):
        exons = random.random((12, 4)) < 0.75
        matrix[12 * gene : 12 * gene + 12, 4 * gene : 4 * gene + 4] = exons
        if linked:
            matrix[12 * gene, 4 * gene - 1] = 1
    matrix /= matrix.sum(axis=0)
    assigned = random.poisson(matrix * random.gamma(0.1, 1000, 4 * genes))
    seen = assigned.any(axis=1)
    return likelihoods_of(matrix[seen], assigned.sum(axis=1)[seen]), assigned.sum(axis=0)


@pytest.mark.parametrize("linked", [False, True])
def test_intervals_are_calibrated_where_the_model_is_true(linked):
    likelihoods, truth = gene_families(400, linked)
    samples = infer(likelihoods, samples=100, prior=0.1).samples
    _, low, high = samples.spread(np.arange(len(truth)))
    assert 0.92 < np.mean(((low <= truth) & (truth <= high))[truth >= 10]) < 0.98
    assert (samples.draws.sum(axis=1) == truth.sum()).all()
    assert not samples.warnings


@pytest.mark.parametrize("linked", [False, True])
def test_samples_depend_on_the_seed_and_not_on_threads(linked, monkeypatch):
    for module in (gibbs, division):
        monkeypatch.setattr(module, "ENTRIES_PER_PIECE", 100)
    likelihoods, _ = gene_families(40, linked)
    one, three, other = (
        infer(likelihoods, threads, samples=11, seed=seed).samples.draws
        for threads, seed in ((1, 5), (3, 5), (1, 6))
    )
    assert np.array_equal(one, three)
    assert not np.array_equal(one, other)


def test_a_table_of_pure_noise_has_samples_of_zero():
    samples = infer(likelihoods_of([[0, 0]], [7], noise=1.0), samples=40).samples
    assert not np.any(samples.spread(np.arange(2)))
    assert samples.mixing is None


def test_spread_is_that_of_each_groups_total(monkeypatch):
    monkeypatch.setattr("bitseq_vb.models.abundance.samples._VALUES_AT_ONCE", 300)
    random = np.random.default_rng(1)
    listed, group_of = np.arange(5, 45), random.integers(20, size=50)
    draws = random.integers(1000, size=(100, 40), dtype=np.uint32)
    totals = draws @ (group_of[listed, None] == np.arange(group_of.max() + 1))
    sd, *limits = Samples(draws, listed, 50, 4).spread(group_of)
    assert sd == pytest.approx(totals.std(axis=0, ddof=1))
    assert limits == pytest.approx(np.quantile(totals, [0.025, 0.975], axis=0, method="weibull"))


def test_users_intervals_allow_for_misalignment_within_what_the_alignments_permit():
    posterior = Spread(np.ones(4), np.array([50.0, 400, 12, 3]), np.array([50.0, 600, 1005, 9]))
    unique, ambiguous = np.array([50, 0, 10, 0]), np.array([0, 1000, 1000, 10])
    estimates = np.array([50, 500, 500, 0.5])
    _, low, high = posterior.for_users(estimates, unique, ambiguous, Allowance())
    assert low.tolist() == [50, 380, 10, 0.5]
    assert high.tolist() == [50, 620, 1010, 9]
    with_novel_reads = Allowance.for_long_reads(novel=5, assigned=95)
    _, low, high = posterior.for_users(estimates, unique, ambiguous, with_novel_reads)
    assert low.tolist() == [45, 200, 0, 0.5]
    assert high.tolist() == [50, 800, 1010, 10]


def test_chains_that_disagree_or_drift_are_reported():
    agreeing = np.random.default_rng(1).poisson(100, (100, 20))
    apart, drifting = agreeing.copy(), agreeing.copy()
    apart[::4, :5] += 100
    drifting[50:, :5] += 100
    assert not Samples(agreeing, np.arange(20), 20, 4).warnings
    for draws in apart, drifting:
        [warning] = Samples(draws, np.arange(20), 20, 4).warnings
        assert "5 of 20" in warning
    assert Samples(apart[:39], np.arange(20), 20, 4).mixing is None
