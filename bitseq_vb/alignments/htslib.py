"""pysam's part: turning SAM and CRAM into BAM records, at C speed.

It runs in a process of its own, as pysam's samtools commands take over the standard streams and
the environment of the process that calls them.
"""

import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import numpy as np

from bitseq_vb.alignments.bgzf import damaged
from bitseq_vb.alignments.header import Header
from bitseq_vb.errors import InputError
from bitseq_vb.reference.fasta import Fasta
from bitseq_vb.reference.transcriptome import RIGHT_FASTA, match_transcriptome

Read = Callable[[int], bytes]

_VIEW = """
import sys, pysam
try:
    pysam.view(*sys.argv[1:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2])
sys.stderr.write(pysam.view.get_messages() or "")
"""
# htslib only warns of these, and then counts the read as unaligned or the file as whole.
_FATAL_WARNING = re.compile(r"unrecognized reference name|EOF marker is absent|Duplicate")
_PIECE = 1 << 20


@contextmanager
def sam_as_bam(read: Read, source: str, threads: int) -> Iterator[Read]:
    """Convert anything that htslib reads without a reference."""
    failure: list[Exception] = []

    def feed(pipe: IO[bytes]) -> None:
        with suppress(BrokenPipeError), pipe:
            try:
                while piece := read(_PIECE):
                    pipe.write(piece)
            except BrokenPipeError:
                raise
            except (InputError, OSError) as error:
                failure.append(error)

    with _view(["-"], source, threads, failure) as (pipe, converted):
        # A daemon, so that a stalled writer upstream cannot keep us from exiting.
        threading.Thread(target=feed, args=[pipe], daemon=True).start()
        yield converted


@contextmanager
def cram_as_bam(
    read: Read, source: str, fasta: Fasta, threads: int, temp_dir: Path | None
) -> Iterator[Read]:
    """Decode against the user's FASTA, rewritten with the names that the CRAM uses."""
    import pysam

    with tempfile.TemporaryDirectory(prefix="bitseq-vb-", dir=temp_dir) as folder:
        cram, reference = Path(source), Path(folder, "reference.fa")
        if source == "-" or not cram.is_file():  # The header is needed twice.
            cram = Path(folder, "piped.cram")
            with cram.open("wb") as copy:
                while piece := read(_PIECE):
                    copy.write(piece)
        verbosity = pysam.set_verbosity(0)
        try:
            with pysam.AlignmentFile(str(cram.absolute()), check_sq=False) as file:
                header = Header(list(file.references), np.array(file.lengths, np.int64), False)
        except (OSError, ValueError) as error:
            raise damaged(source, f"the CRAM is truncated or corrupt ({error})") from error
        finally:
            pysam.set_verbosity(verbosity)
        header.check(source)
        match_transcriptome(header.names, header.lengths, fasta, source).write_fasta(reference)
        arguments = [
            "-T",
            str(reference),
            "--input-fmt-option",
            "decode_md=0",
            str(cram.absolute()),
        ]
        with _view(arguments, source, threads, []) as (pipe, converted):
            pipe.close()
            yield converted


@contextmanager
def _view(
    arguments: list[str], source: str, threads: int, failure: list[Exception]
) -> Iterator[tuple[IO[bytes], Read]]:
    """Run `samtools view -u`. Gives its input, and a reader that fails if the conversion did."""
    ours, theirs = os.pipe()
    command = [sys.executable, "-P", "-c", _VIEW, "-u", "--no-PG", "-o", f"/dev/fd/{theirs}"]
    command += ["-@", str(threads - 1 if threads > 2 else 0), *arguments]
    with (
        os.fdopen(ours, "rb") as output,
        tempfile.TemporaryDirectory(prefix="bitseq-vb-") as folder,
        Path(folder, "messages").open("w+", errors="replace") as messages,
    ):
        # With nowhere to look for references, htslib cannot turn to the network.
        environment = os.environ | {"REF_PATH": folder, "REF_CACHE": folder, "TMPDIR": folder}
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stderr=messages, pass_fds=[theirs], env=environment
            )
        finally:
            os.close(theirs)

        def read(size: int) -> bytes:
            data = output.read(size)
            if len(data) < size:
                status = process.wait()
                if failure:
                    raise failure[0]
                messages.seek(0)
                _check_messages(messages, status, source)
            return data

        try:
            yield cast(IO[bytes], process.stdin), read
        finally:
            process.kill()
            process.wait()


def _check_messages(messages: IO[str], status: int, source: str) -> None:
    lines = [
        re.sub(r"^\[.*?\] *", "", line).strip()
        for line in messages
        if line.strip() and (status or _FATAL_WARNING.search(line))
    ]
    if not lines and not status:
        return
    said = "; ".join(lines[:3]) or f"exit status {status}"
    if re.search("MD5|fetch reference|populate reference", said):
        cause = f"the FASTA lacks or has other bases than this CRAM was written with ({said})"
        raise InputError(source, cause, RIGHT_FASTA)
    if "Duplicate" in said:
        cause = f"the header has repeated names ({said})"
        raise InputError(source, cause, "Mend the annotation or FASTA, and align again")
    raise damaged(source, f"the file is truncated or corrupt ({said})")
