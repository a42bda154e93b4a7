"""The one reader of tables as people, R and spreadsheets save them.

The csv module splits the cells and NumPy converts the numbers. What is left to us is to choose the
separator, and to pass over whatever is above the header.
"""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.errors import InputError
from bitseq_vb.formats.text import Text

SEPARATORS = "\t;, "
"""Names and numbers can hold the later ones. R's write.table uses the space."""
MISSING = frozenset(("", "na", "nan", "n/a", "#n/a", "null", "none", "-"))
"""Empty cells, in lower case."""
_COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

IsHeader = Callable[[list[str], list[str], int], bool]
"""Judges a row, given the row below it and the table's usual number of cells."""


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Without surrounding spaces, or the empty cells at the row's end."""


class Table(NamedTuple):
    separator: str
    width: int
    """The usual number of cells in a row."""
    header: Row | None
    opening: list[Row]
    """The first of `rows`, by which to judge the columns."""
    rows: Iterator[Row]
    """All below the header, or all if there is none, but for empty rows and comments."""


def read_table(
    path: Path, text: Text, is_header: IsHeader | None = None, separators: str = ""
) -> Table:
    """Split by the first of `separators` that gives a header; by default, by the steadiest."""
    header = None
    for separator in separators or steadiest_separator(text.opening):
        opening = list(_split(text.opening, separator))
        # Judged by the last rows, as a title may be longer than a small table.
        last = opening[-3 if len(opening) < 20 else len(opening) // 2 :]
        width = max(Counter(len(row.cells) for row in last).items(), key=_by_votes, default=[0])[0]
        pairs = pairwise([*opening, Row(0, [])]) if is_header else ()
        headers = (a for a, b in pairs if is_header and is_header(a.cells, b.cells, width))
        if header := next(headers, None):
            break
    above = header.line if header else 0
    rows = (_on_one_line(path, row) for row in _split(text.lines, separator) if row.line > above)
    return Table(separator, width, header, [row for row in opening if row.line > above], rows)


def steadiest_separator(lines: list[str]) -> str:
    return steadiest_separators(lines)[0]


def steadiest_separators(lines: list[str]) -> str:
    """Those that the most lines hold the same number of times, the likeliest first."""
    bare = [re.sub(r'"[^"]*"', "_", line).strip(" \n") for line in lines if line[:1] != "#"]
    bare = [re.sub(" +", " ", line) for line in bare if line.strip(SEPARATORS)]
    bare = bare[len(bare) // 2 :]

    def merit(separator: str) -> tuple[int, bool, bool, int]:
        """In a tie the tab wins and the space loses; otherwise, more columns are better."""
        counts = Counter(line.count(separator) for line in bare if separator in line)
        times, votes = counts.most_common(1)[0] if counts else (0, 0)
        return votes, separator == "\t", separator != " ", times

    best, *others = sorted(SEPARATORS, key=merit, reverse=True)
    if best == "\t":
        return best
    return best + "".join(other for other in others if merit(other)[0] == merit(best)[0])


def under_titles(path: Path, row: Row, titles: Sequence[str]) -> list[str]:
    """A cell for each title."""
    if len(row.cells) > len(titles):
        cause = f"line {row.line} has {len(row.cells)} cells, more cells than the header"
        raise InputError(path, cause, "Name every column, and quote a cell with a separator")
    return row.cells + [""] * (len(titles) - len(row.cells))


def plain_title(title: str) -> str:
    """In lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", title.lower())


def to_numbers(cells: Sequence[str]) -> Floats:
    """With a point or a comma as the decimal mark. NaN for a cell that is no number."""
    if "," in "".join(cells):
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array(cells, np.float64)
    except ValueError:
        return np.array([to_numbers([cell])[0] for cell in cells] if cells[1:] else [math.nan])


def could_be_thousands(cell: str) -> bool:
    """Whether the mark in a number such as 1,234 is in doubt."""
    return bool(_COULD_BE_THOUSANDS.fullmatch(cell))


def _by_votes(seen: tuple[int, int]) -> tuple[int, int]:
    return seen[1], seen[0]


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    lines = map(str.expandtabs, lines) if separator == " " else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = list(map(str.strip, cells))
        while cells and not cells[-1]:
            cells.pop()
        if cells and not (cells[0].startswith("#") and len(cells) == 1):
            yield Row(reader.line_num, cells)


def _on_one_line(path: Path, row: Row) -> Row:
    """A stray quotation mark would silently take in all the rows up to the next one."""
    if breaks := "".join(row.cells).count("\n"):
        cause = f"a quotation mark on line {row.line - breaks} is not closed on its line"
        raise InputError(path, cause, "Close it or remove it")
    return row
