"""The plots' colours and labels, and SVG for a page in which samples' marks can be pointed at."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

# Paul Tol's "muted" scheme, which colour-blind readers can tell apart.
_COLOURS = ("#332288", "#CC6677", "#117733", "#88CCEE", "#DDCC77", "#882255", "#44AA99", "#AA4499")
_CROWD_COLOUR, _UNKNOWN_COLOUR, FLAG_COLOUR = "#4477AA", "#999999", "#B3261E"
_STYLE: dict[Any, Any] = {
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "svg.fonttype": "none",  # The browser sets the text, in any script.
    "svg.hashsalt": "bitseq-vb",  # The same bytes each time.
    "text.parse_math": False,  # A $ in a sample's name is a $.
    "axes.formatter.use_mathtext": False,
}
_MARK = re.compile(r"sample-(\d+)-\d+")


class Pens:
    """How each sample is drawn: in its condition's colour, in its own, or as one of a crowd."""

    def __init__(self, names: Sequence[str], conditions: Sequence[str]) -> None:
        self.names, self._conditions = names, conditions
        self.crowded = len(names) > len(_COLOURS)
        known = list(dict.fromkeys(filter(None, conditions)))
        rainbow = matplotlib.colormaps["turbo"](np.linspace(0.03, 0.97, len(known)))
        colours = _COLOURS if len(known) <= len(_COLOURS) else map(to_hex, rainbow)
        self.legend = dict(zip(known, colours, strict=False))
        self._serial = count()

    def colour(self, sample: int) -> str:
        if self.legend:
            return self.legend.get(self._conditions[sample], _UNKNOWN_COLOUR)
        return _CROWD_COLOUR if self.crowded else _COLOURS[sample]

    def mark(self, sample: int) -> str:
        """An id that ties an artist to its sample."""
        return f"sample-{sample}-{next(self._serial)}"

    def __getitem__(self, sample: int) -> dict[str, Any]:
        alpha = max(0.2, 3 / len(self.names) ** 0.5) if self.crowded else 0.9
        style = {"color": self.colour(sample), "linewidth": 0.8 if self.crowded else 1.4}
        return style | {"alpha": alpha, "gid": self.mark(sample)}


def shortened(name: str, longest: int) -> str:
    """A label. It keeps the name's end, which is where replicates differ."""
    name, half = "".join(letter if letter.isprintable() else " " for letter in name), longest // 2
    return name if len(name) <= longest else f"{name[: half - 1]}…{name[-half:]}"


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|.* does not support")
        yield


def draw(plot: Callable[[Axes], object], pens: Pens, size: tuple[float, float] = (4.4, 2.9)) -> str:
    """The SVG element of a figure with one pair of axes."""
    text = io.StringIO()
    with styled():
        figure = Figure(figsize=size, layout="constrained")
        plot(figure.subplots())
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type")))
    return _for_page(ElementTree.fromstring(text.getvalue()), pens.names)


def _for_page(svg: ElementTree.Element, names: Sequence[str]) -> str:
    """Name the samples' marks, and drop what only a file of its own needs."""
    for element in list(svg.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        element[:] = [child for child in element if not child.tag.endswith(("metadata", "style"))]
        if element.tag == "path" and "d" in element.attrib:
            element.set("d", re.sub(r"(\.\d\d)\d+|\n", r"\1", element.attrib["d"]))
        if element.tag == "g" and (mark := _MARK.fullmatch(element.attrib.pop("id", ""))):
            element.set("data-sample", mark[1])
            ElementTree.SubElement(element, "title").text = names[int(mark[1])]
    del svg.attrib["width"], svg.attrib["height"]
    return ElementTree.tostring(svg, encoding="unicode")
