"""The workflow's sample sheet, as typed or as a spreadsheet saves it."""

import math
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from bitseq_vb.errors import InputError
from bitseq_vb.formats.table import (
    MISSING,
    SEPARATORS,
    could_be_thousands,
    plain_title,
    read_table,
    to_numbers,
    under_titles,
)
from bitseq_vb.formats.text import open_text
from bitseq_vb.settings import Reading

# Titles are matched in lower case, without spaces or punctuation. Earlier spellings win.
_TITLES = {
    "sample": ("sample", "samplename", "sampleid", "samples", "name", "names", "id"),
    "fastq_1": ("fastq1", "fastqr1", "fq1", "read1", "reads1", "r1", "fastq", "fq"),
    "fastq_2": ("fastq2", "fastqr2", "fq2", "read2", "reads2", "r2"),
    "bam": ("bam", "alignments", "cram", "sam"),
    "library_type": ("librarytype", "libtype"),
    "fragment_mean": ("fragmentmean",),
    "fragment_sd": ("fragmentsd",),
}
_DESIGN = re.compile(
    "condition|group|treatment|genotype|tissue|time(point)?|(bio(logical)?)?rep(licate)?"
    "|sample(id|name)"
)
"""Titles of columns in which the lanes of one sample cannot differ."""
_FASTQ = re.compile(r"\.f(ast)?q(\.\w+)?$", re.IGNORECASE)
_MATE = re.compile(rf"([._-](?:r|read)?)[12](?=(_001)?{_FASTQ.pattern})", re.IGNORECASE)
_FILES = ("fastq_1", "fastq_2", "bam")
_NO_VALUE = MISSING - {"none", "null", "-"}
"""A treatment can be none, and a genotype null."""
_LONGEST_FOLDER = 200
"""In bytes."""


@dataclass(frozen=True)
class Sample:
    name: str
    reading: dict[str, str]
    """The options of `quant` that its rows set, such as {"--library": "ISR"}."""
    lanes: list[tuple[str, ...]] = field(default_factory=list)
    """The one or two FASTQ files of each lane."""
    alignments: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[str]:
        return self.alignments or [path for lane in self.lanes for path in lane]


class _Row(NamedTuple):
    place: str
    cells: dict[str, str]
    """The filled cells of our columns."""
    others: dict[str, str]
    """Those of the user's own columns, by title."""


def read_sheet(path: str | os.PathLike[str]) -> dict[str, Sample]:
    """The samples, under names that are safe for a folder and on any scheduler's command line."""
    samples: dict[str, Sample] = {}
    folders: dict[str, str] = {}
    files: set[str] = set()
    designs: dict[str, dict[str, str]] = {}
    for row in _rows(Path(path)):
        name, reading = _name(row), _reading(row)
        folder = folder_name(name)
        if (other := folders.setdefault(folder.lower(), name)) != name:
            cause = f"the samples {name!r} and {other!r} would share the folder {folder}"
            remedy = "Spell one sample's lanes alike, and two samples with different letters"
            raise InputError(row.place, cause, remedy)
        sample = samples.setdefault(folder, Sample(name, {}))
        sample.reading.update(reading)
        for title, value in (_design(row) | reading).items():
            if designs.setdefault(name, {}).setdefault(title, value) != value:
                cause = f"the rows called {name!r} are lanes of one sample, but differ in {title}"
                raise InputError(row.place, cause, "Give them one value, or each its own name")
        for file in _add_files(sample, row):
            if os.path.realpath(file) in files:
                raise InputError(row.place, f"{file} is listed twice", "List each file once")
            files.add(os.path.realpath(file))
    if not samples:
        raise InputError(path, "there are no samples below the header", "Give a row for each")
    return samples


def read_designs(path: str | os.PathLike[str]) -> dict[str, dict[str, str]]:
    """Each sample's filled cells in the user's own columns. This sheet need not list files."""
    designs: dict[str, dict[str, str]] = {}
    for row in _rows(Path(path), with_files=False):
        designs[_name(row)] = row.others | designs.get(_name(row), {})
    return designs


def snakemake_path(place: str, typed: str) -> str:
    """Snakemake takes braces for wildcards, and misquotes the rest in a cluster's job scripts."""
    path = os.path.expanduser(typed)  # noqa: PTH111
    odd = [mark for mark in path if mark in "{}'\\" or not mark.isprintable()]
    if odd := odd or re.findall("^-", path):
        cause = f"Snakemake cannot pass on the {odd[0]!r} in the path {path!r}"
        raise InputError(place, cause, "Rename the file, or give a link to it")
    return path


def _rows(path: Path, with_files: bool = True) -> Iterator[_Row]:
    if not path.is_file():
        remedy = "Set `samples` in the configuration to the sample sheet"
        raise InputError(path, "there is no such file", remedy)
    with open_text(path) as text:
        table = read_table(path, text, lambda cells, *_: _is_header(path, cells, True), SEPARATORS)
        if not table.header and not with_files:
            table = read_table(path, text, lambda cells, *_: _is_header(path, cells), SEPARATORS)
        if not table.header:
            wanted = "columns `sample` and `fastq_1` or `bam`" if with_files else "column `sample`"
            cause = f"no line is a header with the {wanted}"
            raise InputError(path, cause, "Add one, separated by tabs or commas")
        titles = table.header.cells
        columns = _columns(path, titles)
        for row in table.rows:
            if not _is_comment(place := f"{path}, line {row.line}", row.cells[0]):
                yield _row(place, under_titles(path, row, titles), columns, titles)


def _is_header(path: Path, cells: list[str], with_files: bool = False) -> bool:
    found = _columns(path, cells).keys()
    return bool(found & {"fastq_1", "bam"} if with_files else found)


def _columns(path: Path, titles: list[str]) -> dict[str, int]:
    """Where each of our columns is, or nothing if this is not the header."""
    plain = list(map(plain_title, titles))
    found = {
        column: present[0]
        for column, spellings in _TITLES.items()
        if (present := [spelling for spelling in spellings if spelling in plain])
    }
    if "sample" not in found:
        return {}
    for column, title in found.items():
        if plain.count(title) > 1:
            raise InputError(path, f"two columns are called {column}", "Remove or rename one")
    return {column: plain.index(title) for column, title in found.items()}


def _is_comment(place: str, first_cell: str) -> bool:
    if re.match(r"#\d", first_cell):
        cause = f"{first_cell!r} could be a name or the start of a comment"
        raise InputError(place, cause, "Remove the #, or put a space after it for a comment")
    return first_cell.startswith("#")


def _row(place: str, cells: list[str], columns: dict[str, int], titles: list[str]) -> _Row:
    ours = {column: cells[at] for column, at in columns.items()}
    if any("\N{REPLACEMENT CHARACTER}" in cell for cell in ours.values()):
        raise InputError(place, "this is not UTF-8 text", "Save the sheet as 'CSV UTF-8'")
    filled = {name: cell for name, cell in ours.items() if cell.lower() not in MISSING}
    theirs = (at for at in range(len(titles)) if at not in columns.values())
    return _Row(
        place,
        filled | {"sample": ours["sample"]},
        {titles[at]: cells[at] for at in theirs if cells[at].lower() not in _NO_VALUE},
    )


def _name(row: _Row) -> str:
    if name := unicodedata.normalize("NFC", " ".join(row.cells["sample"].split())):
        return name
    raise InputError(row.place, "the sample has no name", "Repeat the name on each lane's row")


def folder_name(name: str) -> str:
    return re.sub(r"^[.-]|[^\w.-]", "_", name).encode()[:_LONGEST_FOLDER].decode(errors="ignore")


def _design(row: _Row) -> dict[str, str]:
    return {
        title: unicodedata.normalize("NFKC", cell).lower()
        for title, cell in row.others.items()
        if _DESIGN.fullmatch(plain_title(title)) and cell.lower() not in MISSING
    }


def _reading(row: _Row) -> dict[str, str]:
    chosen: dict[str, Any] = {}
    try:
        if "library_type" in row.cells:
            chosen["library"] = row.cells["library_type"].upper()
        for column in row.cells.keys() & {"fragment_mean", "fragment_sd"}:
            cell = row.cells[column]
            chosen[column] = float(to_numbers([cell])[0])
            if math.isnan(chosen[column]) or could_be_thousands(cell):
                raise ValueError(f"{column} is {cell!r}, which is not a plain number")
        Reading(**chosen)
    except ValueError as error:
        raise InputError(row.place, str(error), "Correct the cell, or leave it empty") from error
    return {f"--{name.replace('_', '-')}": str(chosen[name]) for name in sorted(chosen)}


def _add_files(sample: Sample, row: _Row) -> tuple[str, ...]:
    given = tuple(column for column in _FILES if column in row.cells)
    files = tuple(snakemake_path(row.place, row.cells[column]) for column in given)
    if given == ("fastq_1",):
        _require_no_mate(sample, row, files[0])
    if given == ("bam",):
        sample.alignments.extend(files)
    elif given in (("fastq_1",), ("fastq_1", "fastq_2")):
        sample.lanes.append(files)
    else:
        cause = f"{sample.name!r} has {' and '.join(given) or 'no files'}"
        raise InputError(row.place, cause, "Give fastq_1, or fastq_1 and fastq_2, or bam")
    if sample.lanes and (sample.alignments or len(sample.lanes[-1]) != len(sample.lanes[0])):
        cause = f"the lanes of {sample.name!r} mix single reads, pairs or alignments"
        raise InputError(row.place, cause, "Make them two samples")
    return files


def _require_no_mate(sample: Sample, row: _Row, file: str) -> None:
    """Second mates in the wrong place would be left out, or counted as fragments of their own."""
    for title, cell in row.others.items():
        if _FASTQ.search(cell):
            cause = f"{cell} is in the column {title!r}, which is not read"
            remedy = "Call the column fastq_2 if it has the second mates, or else remove it"
            raise InputError(row.place, cause, remedy)
    for other, *_ in sample.lanes:
        if other != file and _MATE.sub(r"\1?", other) == _MATE.sub(r"\1?", file):
            cause = f"{other} and {file} are named like mates, but given as lanes of single reads"
            remedy = "Put mates in one row, as fastq_1 and fastq_2, or rename lanes to _L1 and _L2"
            raise InputError(row.place, cause, remedy)
