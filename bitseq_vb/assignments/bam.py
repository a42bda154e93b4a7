"""The file itself. pysam makes its header, and sorts, compresses and indexes it."""

import gzip
import os
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pysam

from bitseq_vb.arrays import Bytes, Ints
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.header import BAM_MAGIC
from bitseq_vb.output.staging import staged_file
from bitseq_vb.placement.alignments.htslib import SAMTOOLS
from bitseq_vb.version import __version__

PROGRAM = "bitseq-vb-assignments"
_INDICES = _BAI, _CSI = ".bai", ".csi"
_LONGEST_FOR_BAI = (1 << 29) - 1
_SORT_MEGABYTES = 512


def stamp_of(path: Path) -> str | None:
    """What ties a file of assignments to its result. None for a file of any other kind."""
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        if file.read(8).startswith(BAM_MAGIC):
            # Only this line is read, as the references of a whole transcriptome follow it.
            _, line = file.readline(100), file.readline(200)
            if line.startswith(f"@PG\tID:{PROGRAM}\t".encode()):
                return line.rpartition(b" ")[2].strip().decode(errors="replace")
    return None


@contextmanager
def staged_bam(path: Path, inputs: Iterable[str], folder: Path | None) -> Iterator[Path]:
    """Give a temporary path, which replaces `path` and its index if the block succeeds."""
    if path.suffix.lower() != ".bam":
        raise InputError(path, "assignments are written as a BAM file", "End the name in .bam")
    if folder and folder.resolve().is_relative_to(path.resolve()):
        raise InputError(path, "the output folder needs this name", "Name another file")
    if path.exists() and not path.is_dir():
        others = (os.fstat(0) if name == "-" else Path(name).stat() for name in inputs)
        if any(os.path.samestat(path.stat(), other) for other in others):
            raise InputError(path, "the assignments would overwrite this input", "Name a new file")
        if not path.is_file() or stamp_of(path) is None:
            cause = "the assignments would overwrite this, which bitseq-vb did not write"
            raise InputError(path, cause, "Move it, or name another file")
    for index in (Path(f"{path}{suffix}") for suffix in _INDICES):
        if index.is_dir():
            raise InputError(index, "this folder is in the index's way", "Name another file")
    with staged_file(path) as stage:
        yield stage
        for suffix in _INDICES:
            Path(f"{path}{suffix}").unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                Path(f"{stage}{suffix}").replace(f"{path}{suffix}")


def write_sorted(
    path: Path,
    names: Sequence[str],
    lengths: Ints,
    stamp: str,
    records: Iterable[Bytes],
    threads: int,
    temp_dir: Path | None,
) -> None:
    """`path` must be in a folder of its own."""
    # With helpers, samtools leaves all the compressing to them.
    helpers = threads if threads > 1 else 0
    index = _CSI if lengths.max() > _LONGEST_FOR_BAI else _BAI
    with (
        tempfile.TemporaryDirectory(prefix="bitseq-vb-", dir=temp_dir) as folder,
        Path(folder, "messages").open("w+", errors="replace") as messages,
    ):
        header = _header(Path(folder, "header.bam"), names, lengths, stamp)
        command = [*SAMTOOLS, "sort", "--no-PG", "--write-index", "-@", str(helpers)]
        command += ["-l", "1", "-m", f"{max(_SORT_MEGABYTES // threads, 32)}M"]
        command += ["-T", str(Path(folder, "part").resolve())]
        # The files are renamed later, as htslib would take a name such as s3:a.bam for an address.
        command += ["-o", f"sorted.bam##idx##index{index}"]
        process = subprocess.Popen(
            [*command, "-"], stdin=subprocess.PIPE, stderr=messages, cwd=path.parent
        )
        try:
            assert process.stdin is not None
            with suppress(BrokenPipeError), process.stdin:  # It has stopped, and will say why.
                process.stdin.write(header)
                process.stdin.writelines(piece.data for piece in records)
            if process.wait():
                messages.seek(0)
                cause = f"sorting and writing failed ({' '.join(messages.read().split())[:300]})"
                remedy = "Check the free space there and in the temp folder"
                raise InputError(path.parent.parent / path.name, cause, remedy)
        finally:
            process.kill()
            process.wait()
    (path.parent / "sorted.bam").replace(path)
    (path.parent / f"index{index}").replace(f"{path}{index}")


def _header(path: Path, names: Sequence[str], lengths: Ints, stamp: str) -> bytes:
    lines = ["@HD\tVN:1.6\tSO:coordinate"]
    lines.append(f"@PG\tID:{PROGRAM}\tPN:bitseq-vb\tVN:{__version__}\tDS:result {stamp}")
    # SAM allows no empty reference.
    lengths = lengths.clip(min=1)
    lines += map("@SQ\tSN:{}\tLN:{}".format, names, lengths.tolist())
    header = pysam.AlignmentHeader.from_text("\n".join([*lines, ""]))
    pysam.AlignmentFile(str(path), "wb0", header=header).close()
    return gzip.decompress(path.read_bytes())
