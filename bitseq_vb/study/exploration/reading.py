"""Reading a matrix as `merge`, R, featureCounts or a spreadsheet saves it."""

import re
from pathlib import Path

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.formats.names import repeated
from bitseq_vb.formats.table import (
    MISSING,
    Table,
    could_be_thousands,
    read_table,
    to_numbers,
    under_titles,
)
from bitseq_vb.formats.text import open_text
from bitseq_vb.study.exploration.matrix import Matrix

LARGEST_VALUE = 1e15
_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_NAME_COLUMN = re.compile(
    r"|(\D*[\W_])?(gene|transcript|feature|entrez|word|id|name|symbol)([\W_]?(gene|id|name))*s?",
    re.IGNORECASE,
)
# What featureCounts, biomaRt and spreadsheets put beside the samples.
_ANNOTATION = re.compile(
    r"chr|chrom|chromosome|seqnames|strand|width|(gene|effective)?[ _.]?length|description"
    r"|entrez\D*|\D*(gene|hgnc|tax)[ _.]?id",
    re.IGNORECASE,
)
# The tallies of HTSeq, STAR and spreadsheets.
_TALLY = re.compile(
    r"__\w+|N_(unmapped|multimapping|noFeature|ambiguous)|(grand )?totals?:?|sum", re.IGNORECASE
)


def read_matrix(path: str | Path) -> Matrix:
    """Read a table with a header of sample names, and a name at the start of each row."""
    path = Path(path)
    with open_text(path) as text:
        table = read_table(path, text, _is_header)
        titles = _titles(path, table)
        names, samples, ignored = _columns(path, table, titles)
        genes, values, tallies = [], [], []
        # A mark is in doubt until a cell shows that it is the decimal one. Where semicolons
        # separate cells, a point may well separate thousands.
        doubts: dict[str, InputError | None] = dict.fromkeys(
            ",." if table.separator == ";" else ","
        )

        def error(column: int, fault: str, remedy: str) -> InputError:
            cell = f"line {row.line}, row {name[:80]!r}, column {titles[samples[column]]!r}"
            return InputError(path, f"{cell}: {fault}", remedy)

        for row in table.rows:
            cells = under_titles(path, row, titles)
            name, cells = cells[names], [cells[column] for column in samples]
            if not name:
                raise InputError(path, f"line {row.line} has no row name", "Name it or remove it")
            if _TALLY.fullmatch(name):
                tallies.append(name)
                continue
            genes.append(name)
            values.append(numbers := to_numbers(cells))
            if not (valid := (numbers >= 0) & (numbers <= LARGEST_VALUE)).all():
                raise error(int(valid.argmin()), *_fault_of(cells[valid.argmin()]))
            for mark in [mark for mark in doubts if mark in "".join(cells)]:
                marked = [column for column, cell in enumerate(cells) if mark in cell]
                if not all(could_be_thousands(cells[column]) for column in marked):
                    del doubts[mark]
                elif not doubts[mark]:
                    fault = f"the {mark!r} in {cells[marked[0]]!r} could mark decimals or thousands"
                    remedy = "Save it with tabs, decimal points and no thousands separators"
                    doubts[mark] = error(marked[0], fault, remedy)
    if doubt := next(filter(None, doubts.values()), None):
        raise doubt
    left_out = {"columns that are not samples": [titles[column] for column in ignored]}
    left_out["rows that are not genes"] = tallies
    return Matrix(
        source=str(path),
        genes=genes,
        samples=[titles[column] for column in samples],
        values=np.array(values).reshape(len(genes), len(samples)),
        warnings=[
            f"Left out {kind}: {', '.join(map(repr, found))}."
            for kind, found in left_out.items()
            if found
        ],
    )


def _is_header(cells: list[str], below: list[str], width: int) -> bool:
    """A title may be as wide as the header, but is not followed by values."""
    has_values = len(below) >= width and any(map(_is_value, below[1:]))
    if len(cells) < width:  # R's header is one cell short.
        return len(cells) == width - 1 and has_values and not cells[0].startswith("#")
    return width > 1 and bool(
        has_values or _NAME_COLUMN.fullmatch(cells[0]) or _is_value(cells[-1])
    )


def _titles(path: Path, table: Table) -> list[str]:
    if not table.header:
        remedy = "Give names in the first column and a column per sample, with tabs or commas"
        raise InputError(path, "this is not a table of numbers", remedy)
    if not table.opening:
        raise InputError(path, "the table has no rows below its header", "Give a row per gene")
    return [""] * (table.width - len(table.header.cells)) + table.header.cells


def _columns(path: Path, table: Table, titles: list[str]) -> tuple[int, list[int], list[int]]:
    """The column of names, those of samples, and the others that hold anything."""
    assert table.header
    rows, line = [row.cells for row in table.opening], table.header.line
    columns = [[cells[at] for cells in rows if at < len(cells)] for at in range(len(titles))]
    used = [at for at, column in enumerate(columns) if titles[at] or any(column)]
    text, corner = [at for at in used if _is_text(columns[at])], titles[used[0]]
    if _NUMBER.fullmatch(titles[-1]) and not _NAME_COLUMN.fullmatch(corner):
        cause = f"line {line} looks like values, not a header"
        raise InputError(path, cause, "Begin with a line of sample names, whose first is 'gene'")
    if corner and not text and not _NAME_COLUMN.fullmatch(corner):
        cause = f"the first column, {corner!r}, holds numbers and not names"
        raise InputError(path, cause, "Put the names first, under the title 'gene'")
    if text and not corner and used[0] not in text:
        used.pop(0)  # R numbers the rows of a data frame that has no row names.
    # Names can be numbers too, as Entrez's are.
    names = used[0] if corner and _NAME_COLUMN.fullmatch(corner) else (text or used)[0]
    ignored = [at for at in used if at != names and (at in text or _is_annotation(at, titles))]
    samples = sorted(set(used) - {names, *ignored})

    chosen = [titles[at] for at in samples]
    if not samples:
        raise InputError(path, "no column holds a sample's numbers", "Give a column per sample")
    if "tpm" in map(str.lower, chosen):
        cause = "with a column of TPM, this is the table of one sample"
        raise InputError(path, cause, "Give a matrix from `bitseq-vb merge`")
    if "" in chosen:
        cause = f"line {line}: column {samples[chosen.index('')] + 1} has no name"
        raise InputError(path, cause, "Give each sample a name of its own")
    if twice := repeated(chosen):
        cause = f"line {line} repeats the name {twice[0]!r}"
        raise InputError(path, cause, "Give each sample a name of its own")
    return names, samples, ignored


def _is_annotation(column: int, titles: list[str]) -> bool:
    """Samples are called `start` and `total` too, so for those the other columns decide."""
    title = titles[column].lower()
    if title in ("start", "end"):
        return any(map(_ANNOTATION.fullmatch, titles[1:]))
    if title in ("total", "sum"):
        return column == len(titles) - 1
    return bool(_ANNOTATION.fullmatch(title))


def _is_value(cell: str) -> bool:
    return cell == "NA" or bool(_NUMBER.fullmatch(cell))


def _is_text(column: list[str]) -> bool:
    """Whether a column is mostly words, as opposed to numbers with a few mistakes."""
    present = [cell for cell in column if cell.lower() not in MISSING]
    words = [cell for cell in present if re.search(r"[^\W\d]", cell) and not _is_value(cell)]
    return 2 * len(words) > len(present)


def _fault_of(cell: str) -> tuple[str, str]:
    if cell.lower() in MISSING:
        return "the value is missing", "Fill it in or remove the row"
    if to_numbers([cell])[0] < 0:
        return f"{cell!r} is negative", "Give counts or TPM, not logarithms or scaled values"
    remedy = f"Give plain numbers up to {LARGEST_VALUE:g}, without thousands separators"
    return f"{cell[:40]!r} is not a count", remedy
