"""Reading a matrix as `merge`, R, featureCounts or a spreadsheet saves it."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.errors import InputError
from bitseq_vb.formats.delimited import Row, number_or_nan, open_text, require_one_line, split
from bitseq_vb.study.exploration.layout import MISSING, Layout, find_layout
from bitseq_vb.study.exploration.matrix import Matrix

LARGEST_VALUE = 1e15
# The tallies of HTSeq, STAR and spreadsheets.
_TALLY = re.compile(
    r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|(grand )?totals?:?|sum", re.IGNORECASE
)
_COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


def read_matrix(path: str | Path) -> Matrix:
    """Read a table with a header of sample names, and a name at the start of each row."""
    path = Path(path)
    with open_text(path) as text:
        layout = find_layout(path, text.opening)
        return _read_body(path, layout, split(text.lines, layout.separator))


def _read_body(path: Path, layout: Layout, rows: Iterable[Row]) -> Matrix:
    titles, numbers = layout.header.cells, _Numbers(path, layout)
    genes, values, tallies = [], [], []
    for row in rows:
        if row.line <= layout.header.line:
            continue
        require_one_line(path, row)
        if len(row.cells) > len(titles):
            cause = f"line {row.line} has {len(row.cells)} cells, but the header has {len(titles)}"
            raise InputError(path, cause, "Name every column, and quote names with separators")
        row.cells.extend([""] * (len(titles) - len(row.cells)))
        name = row.cells[layout.names].strip()
        if not name:
            raise InputError(path, f"line {row.line} has no row name", "Name it or remove it")
        if _TALLY.fullmatch(name):
            tallies.append(name)
        else:
            genes.append(name)
            values.append(numbers.of(row))
    numbers.require_no_doubt()
    left_out = {"columns that are not samples": [titles[i] for i in layout.ignored]}
    left_out["rows that are not genes"] = tallies
    return Matrix(
        source=str(path),
        genes=genes,
        samples=[titles[i] for i in layout.samples],
        values=np.array(values).reshape(len(genes), len(layout.samples)),
        warnings=[
            f"Left out {kind}: {', '.join(map(repr, names))}."
            for kind, names in left_out.items()
            if names
        ],
    )


class _Numbers:
    """Converts cells. A comma is a decimal mark once any cell shows that it must be one."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self._path, self._layout = path, layout
        # Where semicolons separate cells, a point may well separate thousands.
        self._doubtful_marks = ",." if layout.separator == ";" else ","
        self._doubts: dict[str, InputError] = {}
        self._decimal_marks: set[str] = set()

    def of(self, row: Row) -> Floats:
        cells = [row.cells[column] for column in self._layout.samples]
        text = "".join(cells)
        for mark in self._doubtful_marks:
            if mark in text and mark not in self._decimal_marks:
                self._weigh(mark, row)
        if "," in text:
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            values = np.array([number_or_nan(cell) for cell in cells])
        valid = (values >= 0) & (values <= LARGEST_VALUE)
        if valid.all():
            return values
        first = int(valid.argmin())
        raise self._invalid(row, self._layout.samples[first], values[first])

    def require_no_doubt(self) -> None:
        for mark, doubt in self._doubts.items():
            if mark not in self._decimal_marks:
                raise doubt

    def _weigh(self, mark: str, row: Row) -> None:
        for column in self._layout.samples:
            cell = row.cells[column].strip()
            if _COULD_BE_THOUSANDS.fullmatch(cell) and mark in cell:
                if mark not in self._doubts:
                    fault = f"the {mark!r} in {cell!r} could mark decimals or thousands"
                    remedy = "Save it with tabs, decimal points and no thousands separators"
                    self._doubts[mark] = self._error(row, column, fault, remedy)
            elif mark in cell:
                self._decimal_marks.add(mark)

    def _invalid(self, row: Row, column: int, value: float) -> InputError:
        cell = row.cells[column].strip()
        if MISSING.fullmatch(cell):
            return self._error(row, column, "the value is missing", "Fill it in or remove the row")
        if value < 0:
            remedy = "Give counts or TPM, not logarithms or scaled values"
            return self._error(row, column, f"{cell!r} is negative", remedy)
        remedy = f"Give plain numbers up to {LARGEST_VALUE:g}, without thousands separators"
        return self._error(row, column, f"{cell[:40]!r} is not a count", remedy)

    def _error(self, row: Row, column: int, fault: str, remedy: str) -> InputError:
        name, sample = row.cells[self._layout.names][:80], self._layout.header.cells[column]
        cell = f"line {row.line}, row {name!r}, column {sample!r}"
        return InputError(self._path, f"{cell}: {fault}", remedy)
