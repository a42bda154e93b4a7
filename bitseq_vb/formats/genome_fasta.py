"""Reading a genome a contig at a time, so that it needs no index and is never held whole."""

from collections.abc import Iterator
from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.formats.files import open_bytes

RIGHT_GENOME = "Give the genome that the reads were aligned to, and its own annotation"


def read_contigs(path: Path) -> Iterator[tuple[str, str]]:
    """Each contig's name and letters. The file may be plain, gzipped or bgzipped."""
    import pysam

    if not path.is_fifo():  # A pipe can be read only once.
        with open_bytes(path) as file:
            if not file.read(1 << 10).lstrip(b"\xef\xbb\xbf \r\n").startswith(b">"):
                cause = "this is not a FASTA, as it does not begin with a '>' line"
                raise InputError(path, cause, RIGHT_GENOME)
    verbosity = pysam.set_verbosity(0)
    try:
        with pysam.FastxFile(str(path), persist=False) as contigs:
            for contig in contigs:
                yield contig.name or "", contig.sequence or ""
    except (OSError, ValueError) as error:
        cause = "the file is truncated or corrupt"
        raise InputError(path, cause, "Copy or download it again") from error
    finally:
        pysam.set_verbosity(verbosity)
