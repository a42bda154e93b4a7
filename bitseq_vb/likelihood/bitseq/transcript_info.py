"""The .tr file: a line of gene, name, length and effective length for each index of a .prob."""

import re
from itertools import dropwhile
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.formats.bitseq_header import Header
from bitseq_vb.formats.names import repeated
from bitseq_vb.formats.table import (
    Row,
    could_be_thousands,
    read_table,
    steadiest_separator,
    to_numbers,
)
from bitseq_vb.formats.text import open_text
from bitseq_vb.likelihood.table import Transcripts
from bitseq_vb.targets.genes import genes_in_titles

_NO_GENE = "none"
_BITSEQ_ROW = re.compile(r"[^#\s]\S*\s+\S+\s+\d+(\s+[\d.e+]+)?\s*")
_LONGEST = 1e10
_OUR_MARK = "# written by bitseq-vb"
_ESCAPED = "ESCAPED"
"""A flag of ours: BitSeq splits at every space, so those in names are written as in a URL."""
_AS_WRITTEN = "Give the .tr that was written with the .prob"


def info_beside(prob: Path) -> Path:
    """x.tr, for x.prob or x.prob.gz."""
    return (prob.with_suffix("") if prob.suffix.lower() == ".gz" else prob).with_suffix(".tr")


def find_info(prob: Path) -> Path | None:
    beside = info_beside(prob)
    return next(filter(Path.exists, (beside, beside.with_suffix(".tr.gz"))), None)


def numbered_transcripts(prob: Path, count: int) -> tuple[Transcripts, list[str]]:
    """What stands in for a missing .tr, which counts do not need; and a warning."""
    names = [f"index_{index}" for index in range(1, count + 1)]
    warning = (
        f"{prob} has no {info_beside(prob).name} beside it, so transcripts are numbered and TPM is "
        "NOT corrected for length. Give --transcript-info the .tr that parseAlignment -t writes."
    )
    return Transcripts(names, np.ones(count, np.int64), np.ones(count), [""] * count), [warning]


def read_transcript_info(path: Path, expected: int | None) -> tuple[Transcripts, list[str]]:
    """The transcripts, and any warnings. `expected` is their number according to the .prob."""
    with open_text(path) as text:
        header = Header(text.opening)
        declared = header.numbers.get("M")
        separator = _separator(text.opening)
        table = read_table(path, text, separators=separator)
        rows = [row for row in table.rows if not row.cells[0].startswith("#")]
    # A row's place is its index, so titles are dropped only if a count shows that no row went too.
    if declared or expected:
        rows = list(dropwhile(_is_title, rows)) or rows
    if not rows:
        raise InputError(path, "it lists no transcripts", _AS_WRITTEN)

    width = 3 + any(len(row.cells) > 3 and row.cells[-2][:1].isdecimal() for row in rows)
    if separator == " ":
        rows = [_with_whole_name(row, width) for row in rows]
    genes, names, lengths, effective_lengths = zip(
        *(_parse(path, row, width) for row in rows), strict=True
    )
    if _ESCAPED in header.flags:
        genes, names = tuple(map(unquote, genes)), tuple(map(unquote, names))
    for count, source in ((declared, "its own header"), (expected, "the .prob")):
        if count not in (None, len(rows)):
            cause = f"it lists {len(rows):,} transcripts, but {source} has M {count}"
            raise InputError(path, cause, _AS_WRITTEN)
    if twice := repeated(names):
        raise InputError(path, f"the transcript {twice[0]!r} is listed twice", _AS_WRITTEN)

    in_names = genes_in_titles(list(names))
    transcripts = Transcripts(
        list(names),
        np.array(lengths, np.int64),
        np.array(effective_lengths),
        [gene or other for gene, other in zip(genes, in_names, strict=True)],
    )
    warning = f"{path} has no effective lengths, so TPM rests on whole lengths."
    return transcripts, [warning] if width == 3 else []


def write_transcript_info(transcripts: Transcripts, path: Path) -> None:
    lengths = transcripts.lengths.tolist(), transcripts.effective_lengths.tolist()
    with path.open("w", encoding="utf-8") as file:
        file.write(f"# M {len(transcripts.names)}\n{_OUR_MARK}\n")
        genes, names = transcripts.genes, transcripts.names
        if re.search(r"\s", "".join([*genes, *names])):
            file.write(f"# {_ESCAPED} (%20 stands for a space)\n")
            genes, names = list(map(_escape, genes)), list(map(_escape, names))
        for gene, *rest in zip(genes, names, *lengths, strict=True):
            file.write(" ".join([gene or _NO_GENE, *map(str, rest)]) + "\n")


def require_replaceable(path: Path) -> None:
    """The user named only the .prob, and a .tr of BitSeq's often serves many samples."""
    if not path.is_file():
        return
    with path.open("rb") as file:
        if _OUR_MARK.encode() not in file.read(100):
            cause = "the .prob's transcripts would overwrite this, which bitseq-vb did not write"
            raise InputError(path, cause, "Move it, or give the .prob another name")


def _separator(lines: list[str]) -> str:
    """BitSeq takes any mixture of spaces and tabs, and its names may hold commas."""
    if any(re.match(r"\t\S", line) for line in lines):  # Only tabs can show an empty gene.
        return "\t"
    rows = [line.strip().split("\t") for line in lines if line.strip() and line[0] != "#"]
    if rows and all(len(cells) == 4 for cells in rows):  # Only tabs can show a space in a gene.
        return "\t"
    separator = steadiest_separator(lines)
    return " " if separator == "\t" or any(map(_BITSEQ_ROW.fullmatch, lines)) else separator


def _escape(name: str) -> str:
    return re.sub(r"[\s%]", lambda found: quote(found[0]), name)


def _with_whole_name(row: Row, width: int) -> Row:
    """All the words between the gene and the lengths, as some aligners keep a whole title."""
    gene, *words = row.cells
    count = max(1, len(words) - (width - 2))
    return Row(row.line, [gene, " ".join(words[:count]), *words[count:]] if words else [gene])


def _is_title(row: Row) -> bool:
    return not any(cell[:1].isdecimal() for cell in row.cells[2:])


def _parse(path: Path, row: Row, width: int) -> tuple[str, str, int, float]:
    cells = row.cells
    if len(cells) != width or not cells[1]:
        columns = "gene, transcript, length" + ", effective length" * (width == 4)
        cause = f"line {row.line} ({' '.join(cells)[:60]!r}) does not have the columns {columns}"
        raise InputError(path, cause, _AS_WRITTEN)
    length, effective_length = to_numbers([cells[2], cells[-1]]).tolist()
    if not (0 <= length < _LONGEST and length.is_integer()) or could_be_thousands(cells[2]):
        cause = f"line {row.line}: the length {cells[2][:40]!r} is not a whole number of bases"
        raise InputError(path, cause, "Write it in plain digits")
    if not 1e-100 < effective_length < _LONGEST or "," in cells[-1]:
        cause = f"line {row.line}: {cells[-1][:40]!r} is not an effective length above zero"
        raise InputError(path, cause, "Write it with a decimal point and no thousands separators")
    return "" if cells[0] == _NO_GENE else cells[0], cells[1], int(length), effective_length
