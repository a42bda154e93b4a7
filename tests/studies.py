"""What the tests of many samples share: result folders with chosen numbers, and R."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bitseq_vb.formats.tsv import as_text

CHECKOUT = Path(__file__).parent.parent
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
"""Finds the commands of this Python's environment, whether or not it is activated."""

_NOT_INSTALLED = 77


def write_result(folder, meta, names, genes, counts, effective=500.0, length=6000, **changes):
    """A result folder with these numbers, and a real run's `meta` but for the `changes`."""
    counts, effective = np.round(counts, 3), np.broadcast_to(np.round(effective, 3), len(names))
    tpm = 1e6 * counts / effective / ((counts / effective).sum() or 1)
    (folder / "aux_info").mkdir(parents=True)
    with (folder / "quant.sf").open("w") as file:
        file.write("Name\tLength\tEffectiveLength\tTPM\tNumReads\n")
        for name, *numbers in zip(names, effective, tpm, counts, strict=True):
            file.write("{}\t{}\t{:.3f}\t{:.6f}\t{:.3f}\n".format(name, length, *numbers))
    with (folder / "transcripts.tsv").open("w") as file:
        file.write("name\tgene\tcount\ttpm\n")
        for row in zip(as_text(names), as_text(genes), counts, tpm, strict=True):
            file.write("\t".join(map(str, row)) + "\n")
    sizes = {"num_targets": len(names), "transcripts_with_gene": sum(map(bool, genes))}
    (folder / "aux_info/meta_info.json").write_text(json.dumps(meta | sizes | changes))
    return folder


def read_matrix(path):
    """Each row's numbers, by its name."""
    with path.open(newline="") as file:
        _, *rows = csv.reader(file, delimiter="\t")
    return {name: list(map(float, numbers)) for name, *numbers in rows}


def run_r(folder, package, code):
    """Run R code in this folder with the package loaded, or skip the test without it."""
    if not shutil.which("Rscript"):
        pytest.skip("needs R")
    script = f"if (!require({package})) quit(status = {_NOT_INSTALLED})\n{code}"
    done = subprocess.run(
        ["Rscript", "-"], input=script, cwd=folder, capture_output=True, text=True
    )
    if done.returncode == _NOT_INSTALLED:
        pytest.skip(f"needs the R package {package}")
    assert done.returncode == 0, done.stderr
    return done.stdout
