"""Reading files that may be gzipped."""

import gzip
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, cast

from isal import igzip, igzip_lib

from bitseq_vb.errors import InputError

GZIP_MAGIC = b"\x1f\x8b"
GZIP_ERRORS = (EOFError, gzip.BadGzipFile, cast(type[Exception], igzip_lib.IsalError))


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    """Open a file or a pipe, and inflate it if it is gzipped."""
    with path.open("rb") as file:
        if not cast(io.BufferedReader, file).peek(2).startswith(GZIP_MAGIC):
            yield file
            return
        try:
            with igzip.open(file) as inflated:
                yield inflated
        except GZIP_ERRORS as error:
            cause = "the gzip data are truncated or corrupt"
            raise InputError(path, cause, "Copy or download the file again") from error
