"""The report's plots of libraries and fits, with a curve or a point for each sample."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter

from bitseq_vb.arrays import Floats
from bitseq_vb.study.drawing import Pens, draw

Meta = dict[str, Any]
Curve = tuple[Any, Any]

_SMALLEST_GAP = 1e-4
_WIDEST_WEIGHT = 140
"""A spike beyond this runs off its plot, so that the rest of the curve can be read."""
_PLAIN = FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 10 else f"{value:.3g}")


def strandedness(metas: Sequence[Meta], pens: Pens) -> str | None:
    def plot(axes: Axes) -> None:
        for share, label in ((0, "antisense"), (0.5, "unstranded"), (1, "sense")):
            axes.axvline(share, ymax=0.9, color="#ddd", linewidth=0.8, zorder=0)
            axes.text(share, 104, label, ha="center", color="#555")
        for sample, meta in enumerate(metas):
            if meta["library"]:
                point = meta["library"]["sense_share"], meta["percent_mapped"]
                axes.plot(*point, "o", markersize=5, **pens[sample])
        axes.set(xlim=(-0.12, 1.12), ylim=(0, 112), xlabel="Fragments on the sense strand")
        axes.set(ylabel="Fragments assigned", xticks=np.linspace(0, 1, 5))
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.yaxis.set_major_formatter(PercentFormatter())

    return draw(plot, pens) if any(meta["library"] for meta in metas) else None


def fragment_lengths(metas: Sequence[Meta], pens: Pens) -> str | None:
    def curve(meta: Meta) -> Curve | None:
        if not meta["fragment_lengths"]:
            return None
        shares = np.array(meta["fragment_lengths"])
        # A long thin tail would squeeze the rest against the axis.
        shares = shares[: np.searchsorted(np.cumsum(shares), 0.995) + 1]
        starts = np.arange(0, len(shares), 5)
        return starts + 2, 100 * np.add.reduceat(shares, starts) / 5

    def finish(axes: Axes) -> None:
        axes.set(xlabel="Length in bases", ylabel="% of fragments per base")
        axes.set(xlim=(0, None), ylim=(0, None))

    return _curves(list(map(curve, metas)), pens, finish)


def convergence(metas: Sequence[Meta], pens: Pens) -> str | None:
    def curve(meta: Meta) -> Curve:
        sweeps, bounds = np.array(meta["bound_by_sweep"]).reshape(-1, 2).T
        return sweeps, np.maximum(meta["bound"] - bounds, _SMALLEST_GAP)

    def finish(axes: Axes) -> None:
        axes.set(xlabel="Sweep", ylabel="Nats below the final bound", yscale="log")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(_PLAIN)
        axes.yaxis.set_minor_formatter(NullFormatter())

    return _curves(list(map(curve, metas)), pens, finish)


def bias_curves(metas: Sequence[Meta], pens: Pens) -> dict[str, str]:
    """The weights that were learned, by title. Empty if no sample had bias corrected."""
    biases = [meta["library"].get("bias") for meta in metas]

    def panel(label: str, curve: Callable[[Meta], Curve | None], **settings: Any) -> str | None:
        def finish(axes: Axes) -> None:
            axes.axhline(1, color="#bbb", linewidth=0.8, zorder=0)
            axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
            axes.set(xlabel=label, ylabel="Weight", **settings)
            axes.set_yscale("log", base=2)
            low, high = axes.get_ylim()
            axes.set_ylim(
                np.clip(low, 1 / _WIDEST_WEIGHT, 0.45), np.clip(high, 2.2, _WIDEST_WEIGHT)
            )
            axes.xaxis.set_major_formatter(_PLAIN)
            axes.yaxis.set_major_formatter(_PLAIN)

        return _curves([curve(bias) if bias else None for bias in biases], pens, finish)

    def from_end(key: str) -> Callable[[Meta], Curve]:
        def curve(bias: Meta) -> Curve:
            shown = np.searchsorted(bias["distances"], 3000) + 1
            return bias["distances"][:shown], _weights(bias[key][:shown])

        return curve

    def along(bias: Meta) -> Curve | None:
        if "along_transcript" not in bias:  # Only older folders have it.
            return None
        weights = np.exp(np.log(_weights(bias["along_transcript"])).mean(axis=0))
        return 100 * (np.arange(len(weights)) + 0.5) / len(weights), weights

    def gc(bias: Meta) -> Curve:
        return 100 * np.array(bias["gc_fractions"]), _weights(bias["gc"])

    def bases(key: str) -> Callable[[Meta], Curve]:
        return lambda bias: (bias["base_offsets"], np.max(bias[key], 1) / np.min(bias[key], 1))

    offset = "Offset into the fragment"
    # Most of an end's effect is within its first few dozen bases.
    near_end = {"xscale": "symlog", "xlim": (0, 3000)}
    panels = {
        "Distance from the 5′ end": panel("Bases", from_end("from_5_end"), **near_end),
        "Distance from the 3′ end": panel("Bases", from_end("from_3_end"), **near_end),
        "Position along the transcript": panel("% of the way from 5′ to 3′", along, xlim=(0, 100)),
        "GC content": panel("% G or C in the fragment", gc, xlim=(0, 100)),
        "Base preference at the left end": panel(offset, bases("left_end_acgt")),
        "Base preference at the right end": panel(offset, bases("right_end_acgt")),
    }
    return {title: svg for title, svg in panels.items() if svg}


def _curves(
    curves: Sequence[Curve | None], pens: Pens, finish: Callable[[Axes], None]
) -> str | None:
    def plot(axes: Axes) -> None:
        for sample, curve in enumerate(curves):
            if curve:
                axes.plot(*curve, marker="o" if len(curve[0]) == 1 else "", **pens[sample])
        finish(axes)

    return draw(plot, pens) if any(curves) else None


def _weights(values: Any) -> Floats:
    """Saved with three decimals, so a small one may have become 0."""
    return np.maximum(values, 1e-3)
