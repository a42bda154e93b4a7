"""Reading a genome a contig at a time, so that it needs no index and is never held whole."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.formats.files import open_bytes

RIGHT_GENOME = "Give the genome that the reads were aligned to, and its own annotation"

Fetch = Callable[[int, int], str]
"""A contig's letters, from a start to a stop."""


def read_contigs(path: Path) -> Iterator[tuple[str, str]]:
    """Each contig's name and letters. The file may be plain, gzipped or bgzipped."""
    import pysam

    with _reading(path), pysam.FastxFile(str(path), persist=False) as contigs:
        for contig in contigs:
            yield contig.name or "", contig.sequence or ""


def visit_contigs(path: Path) -> Iterator[tuple[str, int, Fetch]]:
    """Each contig's name, length and letters. With an index, only what is fetched is read."""
    import pysam

    if _has_current_index(path):
        with _reading(path), pysam.FastaFile(str(path)) as fasta:
            for name, length in zip(fasta.references, fasta.lengths, strict=True):
                yield name, length, partial(fasta.fetch, name)
        return
    for name, letters in read_contigs(path):
        yield name, len(letters), partial(_slice, letters)
        del letters  # Or two chromosomes would be held while the next is read.


def _slice(letters: str, start: int, stop: int) -> str:
    return letters[start:stop]


def _has_current_index(path: Path) -> bool:
    """Whether a .fai is no older than a plain FASTA, and ends where that does."""
    index = Path(f"{path}.fai")
    try:
        length, offset, bases, width = map(int, index.read_bytes().split()[-4:])
        end = offset + length + (length - 1) // bases * (width - bases)
        is_newer = index.stat().st_mtime_ns >= path.stat().st_mtime_ns
    except (OSError, ValueError, ZeroDivisionError):
        return False
    return is_newer and 0 <= path.stat().st_size - end <= len("\r\n")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Replace pysam's messages about a bad file with one of ours."""
    import pysam

    if not path.is_fifo():  # A pipe can be read only once.
        with open_bytes(path) as file:
            if not file.read(1 << 10).lstrip(b"\xef\xbb\xbf \r\n").startswith(b">"):
                cause = "this is not a FASTA, as it does not begin with a '>' line"
                raise InputError(path, cause, RIGHT_GENOME)
    verbosity = pysam.set_verbosity(0)
    try:
        yield
    except (OSError, ValueError) as error:
        cause = "the file is truncated or corrupt"
        raise InputError(path, cause, "Copy or download it again") from error
    finally:
        pysam.set_verbosity(verbosity)
