"""Opening text whose first lines show its layout."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from bitseq_vb.errors import InputError
from bitseq_vb.formats.files import open_bytes

_OPENING_LINES = 200


class Text(NamedTuple):
    opening: list[str]
    """Any comments and the first lines after them, by which to judge the layout."""
    lines: Iterator[str]
    """All the lines, from the first."""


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
