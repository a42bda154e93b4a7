"""Writing tab-separated tables. A human table has two million numbers, so a kernel formats them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Floats, Ints, edges_of
from bitseq_vb.runtime.jit import inlined, kernel

_TAB, _NEWLINE, _POINT, _MINUS, _ZERO = b"\t\n.-0"
_WIDEST_NUMBER = 24
_NUMBERS_PER_WRITE = 1 << 18
_NOT_PLAIN = re.compile(r'^[=+\-@]|["\t\r\n]')


class Column(NamedTuple):
    values: Floats | Ints
    """Finite, and below 1e18 once multiplied by 10 ** decimals."""
    decimals: int = 0


def as_text(cells: Sequence[str]) -> Sequence[str]:
    """Names from users' files, written so that a spreadsheet shows them and does not run them."""
    joined = "\0" + "\0".join(cells)
    if not any(mark in joined for mark in ("\0=", "\0+", "\0-", "\0@", '"', "\t", "\r", "\n")):
        return cells
    return [_escape(cell) if _NOT_PLAIN.search(cell) else cell for cell in cells]


def _escape(cell: str) -> str:
    cell = " ".join(cell.split())
    cell = f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell
    return '"' + cell.replace('"', '""') + '"' if '"' in cell else cell


def write_tsv(
    path: Path,
    texts: Mapping[str, Sequence[str]],
    numbers: Mapping[str, Column],
    last_texts: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """Write text columns, numeric ones and any further text columns, under their keys."""
    last_texts = last_texts or {}
    columns = [*texts.values(), *last_texts.values()]
    decimals = np.array([column.decimals for column in numbers.values()], np.int64)
    step = max(1, _NUMBERS_PER_WRITE // len(numbers))
    with path.open("wb") as file:
        file.write("\t".join([*texts, *numbers, *last_texts]).encode() + b"\n")
        for start in range(0, len(columns[0]), step):
            rows = slice(start, start + step)
            values = np.column_stack([column.values[rows] for column in numbers.values()])
            cells = [_joined(column[rows], len(values)) for column in columns]
            text = np.frombuffer(b"".join(cells), np.uint8)
            cursors = edges_of(np.array(list(map(len, cells))))[:-1]
            scaled = np.rint(values * 10.0**decimals).astype(np.int64)
            lines = np.empty(len(text) + _WIDEST_NUMBER * values.size, np.uint8)
            file.write(lines[: _format(text, cursors, len(texts), scaled, decimals, lines)].data)


def _joined(cells: Sequence[str], rows: int) -> bytes:
    text = "\n".join([*cells, ""]).encode(errors="surrogateescape")
    if text.count(_NEWLINE) != rows:
        raise ValueError("a column must have one line of text for each row")
    return text


@kernel
def _format(
    text: Bytes, cursors: Ints, leading: int, scaled: Ints, decimals: Ints, lines: Bytes
) -> int:
    """Fill `lines`, and return their size. The numbers follow the `leading` columns of text."""
    size = 0
    for row in range(len(scaled)):
        for column, at in enumerate(cursors):
            while text[at] != _NEWLINE:
                lines[size], size, at = text[at], size + 1, at + 1
            cursors[column] = at + 1
            for number in range(len(decimals) * (column + 1 == leading)):
                lines[size] = _TAB
                size = _write_number(scaled[row, number], decimals[number], lines, size + 1)
            lines[size], size = _TAB, size + 1
        lines[size - 1] = _NEWLINE
    return size


@inlined
def _write_number(scaled: int, places: int, lines: Bytes, at: int) -> int:
    """Returns where it stops."""
    lines[at] = _MINUS
    value = rest = np.uint64(abs(scaled))
    digits = 0
    while rest:
        rest, digits = rest // np.uint64(10), digits + 1
    width = max(digits, places + 1) + (places > 0)
    stop = at + (scaled < 0) + width
    for back in range(width):
        if places and back == places:
            lines[stop - 1 - back] = _POINT
        else:
            lines[stop - 1 - back] = _ZERO + np.int64(value % np.uint64(10))
            value //= np.uint64(10)
    return stop
