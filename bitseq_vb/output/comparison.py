"""Several optimisers' fits of one likelihood table, beside VBEM's."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bitseq_vb.formats.tsv import Column, write_tsv
from bitseq_vb.models.abundance.fit import SPARSE_BELOW, Fit

BASELINE = "vbem"
COMPARISON_TSV = "comparison.tsv"
SAME_OPTIMUM = 0.5
"""Nats within which two converged fits are taken to have found the same optimum."""
_SMALLEST_GAP = 1e-4
"""The best bound has a gap of 0, which a logarithmic axis cannot show."""


def plot_name(plot_format: str) -> str:
    return f"comparison.{plot_format}"


@dataclass(frozen=True)
class Comparison:
    prior: float
    fits: dict[str, Fit]
    """By method, the baseline first."""

    @property
    def columns(self) -> dict[str, Column]:
        fits = list(self.fits.values())
        differences = np.abs([fit.counts - self.fits[BASELINE].counts for fit in fits])
        return {
            "iterations": Column(np.array([fit.iterations for fit in fits])),
            "passes": Column(np.array([fit.passes for fit in fits]), 1),
            "seconds": Column(np.array([fit.seconds for fit in fits]), 3),
            "bound": Column(np.array([fit.bound for fit in fits]), 4),
            "largest_difference": Column(differences.max(axis=1), 3),
            "total_difference": Column(differences.sum(axis=1), 3),
            "converged": Column(np.array([int(not fit.unconverged) for fit in fits])),
        }

    @property
    def warnings(self) -> list[str]:
        said = [f"{method}: {text}" for method, fit in self.fits.items() for text in fit.warnings]
        said += [
            f"{method} gave way to {fit.method} under this sparse prior, after any warm-up. "
            "To compare it, use --prior 1."
            for method, fit in self.fits.items()
            if fit.method != method
        ]
        converged = [fit for fit in self.fits.values() if not fit.unconverged]
        spread = np.ptp([fit.bound for fit in converged]) if converged else 0.0
        if self.prior < SPARSE_BELOW and spread > SAME_OPTIMUM:
            said.append(
                f"The sparse prior led the methods to different optima, {spread:.1f} nats apart. "
                "To compare their speed on a single optimum, use --prior 1."
            )
        return said

    def write(self, folder: Path, plot_format: str = "png") -> None:
        write_tsv(folder / COMPARISON_TSV, {"method": list(self.fits)}, self.columns)
        self._plot(folder / plot_name(plot_format))

    def _plot(self, path: Path) -> None:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(10, 4.2), layout="constrained")
        by_iteration, by_time = figure.subplots(1, 2, sharey=True)
        best = max(fit.bound for fit in self.fits.values())
        for method, fit in self.fits.items():
            seconds, bounds = np.array(fit.trace).T
            gaps = np.maximum(best - bounds, _SMALLEST_GAP)
            # Another method may take the baseline's very steps, and must not hide it.
            style: dict[str, Any] = {"color": "#bbb", "linewidth": 4} if method == BASELINE else {}
            by_iteration.plot(fit.trace_iterations, gaps, **style)
            by_time.plot(seconds, gaps, label=method, **style)
        by_iteration.set(xlabel="Iterations", ylabel="Nats below the best bound", yscale="log")
        by_iteration.locator_params("x", integer=True)
        by_iteration.invert_yaxis()
        by_time.set(xlabel="Seconds")
        for axes in (by_iteration, by_time):
            axes.set_xlim(left=0)
            axes.locator_params("x", nbins=6)
        figure.legend(loc="outside right center", frameon=False)
        figure.suptitle(f"The bound against iterations and time, α = {self.prior:g}")
        figure.savefig(path, dpi=130)
