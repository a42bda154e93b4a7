"""The lines of a GTF or a GFF3, as numbers and a few rows of text.

Most lines repeat what their transcript's first line said. They share its row, so that Python sees
a row or two for each transcript, and not millions of lines.
"""

import codecs
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Item, Records
from bitseq_vb.errors import InputError
from bitseq_vb.runtime.bits import PADDING, hash_bytes, mix
from bitseq_vb.runtime.jit import inlined, kernel, subroutine
from bitseq_vb.runtime.workers import Workers

# What a line describes. The first three are parts of a transcript.
EXON, CDS, UTR, TRANSCRIPT, GENE, OTHER = range(6)

LINE = np.dtype(
    [
        ("start", np.int64),  # Counted from 0.
        ("stop", np.int64),
        ("row", np.int32),
        ("number", np.int32),  # Its exon_number, or 0.
        ("kind", np.uint8),
        ("strand", np.int8),  # 1, −1, or 0 if it is not known.
    ]
)


class Row(NamedTuple):
    """A line's contig and type, and the attributes that we use. Those it lacks are empty."""

    contig: str
    type: str
    ID: str
    Parent: str
    gene_id: str
    transcript_id: str
    exon_number: str
    protein_id: str
    version: str
    Name: str
    locus_tag: str
    gene_name: str
    biotype: str
    gene_biotype: str


class Lines(NamedTuple):
    lines: Records
    rows: list[Row]
    kinds: list[int]
    """Of the line that each row came from."""


_FIELD = {name: number for number, name in enumerate(Row._fields)}
_CONTIG, _TYPE, _ID, _PARENT, _GENE_ID, _TRANSCRIPT_ID, _NUMBER = range(7)
_SYNONYMS = {
    "geneID": "gene_id",
    "transcript_version": "version",
    "gene": "gene_name",
    "gene_symbol": "gene_name",
    "locus": "gene_name",
    "gene_type": "gene_biotype",
    "transcript_type": "biotype",
    "transcript_biotype": "biotype",
    "part": "exon_number",
}
_KEYS = {name: _FIELD[name] for name in Row._fields[_ID:]} | {
    synonym: _FIELD[name] for synonym, name in _SYNONYMS.items()
}
_UTRS = ("UTR", "5UTR", "3UTR", "five_prime_UTR", "three_prime_UTR", "start_codon", "stop_codon")
_PARTS = {"exon": EXON, "pseudogenic_exon": EXON, "noncoding_exon": EXON, "CDS": CDS}
_PARTS |= dict.fromkeys((*_UTRS, *map(str.lower, _UTRS)), UTR)
_ENDINGS = {"RNA": TRANSCRIPT, "ipt": TRANSCRIPT, "ene": GENE}
"""Types are many, but they end in RNA, transcript or gene."""

_CHUNK = 4 << 20
_SLOTS = 1 << 12
_TAB, _SPACE, _QUOTE, _SEMICOLON, _EQUALS, _HASH, _PLUS, _MINUS, _ZERO = b'\t ";=#+-0'
_NEWLINE, _EXPONENT = b"\ne"
_FARTHEST = 1 << 36


def _lookup_table(meanings: dict[str, int]) -> Ints:
    """An open-addressed table of (hash, meaning), for `_meaning`."""
    table = np.full((256, 2), -1, np.int64)
    for word, meaning in meanings.items():
        code = 0
        for letter in word.encode():
            code = (131 * code + letter) & (1 << 48) - 1
        slot = code & 255
        while table[slot, 0] >= 0:
            slot = slot + 1 & 255
        table[slot] = code, meaning
    return table


_KEY_TABLE, _PART_TABLE, _ENDING_TABLE = map(_lookup_table, (_KEYS, _PARTS, _ENDINGS))


def read_lines(file: BinaryIO, path: Path, is_gff3: bool, workers: Workers) -> Iterator[Lines]:
    """A few megabytes at a time. Each batch numbers its rows from 0."""
    return workers.map(partial(_parse, path, is_gff3), _whole_lines(file))


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    rest = file.read(len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
    while more := file.read(_CHUNK):
        if b"\n" not in more:
            more = more.replace(b"\r", b"\n")
        cut = more.rfind(b"\n") + 1
        if cut:
            yield b"".join([rest, memoryview(more)[:cut], bytes(PADDING)])
            rest = b""
        rest += more[cut:]
    yield rest + b"\n" + bytes(PADDING)


def _parse(path: Path, is_gff3: bool, chunk: bytes) -> Lines:
    text = np.frombuffer(chunk, np.uint8)
    ends = np.flatnonzero(text == _NEWLINE)
    lines, kinds = np.empty(len(ends), LINE), np.empty(len(ends), np.uint8)
    cells = np.empty(len(text) + len(ends) * len(Row._fields), np.uint8)
    spans, recent = np.empty((len(Row._fields), 2), np.int64), np.zeros((_SLOTS, 2), np.int64)
    count, rows, size, bad = _scan(text, ends, is_gff3, spans, recent, lines, kinds, cells)
    if bad >= 0:
        line = " ".join(chunk[bad : chunk.index(b"\n", bad)].decode(errors="replace").split()[:5])
        cause = f"the line that begins {line[:100]!r} is cut short or has impossible coordinates"
        raise InputError(path, cause, "Mend it, or download the annotation again")
    texts = iter(cells[:size].tobytes().decode(errors="replace").split("\n"))
    table = list(map(Row._make, zip(*[texts] * len(Row._fields), strict=False)))
    return Lines(lines[:count], table, kinds[:rows].tolist())


@kernel
def _scan(
    text: Bytes,
    ends: Ints,
    is_gff3: bool,
    spans: Ints,
    recent: Ints,
    lines: Records,
    kinds: Bytes,
    cells: Bytes,
) -> tuple[int, int, int, int]:
    """Fill `lines`, and each row's kind and its cells, with a line break after each cell.

    Returns the lines, rows and bytes written, and where the first bad line begins, or −1.
    """
    count = rows = size = 0
    for index, stop in enumerate(ends):
        start, line = ends[index - 1] + 1 if index else 0, lines[count]
        if text[start] == _HASH:
            continue
        for field in range(len(spans)):
            spans[field, 0] = spans[field, 1] = 0
        at = _read_columns(text, start, stop, line, spans)
        if at < 0 or not 0 <= line.start < line.stop < _FARTHEST:
            if line.kind == OTHER:
                continue  # A title, a track line, or the sequences that may end a GFF3.
            return 0, 0, 0, start
        while stop > at and text[stop - 1] <= _SPACE:
            stop -= 1
        quotes = 1
        if at < stop and text[at] == _QUOTE:  # A spreadsheet quotes the column, and doubles these.
            at, stop, quotes = at + 1, stop - 1, 2
        quotes *= not is_gff3
        # The rest of a GTF's long line is read only if it needs a row of its own.
        while at < stop and (is_gff3 or not _is_identified(spans, line.kind)):
            at = _read_attribute(text, at, stop, quotes, spans)
        line.number = min(max(_integer(text, spans[_NUMBER, 0], spans[_NUMBER, 1]), 0), 1 << 30)
        has_place = _has(spans, _PARENT) or _has(spans, _GENE_ID) or _has(spans, _TRANSCRIPT_ID)
        if line.kind == OTHER and not (has_place and (_has(spans, _ID) or not is_gff3)):
            continue

        key = _row_key(text, spans, line.kind, is_gff3)
        slot = key >> 1 & _SLOTS - 1
        if recent[slot, 0] != key:
            recent[slot, 0], recent[slot, 1], kinds[rows] = key, rows, line.kind
            rows += 1
            while at < stop:
                at = _read_attribute(text, at, stop, quotes, spans)
            for field in range(len(spans)):
                for at in range(spans[field, 0], spans[field, 1]):
                    cells[size] = max(text[at], _SPACE)
                    size += 1
                cells[size] = _NEWLINE
                size += 1
        line.row = recent[slot, 1]
        count += 1
    return count, rows, size, -1


@subroutine
def _read_columns(text: Bytes, at: int, stop: int, line: Item, spans: Ints) -> int:
    """Fill the line from its first eight columns. Returns where the ninth begins, or −1."""
    line.kind = OTHER
    for column in range(8):
        first = at
        while at < stop and text[at] != _TAB:
            at += 1
        if at == stop:
            return -1
        if column == 0:
            spans[_CONTIG, 0], spans[_CONTIG, 1] = first, at
        elif column == 2:
            spans[_TYPE, 0], spans[_TYPE, 1] = first, at
            kind = _meaning(_PART_TABLE, text, first, at)
            kind = kind if kind >= 0 else _meaning(_ENDING_TABLE, text, max(first, at - 3), at)
            line.kind = kind if kind >= 0 else OTHER
        elif column == 3:
            line.start = _integer(text, first, at) - 1
        elif column == 4:
            line.stop = _integer(text, first, at)
        elif column == 6:
            line.strand = int(text[first] == _PLUS) - int(text[first] == _MINUS)
        at += 1
    return at


@subroutine
def _read_attribute(text: Bytes, at: int, stop: int, quotes: int, spans: Ints) -> int:
    """Fill its span, if we use it and it is the first. Returns where the next one begins."""
    while at < stop and text[at] <= _SPACE:
        at += 1
    key = at
    while at < stop and text[at] > _SPACE and text[at] != _EQUALS and text[at] != _SEMICOLON:
        at += 1
    field = _meaning(_KEY_TABLE, text, key, at)
    while at < stop and (text[at] == _SPACE or text[at] == _EQUALS):
        at += 1
    # Between quotes a semicolon is part of the value, as in the gene PIP1;2.
    quoted = quotes > 0 and at < stop and text[at] == _QUOTE
    first = at = min(at + quotes * quoted, stop)
    closing = _QUOTE if quoted else _SEMICOLON
    while at < stop and text[np.uint64(at)] != closing:
        at += 1
    if field >= 0 and not _has(spans, field):
        last = at
        while last > first and text[last - 1] <= _SPACE:
            last -= 1
        spans[field, 0], spans[field, 1] = first, last
    while at < stop and text[at] != _SEMICOLON:
        at += 1
    return at + 1


@inlined
def _is_identified(spans: Ints, kind: int) -> bool:
    has_ids = _has(spans, _GENE_ID) and _has(spans, _TRANSCRIPT_ID)
    return has_ids and (kind != EXON or _has(spans, _NUMBER))


@subroutine
def _row_key(text: Bytes, spans: Ints, kind: int, is_gff3: bool) -> int:
    """A hash, never 0, that is equal for lines which can share a row."""
    is_nameless = kind in (EXON, UTR) and _has(spans, _PARENT)
    key = int(kind) if is_gff3 or kind in (GENE, CDS) else 0  # A CDS names its protein.
    for field in (_CONTIG, _GENE_ID, _TRANSCRIPT_ID, _PARENT, _ID):
        if field not in (_PARENT, _ID) or (is_gff3 and not (field == _ID and is_nameless)):
            key = mix(key, hash_bytes(text, spans[field, 0], spans[field, 1]))
    return key | 1


@inlined
def _has(spans: Ints, field: int) -> bool:
    return bool(spans[field, 1] > spans[field, 0])


@subroutine
def _meaning(table: Ints, text: Bytes, start: int, stop: int) -> int:
    """What a word stands for in the table, or −1."""
    code = 0
    for at in range(start, stop):
        code = (131 * code + text[np.uint64(at)]) & (1 << 48) - 1
    slot = code & 255
    while table[slot, 0] >= 0 and table[slot, 0] != code:
        slot = slot + 1 & 255
    return int(table[slot, 1])


@subroutine
def _integer(text: Bytes, start: int, stop: int) -> int:
    """−1 unless it is a whole number. R may write 100000 as 1e+05."""
    value = 0
    for at in range(start, stop):
        digit = text[at] - _ZERO
        if text[at] == _EXPONENT and stop - at == 4 and text[at + 1] == _PLUS:
            for _ in range(10 * (text[at + 2] - _ZERO) + text[at + 3] - _ZERO):
                value = min(10 * value, _FARTHEST)
            break
        if not 0 <= digit <= 9:
            return -1
        value = min(10 * value + digit, _FARTHEST)
    return value
