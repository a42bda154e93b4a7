"""Reading text tables as people, R and spreadsheets save them."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bitseq_vb.errors import InputError
from bitseq_vb.formats.files import open_bytes

# Names and numbers can hold the later ones. R's write.table uses the space.
SEPARATORS = "\t;, "
_OPENING_LINES = 200
_QUOTED = re.compile(r'"[^"]*"')


class Text(NamedTuple):
    opening: list[str]
    """Any comments and the first lines after them, by which to judge the layout."""
    lines: Iterator[str]
    """All the lines, from the first."""


class Row(NamedTuple):
    line: int
    cells: list[str]


@contextmanager
def open_text(path: Path) -> Iterator[Text]:
    """Open UTF-8 text, gzipped or not."""
    with open_bytes(path) as file, as_text(file, path) as text:
        yield text


@contextmanager
def as_text(file: BinaryIO, path: Path) -> Iterator[Text]:
    with io.TextIOWrapper(file, "utf-8-sig", errors="replace") as lines:
        opening = []
        for line in lines:
            opening.append(line)
            if not line.startswith("#"):
                break
        opening += islice(lines, _OPENING_LINES)
        if any("\0" in line for line in opening):
            raise InputError(path, "this is not UTF-8 text", "Save it as 'CSV UTF-8'")
        try:
            yield Text(opening, chain(opening, lines))
        except csv.Error as error:
            raise InputError(path, str(error), "Look for an unclosed quotation mark") from error


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments, without their trailing empty cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        while cells and not cells[-1].strip():
            cells.pop()
        if cells and not (cells[0].startswith("#") and len(cells) == 1):
            yield Row(reader.line_num, cells)


def require_one_line(path: Path, row: Row) -> None:
    """A stray quotation mark would silently take in all the rows up to the next one."""
    if breaks := "".join(row.cells).removesuffix("\n").count("\n"):
        cause = f"a quotation mark on line {row.line - breaks} is not closed on its line"
        raise InputError(path, cause, "Close it or remove it")


def number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def steadiest_separator(lines: list[str]) -> str:
    """The separator that the most lines hold the same number of times."""
    bare = [_QUOTED.sub("_", line).strip(" \n") for line in lines if not line.startswith("#")]
    # A title may be longer than a small table, so only the later lines vote.
    bare = [re.sub(" +", " ", line) for line in bare if line.strip(SEPARATORS)]
    bare = bare[len(bare) // 2 :]

    def merit(separator: str) -> tuple[int, bool, bool, int]:
        """In a tie the tab wins and the space loses; otherwise, more columns are better."""
        counts = Counter(line.count(separator) for line in bare if separator in line)
        times, votes = counts.most_common(1)[0] if counts else (0, 0)
        return votes, separator == "\t", separator != " ", times

    return max(SEPARATORS, key=merit)
