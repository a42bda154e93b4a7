import numpy as np
import plain_vb
import pytest
from scipy.special import softmax

from bitseq_vb import Inference
from bitseq_vb.likelihood.merging import Fragments, RowMerger
from bitseq_vb.models.abundance.fit import components_for, fit_abundances
from bitseq_vb.runtime.workers import SERIAL, Workers

NONE = -np.inf


def fragments_of(logs):
    """From a dense matrix whose last column is noise."""
    listed = np.isfinite(logs[:, :-1])
    transcripts = np.nonzero(listed)[1].astype(np.int32)
    return Fragments(listed.sum(axis=1), transcripts, logs[:, :-1][listed], logs[:, -1].copy())


def merged(logs, width, batches=1, workers=SERIAL):
    merger = RowMerger(width)
    workers.run(merger.add, map(fragments_of, np.array_split(logs, batches)))
    return merger.finish(np.zeros(logs.shape[1] - 1))


def random_logs(count):
    random = np.random.default_rng(0)
    logs = random.normal(-12, 0.4, (count, 6)) + random.normal(0, 3, (count, 1))
    logs[:, 1:5][random.random((count, 4)) < 0.5] = NONE
    logs[:, 5] -= 100
    return logs


def test_a_row_holds_the_mean_of_its_fragments():
    table = merged(np.array([[-5, -5.1, -90], [-7, -7.2, -90], [-1, -4, -21]]), 0.5)
    order = np.argsort(table.fragments)
    assert table.fragments[order].tolist() == [1, 2]
    np.testing.assert_allclose(
        table.log_weights.reshape(2, 2)[order], [[0, -3], [0, -0.15]], atol=1e-6
    )
    assert table.log_noise[order].tolist() == [-20, NONE]
    assert table.log_scale == pytest.approx(-13)


def test_hits_on_one_transcript_are_summed_and_forbidden_fragments_dropped():
    merger = RowMerger(0.5)
    transcripts = np.array([0, 0, 0, 1, 1], np.int32)
    merger.add(
        Fragments(
            np.array([4, 1]), transcripts, np.array([-2, -2, -2, -2, NONE]), np.full(2, -99.0)
        )
    )
    table = merger.finish(np.zeros(2))
    assert (table.fragments.tolist(), table.transcripts.tolist()) == ([1], [0, 1])
    np.testing.assert_allclose(table.log_weights, [0, -np.log(3)], atol=1e-6)


def test_the_table_does_not_depend_on_order_batches_or_threads():
    logs = random_logs(60_000)
    first = merged(logs, 0.01)
    with Workers(3) as workers:
        second = merged(np.random.default_rng(1).permutation(logs), 0.01, 37, workers)
    assert len(first.fragments) > 20_000  # Enough to make every shard grow.
    for name, value in vars(first).items():
        np.testing.assert_array_equal(value, getattr(second, name))


def test_binning_keeps_the_counts_and_gives_a_slightly_lower_bound():
    logs, alpha = random_logs(5_000), np.ones(6)
    phi = softmax(logs, axis=1)
    for _ in range(200):
        phi = plain_vb.vbem_update(phi, logs, alpha)
    exact = plain_vb.bound(phi, logs, alpha)

    def fit(width):
        table, inference = merged(logs, width), Inference(prior=1)
        return fit_abundances(table, components_for(table, inference), inference, SERIAL)

    assert fit(1e-4).bound == pytest.approx(exact, abs=1e-3)
    assert exact - 0.01 * len(logs) < fit(0.5).bound < exact
    np.testing.assert_allclose(fit(0.5).counts, phi.sum(axis=0)[:-1], atol=0.002 * len(logs))
