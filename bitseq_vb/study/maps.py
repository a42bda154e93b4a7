"""The report's two maps of a study: principal components, and the distances between samples."""

from collections.abc import Collection
from typing import cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from scipy.cluster import hierarchy

from bitseq_vb.arrays import Floats
from bitseq_vb.study.drawing import FLAG_COLOUR, Pens, draw, shortened
from bitseq_vb.study.similarity import Similarity

_SIZE = (6.2, 5.4)
_MOST_LABELS = 40
_LONGEST_LABEL = 24
_MOST_NUMBERED_CELLS = 10
# Where a label may go, in points from its sample, the best first.
_LABEL_PLACES = [(x, y) for y in (0, 11, -11, 22, -22, 33, -33, 44, -44) for x in (9, -9)]
_LEADER = {"arrowstyle": "-", "color": "#999", "linewidth": 0.5, "shrinkA": 0, "shrinkB": 4}


def principal_components(similarity: Similarity, pens: Pens, flagged: Collection[int]) -> str:
    scores, shares = similarity.principal_components()
    few = len(scores) <= _MOST_LABELS

    def plot(axes: Axes) -> None:
        for sample, point in enumerate(scores):
            axes.plot(
                *point,
                "o",
                markersize=8 if few else 5,
                color=pens.colour(sample),
                alpha=0.85,
                markeredgecolor=FLAG_COLOUR if sample in flagged else "white",
                markeredgewidth=1.5 if sample in flagged else 0.5,
                zorder=3 if sample in flagged else 2,
                gid=pens.mark(sample),
            )
        axes.set_xlabel(f"PC1: {shares[0]:.0%} of the variance")
        axes.set_ylabel(f"PC2: {shares[1]:.0%} of the variance")
        # One scale for both, so that a small second component looks small.
        reach = 0.62 * (np.ptp(scores, axis=0).max() or 1)
        x, y = (scores.min(axis=0) + scores.max(axis=0)) / 2
        axes.set(xlim=(x - reach, x + reach), ylim=(y - reach, y + reach), aspect="equal")
        named = [*flagged, *(sample for sample in range(len(scores)) if sample not in flagged)]
        _label(axes, scores, pens, named if few else list(flagged)[:_MOST_LABELS], flagged)

    return draw(plot, pens, _SIZE)


def _label(
    axes: Axes, points: Floats, pens: Pens, named: list[int], flagged: Collection[int]
) -> None:
    """Write each of these samples' names where it covers least of the points and other names."""
    cast(Figure, axes.figure).draw_without_rendering()
    half = 5 * axes.figure.dpi / 72
    centres = axes.transData.transform(points)
    taken = [Bbox([centre - half, centre + half]) for centre in centres]
    for sample in named:
        colour = FLAG_COLOUR if sample in flagged else "#1c2128"
        name = shortened(pens.names[sample], _LONGEST_LABEL)
        label = axes.annotate(name, points[sample], (0, 0), textcoords="offset points")
        label.set(color=colour, verticalalignment="center", in_layout=False, gid=pens.mark(sample))
        boxes = {}
        for x, y in _LABEL_PLACES:
            label.set(position=(x, y), horizontalalignment="left" if x > 0 else "right")
            boxes[x, y] = label.get_window_extent()
        faults = {
            place: (box.x0 < axes.bbox.x0 or box.x1 > axes.bbox.x1, box.count_overlaps(taken))
            for place, box in boxes.items()
        }
        x, y = min(faults, key=faults.__getitem__)
        label.set(position=(x, y), horizontalalignment="left" if x > 0 else "right")
        taken.append(boxes[x, y])
        if y:
            axes.annotate(
                "", points[sample], (x, y), textcoords="offset points", arrowprops=_LEADER
            )


def distance_map(distances: Floats, pens: Pens, flagged: Collection[int]) -> str:
    """A heat map with alike samples side by side, and their colours along two edges."""
    size = len(distances)
    between = distances[np.triu_indices(size, 1)]
    order = hierarchy.leaves_list(hierarchy.linkage(between, "average")).tolist()
    ordered = distances[np.ix_(order, order)]
    # One failed sample must not leave all the others in one shade.
    sound = [sample for sample in range(size) if sample not in flagged]
    widest_sound = distances[np.ix_(sound, sound)].max(initial=0)
    top = min(between.max(), 1.25 * widest_sound) or between.max() or 1

    def plot(axes: Axes) -> None:
        image = axes.imshow(ordered, cmap="Blues_r", vmin=0, vmax=top, interpolation="none")
        beyond = "max" if between.max() > top else "neither"
        axes.figure.colorbar(image, shrink=0.6, label="Typical log2 ratio", extend=beyond)
        colours = np.array([[to_rgb(pens.colour(sample)) for sample in order]])
        end, near, far = size - 0.5, -0.5 - 0.01 * size, -0.5 - 0.045 * size
        axes.imshow(colours, extent=(-0.5, end, near, far), interpolation="none")
        axes.imshow(colours.swapaxes(0, 1), extent=(far, near, end, -0.5), interpolation="none")
        axes.set(xlim=(far, end), ylim=(end, far))
        axes.spines[:].set_visible(False)
        _name_rows(axes, order, pens, flagged)
        for row, sample in enumerate(order):
            # Unseen until it is chosen, this names the row under the pointer.
            axes.axhspan(row - 0.5, row + 0.5, color="white", alpha=0, gid=pens.mark(sample))
        if size <= _MOST_NUMBERED_CELLS:
            for (row, column), value in np.ndenumerate(ordered):
                colour = "white" if value < top / 2 else "black"
                axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour)

    return draw(plot, pens, _SIZE)


def _name_rows(axes: Axes, order: list[int], pens: Pens, flagged: Collection[int]) -> None:
    """Name every row or, in a large study, the flagged ones that there is room for."""
    few = len(order) <= _MOST_LABELS
    rows: list[int] = []
    for row, sample in enumerate(order):
        if few or (sample in flagged and (not rows or row - rows[-1] >= len(order) / _MOST_LABELS)):
            rows.append(row)
    names = [shortened(pens.names[order[row]], _LONGEST_LABEL) for row in rows]
    size = 9 if len(order) <= _MOST_LABELS / 2 else 6.5
    axes.set_xticks(rows if few else [], names if few else [], rotation=90, fontsize=size)
    axes.set_yticks(rows, names, fontsize=size)
    for row, label in zip(rows, axes.get_yticklabels(), strict=True):
        if order[row] in flagged:
            label.set_color(FLAG_COLOUR)
