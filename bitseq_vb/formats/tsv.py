"""Writing tab-separated tables. A human table has two million numbers, so a kernel formats them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Floats, Ints
from bitseq_vb.runtime.jit import kernel

_TAB, _NUMBERS_HERE, _POINT, _MINUS, _ZERO = b"\t\xff.-0"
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
    *firsts, before_numbers = texts.values()
    # The numbers' place is marked by the byte 0xFF, which UTF-8 never uses.
    marked = [f"{cell}\udcff" for cell in before_numbers]
    labels = list(map("\t".join, zip(*firsts, marked, *last_texts.values(), strict=True)))
    decimals = np.array([column.decimals for column in numbers.values()], np.int64)
    step = max(1, _NUMBERS_PER_WRITE // len(numbers))
    with path.open("wb") as file:
        file.write("\t".join([*texts, *numbers, *last_texts]).encode() + b"\n")
        for start in range(0, len(labels), step):
            rows = slice(start, start + step)
            joined = "\n".join([*labels[rows], ""]).encode(errors="surrogateescape")
            text = np.frombuffer(joined, np.uint8)
            values = np.column_stack([column.values[rows] for column in numbers.values()])
            scaled = np.rint(values * 10.0**decimals).astype(np.int64)
            lines = np.empty(len(text) + _WIDEST_NUMBER * values.size, np.uint8)
            file.write(lines[: _format(text, scaled, decimals, lines)].data)


@kernel
def _format(labels: Bytes, scaled: Ints, decimals: Ints, lines: Bytes) -> int:
    """Copy `labels` to `lines`, with a row of numbers in place of each mark. Returns the size."""
    size = row = 0
    for byte in labels:
        if byte == _NUMBERS_HERE and row < len(scaled):
            for column, places in enumerate(decimals):
                lines[size], lines[size + 1] = _TAB, _MINUS
                size += 1 + (scaled[row, column] < 0)
                value = rest = np.uint64(abs(scaled[row, column]))
                digits = 0
                while rest:
                    rest, digits = rest // np.uint64(10), digits + 1
                width = max(digits, places + 1) + (places > 0)
                for back in range(width):
                    if places and back == places:
                        lines[size + width - 1 - back] = _POINT
                    else:
                        lines[size + width - 1 - back] = _ZERO + np.int64(value % np.uint64(10))
                        value //= np.uint64(10)
                size += width
            row += 1
        else:
            lines[size] = byte
            size += 1
    return size
