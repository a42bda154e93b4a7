"""Reading a FASTA into packed sequences."""

import codecs
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, Records
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bases import CODES, Sequences
from bitseq_vb.formats.files import open_bytes
from bitseq_vb.limits import LONGEST_TRANSCRIPT
from bitseq_vb.runtime.bits import PADDING, hash_bytes, mix
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers

_CHUNK = 2 << 20
_NEWLINE, _RETURN, _SPACE = b"\n\r "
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


def read_fasta(path: Path, workers: Workers) -> Fasta:
    titles: list[str] = []
    entries = []
    sequence_hash = hashlib.sha256()
    # Room for a gzipped file's bases too. The pages that we do not touch cost nothing.
    packed, packed_size = np.empty(2 * path.stat().st_size, np.uint8), 0
    with open_bytes(path) as file:
        for part in workers.map(_parse, _whole_entries(file, path)):
            sequence_hash.update(part.letters.data)
            part.entries["start"] += 2 * packed_size
            titles += part.titles
            entries.append(part.entries)
            start, packed_size = packed_size, packed_size + len(part.packed)
            if packed_size + PADDING > len(packed):
                packed, full = np.empty(2 * packed_size + PADDING, np.uint8), packed
                packed[:start] = full[:start]
                del full
            packed[start:packed_size] = part.packed
    table = np.concatenate(entries)
    names = [title.split(maxsplit=1)[0] if title else "" for title in titles]
    return Fasta(
        path,
        titles,
        names,
        Sequences(packed[: packed_size + PADDING], table["start"].copy(), table["length"].copy()),
        table["digest"].copy(),
        sequence_hash.hexdigest(),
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
    text = np.concatenate(pieces)
    marks = np.flatnonzero(text == ord(">"))
    marks = marks[(marks == 0) | np.isin(text[marks - 1], (_NEWLINE, _RETURN))]
    entries = np.empty(len(marks), _ENTRY)
    letters = np.empty(len(text) + 1, np.uint8)
    packed = np.empty(len(text) // 2 + len(marks) + PADDING, np.uint8)
    letter_count, byte_count = _pack(text, np.append(marks, len(text)), entries, letters, packed)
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

        body, own, length = text[at:stop], letters[letter_count:], 0
        for position in range(len(body)):
            own[np.uint64(length)] = body[position]
            length += body[position] > _SPACE
        own[length] = 0
        letter_count += length

        # A decoy chromosome is no transcript, so its bases need not be kept.
        size = (length + 1) // 2 if length <= LONGEST_TRANSCRIPT else 0
        pairs = packed[byte_count:]
        for pair in range(size):
            pairs[pair] = CODES[own[2 * pair]] << 4 | CODES[own[2 * pair + 1]]
        entry.start, entry.length = 2 * byte_count, length
        entry.digest = mix(hash_bytes(pairs, 0, size), length)
        byte_count += size
    return letter_count, byte_count
