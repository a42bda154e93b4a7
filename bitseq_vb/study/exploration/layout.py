"""Finding the separator, the header and the samples' columns in the first lines of a table."""

import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from bitseq_vb.errors import InputError
from bitseq_vb.formats.delimited import Row, split, steadiest_separator

_NUMBER = re.compile(r"[-+]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
MISSING = re.compile(r"|na|nan|n/a|#n/a|null|none|-|\?", re.IGNORECASE)
# What featureCounts, biomaRt and spreadsheets put beside the samples.
_ANNOTATION = re.compile(
    r"chr|chrom|chromosome|seqnames|strand|width|(gene|effective)?[ _.]?length|description"
    r"|entrez\D*|\D*(gene|hgnc|tax)[ _.]?id",
    re.IGNORECASE,
)
_NAME_COLUMN = re.compile(
    r"|(\D*[\W_])?(gene|transcript|feature|entrez|word|id|name|symbol)([\W_]?(gene|id|name))*s?",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    separator: str
    header: Row
    """With a cell for every column, even if R left out the first."""
    names: int
    samples: list[int]
    ignored: list[int]


def find_layout(path: Path, lines: list[str]) -> Layout:
    separator = steadiest_separator(lines)
    rows = list(split(lines, separator))
    # Judged by the last rows, as a title may be longer than a small table.
    widths = [len(row.cells) for row in rows[-3 if len(rows) < 20 else len(rows) // 2 :]]
    if 2 * sum(width > 1 for width in widths) <= len(widths):
        remedy = "Give names in the first column and a column per sample, with tabs or commas"
        raise InputError(path, "this is not a table", remedy)
    width = max(Counter(widths).items(), key=lambda seen: (seen[1], seen[0]))[0]
    header, *body = _from_header(rows, width)
    if not body:
        raise InputError(path, "the table has no rows below its header", "Give a row per gene")
    titles = [""] * (width - len(header.cells)) + [cell.strip() for cell in header.cells]
    columns = [[row.cells[i] for row in body if i < len(row.cells)] for i in range(len(titles))]
    used = [i for i, column in enumerate(columns) if titles[i] or "".join(column).strip()]
    text = [i for i in used if _is_text(columns[i])]
    corner = titles[used[0]]
    if _is_numeric(titles[-1]) and not _NAME_COLUMN.fullmatch(corner):
        cause = f"line {header.line} looks like values, not a header"
        raise InputError(path, cause, "Begin with a line of sample names, whose first is 'gene'")

    if text and not corner and used[0] not in text:
        used.pop(0)  # R numbers the rows of a data frame that has no row names.
    # Names can be numbers too, as Entrez's are.
    if corner and _NAME_COLUMN.fullmatch(corner):
        names = used[0]
    elif text or not corner:
        names = (text or used)[0]
    else:
        cause = f"the first column, {corner!r}, holds numbers and not names"
        raise InputError(path, cause, "Put the names first, under the title 'gene'")
    used.remove(names)
    ignored = [i for i in used if i in text or _is_annotation(i, titles)]
    samples = sorted(set(used) - set(ignored))
    layout = Layout(separator, Row(header.line, titles), names, samples, ignored)
    _check_samples(path, layout)
    return layout


def _from_header(rows: list[Row], width: int) -> list[Row]:
    """Drop any title. One may be as wide as the header, but is not followed by values."""
    for index, (row, following) in enumerate(pairwise(rows)):
        first = row.cells[0].strip()
        has_values = len(following.cells) >= width and any(map(_is_value, following.cells[1:]))
        if len(row.cells) >= width:
            heads_names = bool(_NAME_COLUMN.fullmatch(first))
            is_header = has_values or heads_names or _is_value(row.cells[-1])
        else:  # R's header is one cell short.
            is_header = len(row.cells) == width - 1 and has_values and not first.startswith("#")
        if is_header:
            return rows[index:]
    return rows


def _is_annotation(column: int, titles: list[str]) -> bool:
    """Samples are called `start` and `total` too, so for those the other columns decide."""
    title = titles[column].lower()
    if title in ("start", "end"):
        return any(map(_ANNOTATION.fullmatch, titles[1:]))
    if title in ("total", "sum"):
        return column == len(titles) - 1
    return bool(_ANNOTATION.fullmatch(title))


def _is_value(cell: str) -> bool:
    return _is_numeric(cell) or cell.strip() == "NA"


def _is_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _is_text(column: list[str]) -> bool:
    """Whether a column is mostly words, as opposed to numbers with a few mistakes."""
    present = [cell.strip() for cell in column if not MISSING.fullmatch(cell.strip())]
    words = [cell for cell in present if re.search(r"[^\W\d]", cell) and not _is_numeric(cell)]
    return 2 * len(words) > len(present)


def _check_samples(path: Path, layout: Layout) -> None:
    if not layout.samples:
        raise InputError(path, "no column holds a sample's numbers", "Give a column per sample")
    if "tpm" in (layout.header.cells[column].lower() for column in layout.samples):
        cause = "with a column of TPM, this is the table of one sample"
        raise InputError(path, cause, "Give a matrix from `bitseq-vb merge`")
    seen = set()
    for column in layout.samples:
        name = layout.header.cells[column]
        if not name or name in seen:
            fault = f"repeats the name {name!r}" if name else "has no name"
            cause = f"line {layout.header.line}: column {column + 1} {fault}"
            raise InputError(path, cause, "Give each sample a name of its own")
        seen.add(name)
