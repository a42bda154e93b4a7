"""What the titles of reads say about their mates."""

import numpy as np

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.formats.fastq.text import Piece
from bitseq_vb.runtime.bits import load_u8, load_word
from bitseq_vb.runtime.jit import inlined, kernel
from bitseq_vb.runtime.text import find_byte

STRANGERS = -1
LONGEST_NAME = 254
"""All that a BAM record holds."""

_SPACE, _SLASH, _COLON, _TWO, _R = b" /:2R"
_SEPARATORS = tuple(b"/._:-")
_MATE_LETTERS = np.zeros((256, 256), np.bool_)
for _first, _second in (b"12", b"13", b"FR", b"fr"):  # Read 2 is 3 where the UMI has a file.
    _MATE_LETTERS[_first, _second] = _MATE_LETTERS[_second, _first] = True


@inlined
def name_size(text: Bytes, title: int) -> int:
    """A read's name is the first word of its title."""
    return find_byte(text, title, 0, _SPACE) - title


@inlined
def shared_name_size(text: Bytes, title: int, mate_text: Bytes, mate_title: int) -> int:
    """The length of two mates' name, less a suffix such as /1, .1 or _R1, or STRANGERS.

    The names must be equal, apart from one letter that tells the mates apart.
    """
    size, odd_one = name_size(text, title), -1
    if size != name_size(mate_text, mate_title):
        return STRANGERS
    at = 0
    while at + 8 <= size and load_word(text, title + at) == load_word(mate_text, mate_title + at):
        at += 8
    rest = load_word(text, title + at) ^ load_word(mate_text, mate_title + at)
    if at + 8 > size and rest & (1 << 8 * (size - at)) - 1 == 0:
        return size
    for index in range(at, size):
        own, mates = load_u8(text, title + index), load_u8(mate_text, mate_title + index)
        if own != mates:
            if odd_one >= 0 or not _MATE_LETTERS[own, mates]:
                return STRANGERS
            odd_one = index
    if size <= 2 or odd_one != size - 1:
        return size
    stem = size - 2 - (load_u8(text, title + size - 2) == _R)
    return stem if stem and load_u8(text, title + stem) in _SEPARATORS else size


@inlined
def is_second_read(text: Bytes, title: int) -> bool:
    """Whether a title is `name/2`, or Illumina's `name 2:N:0:...`."""
    stop = title + name_size(text, title)
    if load_u8(text, stop - 1) == _TWO and load_u8(text, max(stop - 2, 0)) == _SLASH:
        return True
    after = load_word(text, stop)
    return after & 0xFF00FFFFFF == _SPACE | _TWO << 8 | _COLON << 16 | _COLON << 32


def is_interleaved(piece: Piece) -> bool:
    """Whether mates follow one another. Reads numbered 1, 2, 3 or all named alike do not."""
    follows = np.empty(len(piece.entries), np.int64)
    _find_followers(piece, follows)
    pairs = (follows[1:] > follows[:-1]) & (np.append(follows[2:], 0) == 0)
    return bool(pairs.sum() > len(follows) / 4)


def starts_of_fragments(piece: Piece) -> Ints:
    """The reads of an interleaved piece that are not the mate of the one before."""
    follows = np.empty(len(piece.entries), np.int64)
    _find_followers(piece, follows)
    index = np.arange(len(follows))
    run_start = np.maximum.accumulate(np.where(follows, 0, index))
    return np.flatnonzero((index - run_start) % 2 == 0)


@kernel
def _find_followers(piece: Piece, follows: Ints) -> None:
    text, entries = piece.text, piece.entries
    for index in range(len(entries)):
        before, own = entries[max(index - 1, 0)].title, entries[index].title
        shared = shared_name_size(text, before, text, own)
        # Only a suffix may differ here, or read11 and read12 would be mates.
        is_whole = shared == name_size(text, own)
        for at in range(shared if is_whole else 0):
            if load_u8(text, before + at) != load_u8(text, own + at):
                shared = STRANGERS
        follows[index] = index > 0 and shared != STRANGERS
