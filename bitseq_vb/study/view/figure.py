"""The picture: a row for each isoform, a column for each sample, and the counts at the right.

Sizes are in inches, and rows are measured downwards from the top of the first.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from bitseq_vb.arrays import Floats
from bitseq_vb.study.drawing import Pens, shortened
from bitseq_vb.study.view.axis import Axis
from bitseq_vb.study.view.tracks import OTHER_GENES, Tracks
from bitseq_vb.targets.genome.intervals import APART

MOST_COLUMNS = 6
"""More samples than this have their coverage added up, in one column."""
_LEAST_SHOWN = 0.5
_INK, _GREY, _PALE, _BAND = "#1F2933", "#66707A", "#B4BCC4", "#F4F6F8"
_KIND_COLOURS = {
    "unspliced": "#E3A857",
    "intergenic": "#A67C52",
    "novel": "#D1495B",
}
_BELOW = {"Background": _KIND_COLOURS, "Other genes": {OTHER_GENES: _PALE}}
"""The rows that follow the isoforms, and what is stacked in each."""
_TOP, _BOTTOM, _MARGIN, _NUMBERS, _COUNTS = 1.15, 0.85, 0.2, 0.92, 1.9
_SILENT_ROW, _EXON = 0.17, 0.07
_LONGEST_ISOFORM, _LONGEST_SAMPLE = 40, 28


class Isoform(NamedTuple):
    name: str
    length: int


class _Row(NamedTuple):
    isoform: int | None
    """None for one of the rows below them."""
    title: str
    top: float
    bottom: float
    peak: float
    """The top of its scale, which all samples share; or 0 if it has no coverage to show."""

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


@dataclass(frozen=True)
class GenePicture:
    symbol: str
    gene: str
    isoforms: list[Isoform]
    axis: Axis
    samples: list[Tracks]

    def draw(self) -> Figure:
        pens = Pens([shortened(sample.name, _LONGEST_SAMPLE) for sample in self.samples], [])
        is_pooled = len(self.samples) > MOST_COLUMNS
        columns = [_pooled(self.samples)] if is_pooled else self.samples
        names = [_isoform_label(isoform.name) for isoform in self.isoforms]
        rows = self._rows(columns, names)
        left = _MARGIN + max(1.45, 0.082 * max(map(len, names)) + 0.15)
        step = max(8.0 / len(columns) ** 0.6, 3.0)
        width, depth = left + step * len(columns) + _COUNTS + 2 * _MARGIN, rows[-1].bottom
        height = _TOP + depth + _BOTTOM
        figure = Figure(figsize=(width, height))

        def add_axes(start: float, size: float) -> Axes:
            axes = figure.add_axes((start / width, _BOTTOM / height, size / width, depth / height))
            axes.set(xlim=(0, 1), ylim=(depth, 0), yticks=[], facecolor="none")
            axes.spines[["left", "top", "right"]].set_visible(False)
            axes.spines["bottom"].set_color(_PALE)
            axes.tick_params(color=_PALE, labelcolor=_GREY, labelsize=7.5)
            return axes

        page = add_axes(_MARGIN, width - 2 * _MARGIN)
        page.set(xlim=(_MARGIN, width - _MARGIN))
        page.set_axis_off()
        self._label(page, rows)
        for number, column in enumerate(columns):
            axes = add_axes(left + number * step, step - _NUMBERS)
            colour = _GREY if is_pooled else pens.colour(number)
            self._draw_column(axes, column, rows, colour)
            self._mark_positions(axes, step - _NUMBERS)
            _write_counts(axes, column, rows, colour)
        self._draw_counts(add_axes(width - _COUNTS - 1.5 * _MARGIN, _COUNTS), rows, pens)
        _add_legend(figure, columns, pens, is_pooled)
        return figure

    def _rows(self, columns: list[Tracks], names: list[str]) -> list[_Row]:
        """The most abundant isoform first."""
        counts = np.array([column.counts for column in columns])
        is_shown = counts.max(axis=0) >= _LEAST_SHOWN
        height = float(np.clip(4.6 / max(is_shown.sum(), 1), 0.33, 0.85))
        height = max(height, min(0.055 * len(self.samples), 0.5))
        rows, top = [], 0.0
        for isoform in np.argsort(-counts.sum(axis=0), kind="stable").tolist():
            depths = [np.fmax(c.assigned[isoform], c.expected[isoform]) for c in columns]
            peak = _round_up(np.max(depths)) * is_shown[isoform]
            bottom = top + (height if peak else _SILENT_ROW)
            rows.append(_Row(isoform, names[isoform], top, top := bottom, peak))
        for title, kinds in _BELOW.items():
            peak = max(np.max(sum(c.background.get(kind, 0) for kind in kinds)) for c in columns)
            if peak >= _LEAST_SHOWN:
                rows.append(_Row(None, title, top, top := top + max(height, 0.45), _round_up(peak)))
        return rows

    def _label(self, page: Axes, rows: list[_Row]) -> None:
        facts = [self.gene] * (bool(self.symbol) and self.symbol != self.gene)
        if self.axis.contigs:
            facts += [
                f"{self.axis.contigs[contig]}:{start + 1:,}–{stop:,}"
                for contig, start, stop in self.axis.regions[:3]
            ]
            facts += {1: ["+ strand"], -1: ["− strand"], 0: []}[self.axis.strand]
        facts.append(f"{len(self.isoforms)} isoform{'s' * (len(self.isoforms) > 1)}")
        facts += ["introns shortened"] * self.axis.is_shrunk
        title = self.symbol or self.gene
        page.text(_MARGIN, 0.36 - _TOP, title, size=16, weight="bold", color=_INK)
        page.text(_MARGIN, 0.57 - _TOP, "  ·  ".join(facts), size=9, color=_GREY)
        for number, row in enumerate(rows):
            if number % 2 == 0:
                page.axhspan(row.top, row.bottom, color=_BAND, linewidth=0)
            name, scale = row.title, f"depth 0–{row.peak:,g}"
            if row.isoform is not None:
                scale = f"{self.isoforms[row.isoform].length:,} nt · {scale}"
            if row.peak:
                page.text(_MARGIN + 0.06, row.middle - 0.01, name, size=9, color=_INK)
                page.text(_MARGIN + 0.06, row.middle + 0.115, scale, size=6.5, color=_GREY)
            else:
                page.text(_MARGIN + 0.06, row.middle, name, size=7.5, color=_GREY, va="center")

    def _draw_column(self, axes: Axes, column: Tracks, rows: list[_Row], colour: str) -> None:
        places = self.axis.place(self.axis.points + 0.5)
        for row in rows:
            floor = row.bottom - 0.03 - (row.isoform is not None) * (_EXON + 0.015)
            scale = (floor - row.top - 0.03) / (row.peak or 1)
            if row.isoform is None:
                kinds = _BELOW[row.title]
                depths = [column.background.get(kind, 0 * places) for kind in kinds]
                levels = floor - scale * np.cumsum([0 * places, *depths], axis=0)
                for fill, below, above in zip(kinds.values(), levels, levels[1:], strict=False):
                    axes.fill_between(places, below, above, color=fill, linewidth=0)
                continue
            middle = floor + 0.015 + _EXON / 2 if row.peak else row.middle
            self._draw_exons(axes, row.isoform, middle, "#52606D" if row.peak else _PALE)
            if row.peak and column.counts[row.isoform] >= _LEAST_SHOWN:
                assigned, expected = column.assigned[row.isoform], column.expected[row.isoform]
                style: dict[str, Any] = {"color": colour, "alpha": 0.5, "linewidth": 0}
                axes.fill_between(places, floor, floor - scale * assigned, assigned > 0, **style)
                axes.plot(places, floor - scale * expected, color=_INK, linewidth=0.7)

    def _draw_exons(self, axes: Axes, isoform: int, middle: float, colour: str) -> None:
        exons = self.axis.exons[isoform]
        starts, stops = self.axis.place(exons["start"]), self.axis.place(exons["stop"])
        axes.plot([starts.min(), stops.max()], [middle] * 2, color=colour, linewidth=0.5)
        height = _EXON if self.axis.contigs else _EXON / 3
        boxes = list(zip(starts, stops - starts, strict=True))
        axes.broken_barh(boxes, (middle - height / 2, height), color=colour, linewidth=0.2)
        if strand := exons["strand"][-1]:  # An arrowhead at the 3' end.
            tip: dict[str, Any] = {"markersize": 7, "markeredgewidth": 0, "clip_on": False}
            end = stops[-1] if strand > 0 else starts[-1]
            axes.plot(
                end,
                middle,
                marker=[(0, -1), (1.1 * strand, 0), (0, 1), (0, -1)],
                color=colour,
                **tip,
            )

    def _mark_positions(self, axes: Axes, width: float) -> None:
        axis = self.axis
        if not axis.contigs:
            ticks = MaxNLocator(int(1.5 * width), integer=True).tick_values(0, axis.knots[-2])
            ticks = ticks[ticks <= axis.knots[-2]]
            axes.set_xticks(axis.place(ticks), [f"{tick:,.0f}" for tick in ticks])
            axes.set_xlabel("Bases from the 5′ end", size=7.5, color=_GREY)
            return
        # The scale is uneven, so only the gene's two ends are marked.
        ends = {1: ("5′ ", " 3′"), -1: ("3′ ", " 5′"), 0: ("", "")}[axis.strand]
        start, stop = axis.knots[1], axis.knots[-2]
        labels = [f"{ends[0]} {start % APART + 1:,}", f"{stop % APART:,} {ends[1]}"]
        axes.set_xticks(axis.place(np.array([start, stop])), labels)
        for label, side in zip(axes.get_xticklabels(), ("left", "right"), strict=True):
            label.set(horizontalalignment=side)

    def _draw_counts(self, axes: Axes, rows: list[_Row], pens: Pens) -> None:
        """On a scale of square roots, which shows minor isoforms and still has a zero."""
        rows = [row for row in rows if row.isoform is not None]
        order, count = np.array([row.isoform for row in rows]), len(self.samples)
        middles = np.array([row.middle for row in rows])
        spacing = np.minimum(0.11, [0.8 * (row.bottom - row.top) / count for row in rows])
        for number, sample in enumerate(self.samples):
            levels, colour = middles + spacing * (number - (count - 1) / 2), pens.colour(number)
            low, counts, high = (
                np.sqrt(v[order]) for v in (sample.low, sample.counts, sample.high)
            )
            sizes = np.clip(62 * spacing, 1.5, 5) * [1 if row.peak else 0.7 for row in rows]
            axes.hlines(levels, low, high, colour, linewidth=sizes / 3.5)
            axes.scatter(counts, levels, sizes**2, colour, linewidths=0)
        most = max(10, *(sample.high.max() for sample in self.samples))
        ticks = sorted({0, *(_round_down(most * share) for share in (0.07, 0.35, 1))} - {0.5})
        axes.set_xticks(np.sqrt(ticks), [_compact(tick) for tick in ticks])
        axes.set_xlim(-0.04 * most**0.5, 1.05 * most**0.5)
        axes.grid(axis="x", color="#DDE2E7", linewidth=0.5)
        axes.set_axisbelow(True)
        axes.set_xlabel("Fragments (square-root scale)", size=7.5, color=_GREY)
        _head(axes, "Counts", "with 95% intervals", _INK)


def _write_counts(axes: Axes, column: Tracks, rows: list[_Row], colour: str) -> None:
    total, interval = f"{_number(column.counts.sum())} fragments", _interval(*column.gene_interval)
    name = shortened(column.name, _LONGEST_SAMPLE)
    _head(axes, name, f"{total} ({interval})" if interval else total, colour)

    def write(text: str, level: float, **style: Any) -> None:
        axes.annotate(text, (1, level), (4, 0), textcoords="offset points", **style)

    for row in rows:
        if row.isoform is None:
            continue
        count = _number(column.counts[row.isoform])
        interval = _interval(column.low[row.isoform], column.high[row.isoform])
        if row.peak:
            write(count, row.middle - 0.01, size=9, color=_INK, weight="bold")
            write(interval, row.middle + 0.115, size=6.5, color=_GREY)
        else:
            write(
                f"{count}  ({interval})" if interval else count,
                row.middle,
                size=6.5,
                color=_GREY,
                va="center",
            )


def _head(axes: Axes, title: str, below: str, colour: str) -> None:
    place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
    axes.annotate(title, (0, 1), (0, 17), size=10.5, weight="bold", color=colour, **place)
    axes.annotate(below, (0, 1), (0, 5), size=8, color=_GREY, **place)


def _add_legend(figure: Figure, columns: list[Tracks], pens: Pens, is_pooled: bool) -> None:
    colour = pens.colour(0) if len(pens.names) == 1 else _GREY
    handles = [
        Patch(color=colour, alpha=0.5, linewidth=0, label="Assigned coverage"),
        Line2D([], [], color=_INK, linewidth=0.9, label="Expected by the model"),
    ]
    for kind, fill in _KIND_COLOURS.items():
        if any(np.max(column.background.get(kind, 0)) >= _LEAST_SHOWN for column in columns):
            handles.append(Patch(color=fill, linewidth=0, label=kind.capitalize()))
    for number, name in enumerate(pens.names if is_pooled and not pens.crowded else []):
        handles.append(Line2D([], [], color=pens.colour(number), marker="o", label=name))
    style: dict[str, Any] = {"frameon": False, "fontsize": 8.5, "labelcolor": _INK}
    figure.legend(handles=handles, loc="lower center", ncols=min(len(handles), 5), **style)


def _pooled(samples: list[Tracks]) -> Tracks:
    def total(field: str) -> Floats:
        return np.sum([getattr(sample, field) for sample in samples], axis=0)

    kinds = dict.fromkeys(kind for sample in samples for kind in sample.background)
    background = {
        kind: np.sum([s.background[kind] for s in samples if kind in s.background], axis=0)
        for kind in kinds
    }
    name, counts = f"All {len(samples)} samples", total("counts")
    depths = total("assigned"), total("expected")
    return Tracks(name, counts, counts, counts, (0, 0), *depths, background)


def _isoform_label(name: str) -> str:
    """GENCODE's names go on after a `|`."""
    return shortened(name.partition("|")[0] if name.startswith("ENS") else name, _LONGEST_ISOFORM)


def _number(count: float) -> str:
    return f"{count:.1f}".removesuffix(".0") if count < 10 else f"{count:,.0f}"


def _interval(low: float, high: float) -> str:
    """Empty if it leaves no doubt."""
    return f"{low:,.0f}–{high:,.0f}" if round(low) < round(high) else ""


def _compact(count: float) -> str:
    return f"{count / 1000:,g}k" if count >= 10_000 else f"{count:,g}"


def _round_up(value: float) -> float:
    """To two figures, or to a whole number."""
    unit = 10 ** max(np.floor(np.log10(max(value, 1))) - 1, 0)
    return float(max(np.ceil(value / unit - 1e-6), 1) * unit)


def _round_down(value: float) -> float:
    """To 1, 2 or 5 times a power of ten."""
    unit = 10 ** np.floor(np.log10(value))
    return float(max(step for step in (1, 2, 5) if step * unit <= value * 1.0001) * unit)
