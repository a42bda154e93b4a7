"""What the experiments share: a clock, the real counts, and the paper's five clusters."""

import subprocess
import time
from collections.abc import Callable
from functools import cache
from typing import TypeVar

import numpy as np

from benchmarks.workspace import BenchmarkError
from bitseq_vb.arrays import Floats, Ints

Result = TypeVar("Result")

_EXPORT = """
data(HSMM_expr_matrix, package = "HSMMSingleCell")
out <- pipe("cat", "wb")
writeBin(as.numeric(c(ncol(HSMM_expr_matrix), HSMM_expr_matrix)), out)
close(out)
"""


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result, and the CPU seconds that it took."""
    began = time.process_time()
    return work(), time.process_time() - began


@cache
def myoblasts() -> Floats:
    """FPKM of 271 single myoblasts (Trapnell et al. 2014), with a row per cell."""
    try:
        run = subprocess.run(["Rscript", "-e", _EXPORT], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchmarkError("install R's HSMMSingleCell (r-bioc-hsmmsinglecell)") from error
    values = np.frombuffer(run.stdout)
    return values[1:].reshape(int(values[0]), -1)


def myoblast_counts(genes: int, per_cell: int, seed: int = 0) -> Ints:
    """Counts drawn from each cell's FPKM of the most expressed genes."""
    fpkm = myoblasts()
    fpkm = fpkm[:, np.argsort(-fpkm.sum(axis=0))[:genes]]
    return np.random.default_rng(seed).multinomial(per_cell, fpkm / fpkm.sum(axis=1)[:, None])


def five_clusters(size: int, distance: float, random: np.random.Generator) -> Floats:
    """Points from unit Gaussians at (0, 0) and (±distance, ±distance)."""
    centres = distance * np.array([(0, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])
    return centres[random.integers(5, size=size)] + random.normal(size=(size, 2))
