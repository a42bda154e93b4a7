"""Reading a FASTA into packed sequences."""

import codecs
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import call
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bases import Sequences, pack_letters
from bitseq_vb.formats.files import open_bytes
from bitseq_vb.limits import LONGEST_TRANSCRIPT
from bitseq_vb.runtime.bits import PADDING, hash_bytes, mix
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.text import SPAN, copy_bytes, find_byte
from bitseq_vb.runtime.workers import Workers

_CHUNK = 2 << 20
_NEWLINE, _RETURN, _SPACE = b"\n\r "
_END = np.full(SPAN + 1, _NEWLINE, np.uint8)
_ENTRY = np.dtype(
    [(name, np.int64) for name in ("title_start", "title_stop", "start", "length", "digest")]
)


@dataclass(frozen=True)
class Fasta:
    path: Path
    titles: list[str]
    """The header lines, without their `>`."""
    names: list[str]
    sequences: Sequences
    digests: Ints
    """Equal for equal sequences."""
    sequence_hash: str
    name_hash: str


class _Part(NamedTuple):
    titles: list[str]
    entries: Records
    letters: Bytes
    packed: Bytes


class _Joined:
    """The parts of a file, put end to end. Their order matters to all but the copying of bases."""

    def __init__(self, room: int) -> None:
        self.titles: list[str] = []
        self.entries: list[Records] = []
        self.sequence_hash = hashlib.sha256()
        self.packed, self.size = np.empty(room, np.uint8), 0
        self._copies: list[Pending[None]] = []

    def add(self, part: _Part) -> Pending[None]:
        """Returns the copying, for any thread to do."""
        self.sequence_hash.update(part.letters.data)
        part.entries["start"] += 2 * self.size
        self.titles += part.titles
        self.entries.append(part.entries)
        start, self.size = self.size, self.size + len(part.packed)
        if self.size + PADDING > len(self.packed):
            for copy in self._copies:
                copy()
            self.packed, full = np.empty(2 * self.size + PADDING, np.uint8), self.packed
            self.packed[:start] = full[:start]
        self._copies.append(
            Pending(partial(np.copyto, self.packed[start : self.size], part.packed))
        )
        return self._copies[-1]


def read_fasta(path: Path, workers: Workers) -> Fasta:
    # Room for most gzipped files' bases too. The pages that we do not touch cost nothing.
    joined = _Joined(2 * path.stat().st_size)
    with open_bytes(path) as file:
        workers.run(call, map(joined.add, workers.map(_parse, _whole_entries(file, path))))
    table, packed = np.concatenate(joined.entries), joined.packed[: joined.size + PADDING]
    names = [title.split(maxsplit=1)[0] if title else "" for title in joined.titles]
    return Fasta(
        path,
        joined.titles,
        names,
        Sequences(packed, table["start"].copy(), table["length"].copy()),
        table["digest"].copy(),
        joined.sequence_hash.hexdigest(),
        hashlib.sha256("".join(names).encode()).hexdigest(),
    )


def _whole_entries(file: BinaryIO, path: Path) -> Iterator[list[Bytes]]:
    """Cut the text into chunks that each begin with a header line, in pieces not yet joined."""
    first = file.read(_CHUNK).removeprefix(codecs.BOM_UTF8).lstrip()
    if not first.startswith(b">"):
        cause = "this is not a FASTA, as it does not begin with a '>' line"
        raise InputError(
            path, cause, "Give the transcript sequences that the reads were aligned to"
        )
    pending = [np.frombuffer(first, np.uint8)]
    while more := file.read(_CHUNK):
        text, cut = np.frombuffer(more, np.uint8), more.rfind(b"\n>") + 1
        if cut:
            yield [*pending, text[:cut]]
            pending.clear()
        pending.append(text[cut:])
    yield pending


def _parse(pieces: list[Bytes]) -> _Part:
    text = np.concatenate([*pieces, _END])
    marks = np.flatnonzero(text == ord(">"))
    marks = marks[(marks == 0) | np.isin(text[marks - 1], (_NEWLINE, _RETURN))]
    entries = np.empty(len(marks), _ENTRY)
    letters = np.empty(len(text), np.uint8)
    packed = np.empty(len(text) // 2 + len(marks) + PADDING, np.uint8)
    edges = np.append(marks, len(text) - len(_END))
    letter_count, byte_count = _pack(text, edges, entries, letters, packed)
    spans = zip(entries["title_start"].tolist(), entries["title_stop"].tolist(), strict=True)
    chunk = text.data
    titles = [str(chunk[start:stop], errors="replace").strip() for start, stop in spans]
    return _Part(titles, entries, letters[:letter_count], packed[:byte_count])


@kernel
def _pack(
    text: Bytes, marks: Ints, entries: Records, letters: Bytes, packed: Bytes
) -> tuple[int, int]:
    """Fill `entries`, `letters` (as written, without white space) and `packed`."""
    letter_count = byte_count = 0
    for index in range(len(entries)):
        entry, at, stop = entries[index], marks[index] + 1, marks[index + 1]
        entry.title_start = at
        while at < stop and text[at] != _NEWLINE and text[at] != _RETURN:
            at += 1
        entry.title_stop = at

        own, length = letters[letter_count:], 0
        while at < stop:
            space = find_byte(text, at, 0, _SPACE)
            copy_bytes(text, at, space - at, own, length)
            at, length = space + 1, length + space - at
        own[length] = 0
        letter_count += length

        # A decoy chromosome is no transcript, so its bases need not be kept.
        size = (length + 1) // 2 if length <= LONGEST_TRANSCRIPT else 0
        pairs = packed[byte_count:]
        pack_letters(own, pairs[:size])
        entry.start, entry.length = 2 * byte_count, length
        entry.digest = mix(hash_bytes(pairs, 0, size), length)
        byte_count += size
    return letter_count, byte_count
