import numpy as np
import pytest
from plain_vb import table_of
from support import SAMPLE, TRANSCRIPTS, read_table

import bitseq_vb
from bitseq_vb.likelihood.table import Transcripts


def compared(run, folder, *options):
    result = run("compare", SAMPLE, "-t", TRANSCRIPTS, "-o", folder, *options)
    rows = read_table(folder / "comparison.tsv")
    return {row.pop("method"): {key: float(row[key]) for key in row} for row in rows}, result.stderr


def test_all_methods_reach_one_optimum_under_bitseqs_prior(run, quant, tmp_path):
    table, stderr = compared(run, tmp_path, "--prior", 1)
    assert list(table) == ["vbem", "fr", "hs", "pr", "svi"]
    assert np.ptp([row["bound"] for row in table.values()]) < 0.01
    assert table["vbem"]["total_difference"] == 0 < table["fr"]["total_difference"] < 5
    assert table["vbem"]["iterations"] > 2 * table["fr"]["iterations"]
    assert "Warning" not in stderr
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")

    alone = quant(SAMPLE, "--prior", 1, "--method", "hs").meta
    assert alone["iterations"] == table["hs"]["iterations"]
    assert alone["bound"] == pytest.approx(table["hs"]["bound"], abs=1e-3)


def test_vbem_is_always_run_and_is_charged_one_pass_a_step(run, tmp_path):
    table, _ = compared(run, tmp_path, "--methods", "fr", "--prior", 1, "--whole-table")
    assert list(table) == ["vbem", "fr"]
    assert table["vbem"]["passes"] == table["vbem"]["iterations"] + 2
    assert table["fr"]["passes"] >= 2 * table["fr"]["iterations"]


def test_the_plot_can_be_a_drawing(run, tmp_path):
    (theirs := tmp_path / "comparison.png").write_text("mine")
    compared(run, tmp_path, "--methods", "fr", "--plot-format", "svg")
    assert theirs.read_text() == "mine"
    theirs.unlink()
    drawing = (tmp_path / "comparison.svg").read_text()
    assert "<!-- Iterations -->" in drawing
    assert "<!-- Seconds -->" in drawing
    compared(run, tmp_path, "--methods", "fr", "--plot-format", "pdf")
    [plot] = tmp_path.glob("comparison.[ps]*")
    assert plot.read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("prior", [1.0, 0.01])
def test_each_curve_ends_at_the_iterations_in_the_table(prior):
    table = bitseq_vb.likelihoods(SAMPLE, TRANSCRIPTS)
    for fit in bitseq_vb.compare(table, inference=bitseq_vb.Inference(prior=prior)).fits.values():
        assert len(fit.trace_iterations) == len(fit.trace)
        assert fit.trace_iterations == sorted(fit.trace_iterations)
        assert fit.trace_iterations[-1] == fit.iterations


def test_failing_to_converge_is_said_even_when_quiet(run, quant, tmp_path):
    table, stderr = compared(run, tmp_path, "--methods", "fr", "--max-iterations", 3, "--quiet")
    assert table["fr"]["converged"] == 0
    assert "fr: NOT CONVERGED" in stderr
    output = quant(SAMPLE, "--max-iterations", 3, "--quiet")
    assert "NOT CONVERGED" in output.stderr
    assert (output.meta["stop_reason"], output.meta["iterations"]) == ("max_iterations", 3)


def test_different_optima_are_pointed_out():
    random, genes = np.random.default_rng(0), 150
    logs = np.full((8 * genes, 6 * genes), -np.inf)
    for gene in range(genes):
        logs[8 * gene : 8 * gene + 8, 6 * gene : 6 * gene + 6] = -random.exponential(0.2, (8, 6))
    names, ones = [f"t{number}" for number in range(6 * genes)], np.ones(6 * genes)
    table = table_of(logs, random.integers(1, 9, len(logs)))
    likelihoods = bitseq_vb.Likelihoods(table, Transcripts(names, ones, ones, names), {})

    def warnings(prior):
        inference = bitseq_vb.Inference(prior=prior)
        return bitseq_vb.compare(likelihoods, methods=["fr", "hs"], inference=inference).warnings

    assert "different optima" in warnings(0.01)[0]
    assert warnings(1.0) == []


@pytest.mark.parametrize("options", [["--methods", "newton", "-t", TRANSCRIPTS], []])
def test_usage_errors(run, tmp_path, options):
    run("compare", SAMPLE, "-o", tmp_path / "out", *options, status=2)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("option", [["--no-bias"], ["-l", "A"], ["-t", TRANSCRIPTS]])
def test_reading_options_are_refused_with_a_saved_table(run, tmp_path, option):
    (tmp_path / "x.npz").touch()
    said = run("compare", tmp_path / "x.npz", "-o", tmp_path / "out", *option, status=2).output
    assert option[0] in said and "does not apply to a saved table" in said


def test_a_tr_is_refused_with_alignments(run, tmp_path):
    options = "-t", TRANSCRIPTS, "--transcript-info", TRANSCRIPTS, "-o", tmp_path
    assert "--transcript-info does not apply" in run("compare", SAMPLE, *options, status=2).output
