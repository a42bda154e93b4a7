"""Decoding CRAM against the user's FASTA, and nothing else.

A CRAM stores only how reads differ from their reference. htslib wants that under the CRAM's own
names, so it gets a temporary copy.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.bam.opening import open_with_pysam
from bitseq_vb.placement.alignments.htslib import PIECE, Read, converted_to_bam

MAGIC = b"CRAM"
_FIRST_CONTAINER = 26
"""Where the container that holds the header begins, with the size of its contents."""
_CONTAINER_FIELDS = 1 << 10
"""More bytes than a container's other fields need."""
_CHECKSUM = re.compile(r"(?m)^@SQ(?=.*\tSN:([^\t\n]+))(?=.*\tM5:(\w+))")
_END_OF_FILE_MARK = b"\xe0EOF"


class Bases(NamedTuple):
    """The sequences that a FASTA has for the entries of a header, under the header's names."""

    sequences: Iterable[tuple[str, bytes]]
    path: Path
    remedy: str
    as_written: Iterable[tuple[str, bytes]] = ()
    """A second try, for those whose checksum fails: packed bases have lost any U or X."""


def is_cut(head: bytes, tail: bytes) -> bool:
    """Whether these are the two ends of a version 3 CRAM that lacks its last container."""
    return head.startswith(MAGIC + b"\3") and _END_OF_FILE_MARK not in tail


@contextmanager
def as_bam(
    read: Read,
    source: str,
    bases_for: Callable[[Header], Bases],
    threads: int,
    temp_dir: Path | None,
    file: FileIO | None = None,
) -> Iterator[Read]:
    """`file` is as for `converted_to_bam`."""
    unread = [_read_past_header(read)]

    def read_from_start(size: int) -> bytes:
        return unread.pop() if unread else read(size)

    opening = open_with_pysam(unread, source)
    header, checksums = Header.of(opening), dict(_CHECKSUM.findall(opening.text))
    header.check(source)
    with tempfile.TemporaryDirectory(prefix="bitseq-vb-", dir=temp_dir) as folder:
        reference = Path(folder, "reference.fa")
        try:
            _write_reference(header, bases_for(header), checksums, reference, source)
        except OSError as error:
            cause = f"cannot write temporary data here ({error.strerror})"
            remedy = "Free some space, or set --temp-dir"
            raise InputError(Path(folder).parent, cause, remedy) from error
        options = ["-T", str(reference), "--input-fmt-option", "decode_md=0"]
        with converted_to_bam(read_from_start, source, threads, temp_dir, options, file) as bam:
            yield bam


def _read_past_header(read: Read) -> bytes:
    data = bytearray(read(PIECE))
    size = int.from_bytes(data[_FIRST_CONTAINER : _FIRST_CONTAINER + 4], "little", signed=True)
    while len(data) < _FIRST_CONTAINER + _CONTAINER_FIELDS + size and (more := read(PIECE)):
        data += more
    return bytes(data)


def _write_reference(
    header: Header, bases: Bases, checksums: dict[str, str], path: Path, source: str
) -> None:
    """Write a FASTA and its index.

    The bases are checked here because htslib does not check them where reads of many transcripts
    are stored together, and reads decoded against wrong bases would match those perfectly.
    """
    missing = dict(zip(header.names, header.lengths.tolist(), strict=True))
    with path.open("wb") as fasta, Path(f"{path}.fai").open("wb") as index:

        def write(name: str, letters: bytes) -> None:
            fasta.write(b">%b\n" % name.encode())
            size = len(letters)
            index.write(
                b"%b\t%d\t%d\t%d\t%d\n" % (name.encode(), size, fasta.tell(), size, size + 1)
            )
            fasta.writelines((letters, b"\n"))

        def write_if_right(name: str, letters: bytes) -> bool:
            checksum = hashlib.md5(letters, usedforsecurity=False).hexdigest()
            if is_right := checksums.get(name, checksum).lower() == checksum:
                write(name, letters)
                del missing[name]
            return is_right

        wrong = {name for name, letters in bases.sequences if not write_if_right(name, letters)}
        for name, letters in bases.as_written if wrong else ():
            if name in wrong:
                write_if_right(name, letters)
        if name := next((name for name in missing if name in wrong), ""):
            cause = f"{name} has other bases here than {source} was made with"
            raise InputError(bases.path, cause, bases.remedy)
        for name, length in missing.items():
            # Without a stand-in, htslib would follow the address in the header's UR field.
            write(name, b"N" * length)
