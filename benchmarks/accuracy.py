"""Tables of cost and accuracy against a simulated truth."""

import gzip
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.annotation import read_gtf
from benchmarks.inputs import Sample
from benchmarks.metrics import Errors, calibration, errors, gene_mard
from benchmarks.references import Reference
from benchmarks.samples import aligned_truth_of, truth_of
from benchmarks.simulator.library import ORIGINS
from benchmarks.speed import COST_COLUMNS, cost_cells
from benchmarks.tables import Abundances, Floats, markdown, read_columns, read_quant_sf, rows_of
from benchmarks.tools import OURS, SALMON, Result, Tool, ours, quantify, salmon

ERROR_COLUMNS = ["Spearman", "MARD", "Misassigned", "Log RMSE", "Overall"]


def accuracy_table(sample: Sample, tools: list[Tool], rerun_peers: bool) -> str:
    results = [quantify(tool, sample, rerun_peers) for tool in tools]
    columns, rows = error_rows(sample, [result.estimates for result in results])
    return markdown(
        [sample.name, *COST_COLUMNS, *columns],
        (
            [label(result), *cost_cells(result.cost), *row]
            for result, row in zip(results, rows, strict=True)
        ),
    )


def score_table(sample: Sample, files: Sequence[Path]) -> str:
    columns, rows = error_rows(sample, [read_quant_sf(path) for path in files])
    labelled = ([str(path), *row] for path, row in zip(files, rows, strict=True))
    return markdown([sample.name, *columns], labelled)


def error_rows(sample: Sample, results: list[Abundances]) -> tuple[list[str], list[list[str]]]:
    """Return the names of the columns, and a row for each result."""
    truth = truth_of(sample)
    genes = genes_of(sample.reference, truth.names) if sample.reference.has_genome else None
    rows = []
    for result in results:
        _, counts, tpm = result.completed(truth.names).in_order(truth.names)
        rows.append(
            [
                f"{counts.sum() / truth.counts.sum():.2%}",
                f"{gene_mard(counts, truth.counts, genes):.4f}" if genes else "",
                *error_cells(errors(counts, truth.counts)),
                *error_cells(errors(tpm, truth.tpm)),
            ]
        )
    tpm_columns = [f"TPM: {column}" for column in ERROR_COLUMNS]
    return ["Counted", "Gene MARD", *ERROR_COLUMNS, *tpm_columns], rows


def genes_of(reference: Reference, names: list[str]) -> list[str]:
    chromosomes = read_gtf(reference.annotation).values()
    genes = {isoform.name: isoform.gene for isoforms in chromosomes for isoform in isoforms}
    return [genes[name] for name in names]


def background_table(sample: Sample, clean: Sample, tools: list[Tool], rerun_peers: bool) -> str:
    """The two samples have the same mature fragments, so what more a tool counts is background."""
    background = np.count_nonzero(np.load(sample.alignments.with_name(ORIGINS)) < 0)
    rows = []
    for tool in tools:
        without, counted = (
            quantify(tool, each, rerun_peers).estimates.counts.sum() for each in (clean, sample)
        )
        excess = counted - without
        rows.append([tool.name, *(f"{n:,.0f}" for n in (without, counted, excess))])
        rows[-1].append(f"{excess / background:.2%}")
    columns = ["Counted when clean", "Counted", "Background counted", "Of all background"]
    return markdown([sample.name, *columns], rows)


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
