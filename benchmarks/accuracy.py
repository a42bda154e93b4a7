"""Tables of cost and accuracy against a simulated truth."""

import gzip
from pathlib import Path

import numpy as np

from benchmarks.metrics import Errors, calibration, errors
from benchmarks.samples import aligned_truth_of, truth_of
from benchmarks.tables import Floats, markdown, read_columns, rows_of
from benchmarks.tools import OURS, SALMON, Result, Sample, Tool, ours, quantify, salmon

ERROR_COLUMNS = ["Spearman", "MARD", "Misassigned", "Log RMSE", "Overall"]


def accuracy_table(sample: Sample, tools: list[Tool], rerun_peers: bool) -> str:
    truth = truth_of(sample)
    rows = []
    for tool in tools:
        result = quantify(tool, sample, rerun_peers)
        estimates = result.estimates.in_order(truth.names)
        wall, cpu, memory = result.cost
        cost = [f"{wall:.1f} s", f"{cpu:.1f} s", f"{memory:.2f} GB"]
        of_counts = error_cells(errors(estimates.counts, truth.counts))
        of_tpm = error_cells(errors(estimates.tpm, truth.tpm))
        rows.append([label(result), *cost, *of_counts, *of_tpm])
    tpm_columns = [f"TPM: {column}" for column in ERROR_COLUMNS]
    return markdown([sample.name, "Wall", "CPU", "Peak memory", *ERROR_COLUMNS, *tpm_columns], rows)


def label(result: Result) -> str:
    return f"{result.tool} (cached)" if result.from_cache else result.tool


def error_cells(found: Errors) -> list[str]:
    return [
        f"{found.spearman:.4f}",
        f"{found.mard:.4f}",
        f"{found.misassigned:.2%}",
        f"{found.rmse:.3f}",
        f"{found.overall:.4f}",
    ]


def interval_table(sample: Sample, draws: int, our_options: str, rerun_peers: bool) -> str:
    """Intervals are scored against the fragments that aligned, and against all those simulated."""
    truth, aligned = truth_of(sample), aligned_truth_of(sample)
    our_sampler = ours(f"{OURS}-samples-{draws}", f"--samples {draws} {our_options}")
    salmon_sampler = salmon(f"salmon-gibbs-{draws}", f"--numGibbsSamples {draws}")
    replicates = {"replicates": replicate_intervals}
    # So that neither of our timed runs compiles kernels.
    quantify(ours(f"{OURS}-warm-up", f"--samples 2 {our_options}"), sample)
    rows = []
    for plain, sampler, readers in (
        (ours(OURS, our_options), our_sampler, {"table": table_intervals} | replicates),
        (SALMON, salmon_sampler, replicates),
    ):
        baseline = quantify(plain, sample, rerun_peers)
        result = quantify(sampler, sample, rerun_peers)
        added = result.cost.wall_seconds - baseline.cost.wall_seconds
        for source, read_intervals in readers.items():
            names, limits = read_intervals(result.folder / "out")
            low, high = limits[:, rows_of(truth.names, names)]
            of_aligned = calibration(low, high, aligned).coverage
            coverage, width, zeros = calibration(low, high, truth.counts)
            cells = [f"{of_aligned:.1%}", f"{coverage:.1%}", f"{width:.3f}", f"{zeros:.1%}"]
            rows.append([f"{label(result)}, {source}", *cells, f"{added:.1f} s"])
    columns = ["Holds aligned count (10+)", "Holds simulated count (10+)", "Median width / truth"]
    return markdown([sample.name, *columns, "Includes 0 (no reads)", "Time added"], rows)


def table_intervals(out: Path) -> tuple[list[str], Floats]:
    return read_columns(out / "transcripts.tsv", "name", "count_low", "count_high")


def replicate_intervals(out: Path) -> tuple[list[str], Floats]:
    folder = out / "aux_info" / "bootstrap"
    names = gzip.decompress((folder / "names.tsv.gz").read_bytes()).decode().split()
    replicates = np.frombuffer(gzip.decompress((folder / "bootstraps.gz").read_bytes()))
    return names, np.quantile(replicates.reshape(-1, len(names)), [0.025, 0.975], axis=0)
