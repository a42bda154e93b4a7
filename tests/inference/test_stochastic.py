"""Stochastic variational inference, on every model."""

import numpy as np
import pytest
from scipy import sparse
from support import SAMPLE, TRANSCRIPTS

import bitseq_vb
from bitseq_vb.inference.stochastic import Minibatches, stochastic_steps
from bitseq_vb.models.abundance.bound import AbundanceModel
from bitseq_vb.models.abundance.components import split_components
from bitseq_vb.models.mixture import GaussianMixture
from bitseq_vb.models.topics import Topics
from bitseq_vb.models.unit_mixture import UnitMixture
from bitseq_vb.runtime.workers import SERIAL
from bitseq_vb.settings import Inference, Optimiser
from bitseq_vb.study.exploration.mixtures import vague_prior


@pytest.fixture(scope="module")
def likelihoods():
    return bitseq_vb.likelihoods(SAMPLE, TRANSCRIPTS)


@pytest.fixture(params=["abundance", "gaussian", "unit", "topics"])
def model(request, likelihoods):
    random = np.random.default_rng(0)
    points = random.normal(size=(150, 2))
    if request.param == "abundance":
        return AbundanceModel(split_components(likelihoods.table, False), 1.0, 0.0, SERIAL)
    if request.param == "gaussian":
        return GaussianMixture(points, 3, vague_prior(points, 3))
    if request.param == "unit":
        return UnitMixture(points, 3, 4.0)
    return Topics(sparse.csr_array(random.geometric(0.1, (10, 15)) - 1.0), 3, 0.5, 0.5)


@pytest.fixture
def start(model):
    return np.random.default_rng(1).normal(0, 0.5, model.block_sizes.sum())


def test_the_minibatch_gradient_is_unbiased(model, start):
    """The natural gradient is the statistics less terms that do not depend on the minibatch."""
    rows, minibatches = np.arange(len(model.row_counts)), Minibatches(model.row_counts, seed=2)
    exact = model.statistics(start, rows, model.row_counts)
    draws = np.array([model.statistics(start, *minibatches.draw(20)) for _ in range(2000)])
    error = draws.std(axis=0) / np.sqrt(len(draws))
    one_draw = model.row_counts.sum() / 20 / len(draws)
    assert (np.abs(draws.mean(axis=0) - exact) <= 4.5 * error + 2 * one_draw).all()
    assert error.sum() < 0.02 * np.abs(exact).sum()


def test_full_batches_with_unit_steps_are_vbem(model, start):
    optimiser = Optimiser(batches=4, batch_size=len(model.row_counts), kappa=0)
    position, steps = start, list(stochastic_steps(model, start, optimiser))
    assert [step.passes for step in steps] == [1, 2, 3, 4]
    for step in steps:
        position = model.evaluate(position).target
        np.testing.assert_allclose(step.position, position, rtol=1e-9, atol=1e-9)


def test_steps_have_the_stated_size(model, start):
    rows = np.arange(len(model.row_counts))
    optimiser = Optimiser(batches=2, batch_size=len(rows), tau=3, kappa=0.5)
    first, second = stochastic_steps(model, start, optimiser)
    halves = [model.statistics(at, rows, model.row_counts) / 2 for at in (start, first.position)]
    np.testing.assert_allclose(second.position, model.target(sum(halves)))


def test_the_seed_decides_the_draws(model, start):
    first, same, other = (
        list(stochastic_steps(model, start, Optimiser(batch_size=5, seed=seed)))[-1].position
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, same)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("prior", [1.0, 0.1])
@pytest.mark.parametrize("minibatches", [{}, {"batch_size": 1, "batches": 3}])
def test_svi_ends_where_fr_does_even_if_its_batches_miss_transcripts(
    likelihoods, prior, minibatches
):
    fr, svi = (
        bitseq_vb.infer(likelihoods, inference=Inference(prior=prior, optimiser=optimiser)).fit
        for optimiser in (Optimiser(), Optimiser(method="svi", **minibatches))
    )
    assert not svi.unconverged
    assert svi.trace[0][1] != fr.trace[0][1]
    assert svi.bound == pytest.approx(fr.bound, abs=0.01)


def test_commands_take_svi(quant, run, tmp_path):
    options = "--method", "svi", "--batch-size", 20, "--batches", 30, "--tau", 5, "--kappa", 0.8
    quant(SAMPLE, *options)
    run("compare", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path, *options)
    lines = (tmp_path / "comparison.tsv").read_text().splitlines()
    assert [line.split()[0] for line in lines] == ["method", "vbem", "svi"]


@pytest.mark.parametrize(
    "option", [("--kappa", 2), ("--tau", "nan"), ("--batch-size", 0), ("--batches", 0)]
)
def test_bad_options_are_usage_errors(run, tmp_path, option):
    result = run("quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path, *option, status=2)
    assert option[0].strip("-")[:5] in result.output.splitlines()[-1]


@pytest.mark.parametrize(("prior", "ran"), [(1, "svi"), (0.1, "fr")])
def test_the_metadata_names_the_method_that_ran(quant, prior, ran):
    meta = quant(SAMPLE, "--method", "svi", "--prior", prior).meta
    assert (meta["method"], meta["warm_up_method"]) == (ran, "svi" if prior < 1 else None)
