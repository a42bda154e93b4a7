"""Cutting the text of a FASTQ or FASTA file into pieces of whole reads.

Only one thread at a time can do this, so it does no more than find the ends of lines.
"""

import codecs
from typing import BinaryIO, NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bgzf import damaged
from bitseq_vb.formats.files import GZIP_ERRORS
from bitseq_vb.limits import LARGEST_RECORD
from bitseq_vb.runtime.bits import load_u8
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.text import SPAN, find_byte

ENTRY = np.dtype([(name, np.int32) for name in ("title", "bases", "qualities", "length")])
"""Where the parts of one read begin. FASTA has its qualities at 0."""
PIECE = 2 << 20
"""Bytes of text, which with what is made of them stay in the processor's cache."""

_NEWLINE, _RETURN, _SPACE, _PLUS, _AT, _GREATER = b"\n\r +@>"
_FINE, _NO_TITLE, _UNEVEN = range(3)
_OTHER_COMPRESSION = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class Piece(NamedTuple):
    text: Bytes
    entries: Records
    first: int
    """The number of reads before these in their file."""

    def title(self, index: int) -> str:
        entry = self.entries[index]
        line = self.text[entry["title"] : entry["bases"]].tobytes()
        return line.decode(errors="replace").strip()[:200]


class ReadText:
    """One file's reads, in order."""

    def __init__(self, file: BinaryIO, source: str) -> None:
        self.source = source
        self._file, self._ended = file, False
        self._taken, self._bytes_per_read = 0, 256.0
        self._text, self._start, self._stop = np.zeros(0, np.uint8), 0, 0
        self._read_on(PIECE)
        head = self._text[: min(self._stop, 1024)].tobytes()
        self._start = len(head) - len(head.removeprefix(codecs.BOM_UTF8).lstrip())
        self._mark = _mark_of(head[self._start :], source)

    def take(self, count: int | None = None) -> Piece:
        """The next `count` reads, or a piece's worth. There are fewer only at the end."""
        self._read_on(PIECE if count is None else int(1.01 * count * self._bytes_per_read) + 1024)
        entries, found = np.empty(count or self._stop // 32 + 2, ENTRY), 0
        while True:
            more, self._start, fault = _find_reads(
                self._text, self._start, self._stop, self._ended, self._mark, entries[found:]
            )
            found += more
            if fault:
                raise self._explain(fault, self._taken + found + 1)
            if found == len(entries) or self._ended or (count is None and found > 1):
                break
            if self._stop - self._start > LARGEST_RECORD:
                raise self._explain(_UNEVEN, self._taken + found + 1)
            self._read_on(2 * self._stop, keep_all=True)
        if found < len(entries) and self._ended and self._start < self._stop:
            cause = f"the file is truncated: it ends inside read {self._taken + found + 1:,}"
            raise damaged(self.source, cause)
        self._bytes_per_read = self._start / max(found, 1)
        self._taken += found
        return Piece(self._text, entries[:found], self._taken - found)

    def give_back_last(self, piece: Piece) -> Piece:
        """Leave the last read of the latest piece for the next, unless the file ends with it."""
        if self._ended and self._start == self._stop:
            return piece
        self._start, self._taken = int(piece.entries["title"][-1]) - 1, self._taken - 1
        return piece._replace(entries=piece.entries[:-1])

    def _read_on(self, size: int, keep_all: bool = False) -> None:
        """Move to a new buffer, as other threads may be using the old one, and fill it."""
        kept = self._text[0 if keep_all else self._start : self._stop]
        size = max(size, len(kept))
        self._text = np.empty(size + 2 + SPAN, np.uint8)
        self._text[: len(kept)] = kept
        self._start, self._stop = self._start if keep_all else 0, len(kept)
        try:
            while self._stop < size and not self._ended:
                got = self._file.readinto(self._text[self._stop : size].data)  # type: ignore[attr-defined]
                self._stop, self._ended = self._stop + got, not got
                if self._ended:  # The last line may lack its end.
                    self._text[self._stop] = _NEWLINE
                    self._stop += 1
        except GZIP_ERRORS as error:
            raise damaged(self.source, "the gzip data are truncated or corrupt") from error
        self._text[self._stop] = _NEWLINE  # Every search for a line's end stops here.

    def _explain(self, fault: int, number: int) -> InputError:
        what = (
            f"does not begin with '{chr(self._mark)}'"
            if fault == _NO_TITLE
            else "does not have a quality for each base"
        )
        return damaged(self.source, f"the file is corrupt: read {number:,} {what}")


def _mark_of(head: bytes, source: str) -> int:
    """The letter that begins each read."""
    if head.startswith((b"@HD\t", b"@SQ\t", b"@RG\t", b"@PG\t", b"CRAM")):
        cause = "this is SAM or CRAM, not FASTQ"
        raise InputError(source, cause, "Give alignments without an option before them")
    if not head or head[0] in (_AT, _GREATER):
        return head[0] if head else _AT
    for magic, program in _OTHER_COMPRESSION.items():
        if head.startswith(magic):
            cause = f"this is compressed with {program}, and only gzip can be read"
            raise InputError(source, cause, f"Give it as `<({program} -dc FILE)`")
    cause = "this is not FASTQ or FASTA, as it begins with neither '@' nor '>'"
    raise InputError(source, cause, "Give the reads as the sequencer or `fasterq-dump` wrote them")


@kernel
def _find_reads(
    text: Bytes, start: int, stop: int, ended: bool, mark: int, entries: Records
) -> tuple[int, int, int]:
    """Fill `entries` with whole reads. Returns their number, where the rest begins, and a fault.

    Bases and qualities may each be wrapped over several lines.
    """
    after_bases = _PLUS if mark == _AT else _GREATER
    for count, entry in enumerate(entries):
        while start < stop and load_u8(text, start) <= _SPACE:
            start += 1
        if start == stop:
            return count, start, _FINE
        if load_u8(text, start) != mark:
            return count, start, _NO_TITLE
        at = bases = _next_line(text, start)[0]
        length = qualities = 0
        while at < stop and load_u8(text, at) != after_bases:
            at, letters = _next_line(text, at)
            length += letters
        if at >= stop and not (ended and mark == _GREATER):
            return count, start, _FINE
        if mark == _AT:
            at = qualities = _next_line(text, at)[0]
            missing = length
            while at < stop and missing > 0:
                at, letters = _next_line(text, at)
                missing -= letters
            if at > stop or missing > 0:
                return count, start, _FINE
            if missing < 0:
                return count, start, _UNEVEN
        entry.title, entry.bases, entry.qualities, entry.length = (
            start + 1,
            bases,
            qualities,
            length,
        )
        start = at
    return len(entries), start, _FINE


@inlined
def _next_line(text: Bytes, at: int) -> tuple[int, int]:
    """Where the next line begins, and the length of this one."""
    end = find_byte(text, at, _NEWLINE, _NEWLINE)
    return end + 1, end - at - (load_u8(text, end - 1) == _RETURN)
