"""Having pysam open a stream and read its header, while we keep the bytes to read them again."""

import os
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from bitseq_vb.arrays import Ints
from bitseq_vb.formats.bgzf import damaged


class Opening(NamedTuple):
    names: list[str]
    """Bytes that are not UTF-8 are kept as surrogates."""
    lengths: Ints
    text: str


def open_with_pysam(pieces: Iterable[bytes | memoryview], source: str) -> Opening:
    """Take pieces of SAM, BAM or CRAM until pysam has read the header, and perhaps a few more."""
    finished = threading.Event()

    def parse(pipe: BinaryIO) -> Opening:
        try:
            return _parse(pipe)
        finally:
            finished.set()
            pipe.read()  # So that the writer is not left waiting.

    outlet, inlet = os.pipe()
    with os.fdopen(outlet, "rb") as theirs, ThreadPoolExecutor(1) as thread:
        with os.fdopen(inlet, "wb") as ours:
            opening = thread.submit(parse, theirs)
            for piece in pieces:
                ours.write(piece)
                if finished.is_set():
                    break
        try:
            return opening.result()
        except (OSError, ValueError) as error:
            raise damaged(source, "the file is truncated or corrupt within its header") from error


def _parse(pipe: BinaryIO) -> Opening:
    with (
        _quiet_pysam() as pysam,
        pysam.AlignmentFile(pipe, check_sq=False, ignore_truncation=True) as file,
    ):
        return Opening(list(file.references), np.array(file.lengths, np.int64), str(file.header))


@contextmanager
def _quiet_pysam() -> Iterator[Any]:
    """We explain faults ourselves. The settings are the process's, so they are put back."""
    import pysam

    verbosity = pysam.set_verbosity(0)
    handler = pysam.set_encoding_error_handler("surrogateescape")
    try:
        yield pysam
    finally:
        pysam.set_verbosity(verbosity)
        pysam.set_encoding_error_handler(handler)
