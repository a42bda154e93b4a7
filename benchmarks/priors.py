"""The measurement behind the default prior and start."""

from pathlib import Path
from unittest.mock import patch

import numpy as np

import bitseq_vb
from benchmarks.metrics import errors
from benchmarks.references import ALIGNMENTS, Reference
from benchmarks.samples import TRUTH
from benchmarks.simulator.library import Library
from benchmarks.tables import markdown, read_abundances
from benchmarks.workspace import Workspace
from bitseq_vb.models.abundance import fit

# Each is a prior, and the fragments above which a component is warmed up.
CHOICES = {
    "α = 0.01": (0.01, fit.WARM_UP_FRAGMENTS),
    "α = 0.1": (0.1, fit.WARM_UP_FRAGMENTS),
    "α = 0.2": (0.2, fit.WARM_UP_FRAGMENTS),
    "α = 1": (1.0, fit.WARM_UP_FRAGMENTS),
    "α = 0.1, all warmed up": (0.1, 0),
    "α = 0.1, none warmed up": (0.1, np.inf),
}


def has_truth_and_alignments(folder: Path) -> bool:
    return (folder / TRUTH).exists() and (folder / ALIGNMENTS).exists()


def prior_table(workspace: Workspace) -> str:
    """The overall error of the counts, on every simulated sample of short reads built so far."""
    reading = bitseq_vb.Reading(
        fragment_mean=Library.fragment_mean, fragment_sd=Library.fragment_sd
    )
    found: dict[str, list[float]] = {}
    for folder in sorted((workspace.root / "samples").iterdir()):
        if (
            ".draft" in folder.name
            or "long-" in folder.name
            or not has_truth_and_alignments(folder)
        ):
            continue
        fasta = Reference(workspace, folder.name.partition("-")[0]).fasta
        table = bitseq_vb.likelihoods(folder / ALIGNMENTS, fasta, reading=reading)
        truth = read_abundances(folder / TRUTH).in_order(table.transcripts.names)
        found[folder.name] = []
        for prior, warm_up in CHOICES.values():
            with patch.object(fit, "WARM_UP_FRAGMENTS", warm_up):
                counts = bitseq_vb.infer(table, inference=bitseq_vb.Inference(prior=prior)).counts
            found[folder.name].append(errors(counts, truth.counts).overall)
    found["Geometric mean"] = np.exp(np.log(list(found.values())).mean(axis=0)).tolist()
    header = ["Sample", *CHOICES]
    return markdown(header, ([name, *(f"{e:.4f}" for e in row)] for name, row in found.items()))
