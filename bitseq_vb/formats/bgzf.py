"""Inflating BGZF, the blocked gzip of a BAM file, in whichever threads want it."""

import io
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from isal import igzip

from bitseq_vb.arrays import Bytes
from bitseq_vb.errors import InputError
from bitseq_vb.formats.files import GZIP_ERRORS
from bitseq_vb.runtime.bits import PADDING, load_u16, load_u32
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.pending import Pending

END_OF_FILE = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
HEADROOM = 1 << 16
"""Spare bytes before a chunk's contents, where the end of the chunk before can be put."""

_CHUNK = 2 << 20
_READ = 4 << 20
_HEADER, _FOOTER, _LARGEST_BLOCK = 18, 8, 1 << 16
# Inflating these around a chunk gives it its spare bytes, and saves copying it.
_BEFORE, _AFTER = igzip.compress(bytes(HEADROOM)), igzip.compress(bytes(PADDING))


def is_bgzf(head: bytes) -> bool:
    return head[:4] == END_OF_FILE[:4] and head[10:16] == END_OF_FILE[10:16]


def damaged(source: str, cause: str) -> InputError:
    remedy = "Copy or make the file again, and check that the program that wrote it finished"
    return InputError(source, cause, remedy)


def inflate(read: Callable[[int], bytes], source: str) -> Iterator[Pending[Bytes]]:
    """The contents in chunks, each with HEADROOM before it and PADDING after."""
    for blocks, size in _whole_blocks(read, source):
        yield Pending(partial(_inflate_blocks, blocks, HEADROOM + size + PADDING, source))


def _whole_blocks(read: Callable[[int], bytes], source: str) -> Iterator[tuple[Bytes, int]]:
    """Runs of blocks, with their inflated sizes."""
    rest, ended = np.zeros(0, np.uint8), False
    while more := read(_READ):
        rest = np.concatenate([rest, np.frombuffer(more, np.uint8)])
        while True:
            stop, size = _measure_blocks(rest)
            if stop < 0:
                raise damaged(source, "the file is corrupt: a compressed block has no header")
            if stop == 0:
                break
            blocks, rest = rest[:stop], rest[stop:]
            ended = blocks[-len(END_OF_FILE) :].tobytes() == END_OF_FILE
            yield blocks, size
    if len(rest) or not ended:
        raise damaged(source, "the file is truncated: it has no end-of-file block")


@kernel
def _measure_blocks(data: Bytes) -> tuple[int, int]:
    """Where a chunk's worth of whole blocks stops (−1 if corrupt), and its inflated size."""
    at = size = 0
    while size < _CHUNK and at + _HEADER <= len(data):
        stop = at + load_u16(data, at + 16) + 1
        has_magic = load_u32(data, at) == 0x04088B1F and load_u32(data, at + 12) == 0x00024342
        if not has_magic or stop < at + _HEADER + _FOOTER:
            return -1, 0
        if stop > len(data):
            break
        if load_u32(data, stop - 4) > _LARGEST_BLOCK:
            return -1, 0
        at, size = stop, size + load_u32(data, stop - 4)
    return at, size


def _inflate_blocks(blocks: Bytes, size: int, source: str) -> Bytes:
    members = io.BytesIO(b"".join([_BEFORE, blocks.data, _AFTER]))
    with suppress(*GZIP_ERRORS), igzip.open(members) as file:
        # One call takes all the blocks, without the GIL. Asking for more than they hold checks
        # every checksum. BytesIO takes the result over, and so makes it writable without a copy.
        contents = io.BytesIO(file.read(size + 1))
        chunk = np.frombuffer(contents.getbuffer(), np.uint8)
        if len(chunk) == size:
            return chunk
    raise damaged(source, "the file is corrupt: a compressed block fails its checks")
