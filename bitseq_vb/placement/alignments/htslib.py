"""pysam's part: turning SAM and CRAM into BAM records, at C speed.

It runs in a process of its own, as pysam's samtools commands take over the standard streams and
the environment of the process that calls them.
"""

import fcntl
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path
from typing import IO

from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.header import RENAME_TRANSCRIPTS
from bitseq_vb.formats.bgzf import damaged
from bitseq_vb.targets.transcriptome import RIGHT_FASTA

Read = Callable[[int], bytes]
"""Gives the next bytes of a stream, about as many as asked for, and none at its end."""

PIECE = 1 << 20

_SAMTOOLS = """
import sys, pysam
command = getattr(pysam, sys.argv[1])
try:
    command(*sys.argv[2:], catch_stdout=False)
except pysam.SamtoolsError as error:
    sys.exit(error.value.partition("stderr=")[2])
sys.stderr.write(command.get_messages() or "")
"""
SAMTOOLS = (sys.executable, "-P", "-c", _SAMTOOLS)
# Of some of these htslib only warns, and then counts the read as unaligned or the file as whole.
_UNKNOWN_NAME = re.compile(r"unrecognized reference name (\S+?);")
_REPEATED_NAME = re.compile(r"(?:^\[E::.*Duplicate entry|Duplicated sequence) (\S+)")
_OTHER_BASES = re.compile(r"MD5 checksum reference mismatch(.*)")
_CUT = re.compile(r"EOF marker is absent")


@contextmanager
def converted_to_bam(
    read: Read,
    source: str,
    threads: int,
    temp_dir: Path | None,
    options: Sequence[str] = (),
    file: FileIO | None = None,
) -> Iterator[Read]:
    """Pass a stream through `samtools view -u`. Reading to its end raises if that failed.

    If the stream is a regular `file`, samtools reads that itself, from its start.
    """
    if file:
        file.seek(0)
    ours, theirs = os.pipe()
    command = [*SAMTOOLS, "view", "-u", "--no-PG", *options]
    # Its own thread and one of ours come before any helpers.
    command += ["-@", str(max(threads - 2, 0)), "-o", f"/dev/fd/{theirs}", "-"]
    with (
        os.fdopen(ours, "rb") as output,
        os.fdopen(theirs, "wb") as their_end,
        tempfile.TemporaryDirectory(prefix="bitseq-vb-", dir=temp_dir) as folder,
        Path(folder, "messages").open("w+", errors="replace") as messages,
    ):
        # With nowhere to look for references, htslib cannot turn to the network.
        environment = os.environ | {"REF_PATH": folder, "REF_CACHE": folder, "TMPDIR": folder}
        process = subprocess.Popen(
            command,
            stdin=file or subprocess.PIPE,
            stderr=messages,
            pass_fds=[theirs],
            env=environment,
        )
        failures: list[Exception] = []

        def read_converted(size: int) -> bytes:
            size = min(size, PIECE // 2)  # The pipe fills again while we work on this.
            data = output.read(size)
            if len(data) < size:
                status = process.wait()
                if failures:
                    raise failures[0]
                messages.seek(0)
                _check_messages(messages, status, source)
            return data

        try:
            their_end.close()
            for pipe in filter(None, (output, process.stdin)):
                with suppress(AttributeError, OSError):  # Only Linux lets us, and only so far.
                    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIECE)
            if process.stdin:
                # A daemon, so that a stalled writer upstream cannot keep us from exiting.
                feeding = read, process.stdin, failures
                threading.Thread(target=_feed, args=feeding, daemon=True).start()
            yield read_converted
        finally:
            process.kill()
            process.wait()


def _feed(read: Read, pipe: IO[bytes], failures: list[Exception]) -> None:
    """Copy a stream into a pipe. A failure is noted before the pipe closes."""
    with suppress(BrokenPipeError), pipe:
        try:
            while piece := read(PIECE):
                pipe.write(piece)
        except BrokenPipeError:
            pass  # The converter has stopped, and will say why.
        except Exception as error:
            failures.append(error)


def _check_messages(messages: Iterable[str], status: int, source: str) -> None:
    latest: deque[str] = deque(maxlen=3)
    for line in messages:
        if found := _UNKNOWN_NAME.search(line):
            cause = f"a read aligns to {found[1]}, which its header does not list"
            raise InputError(source, cause, "Keep the whole header that the aligner wrote")
        if found := _REPEATED_NAME.search(line):
            cause = f"the header has repeated names, such as {found[1]}"
            raise InputError(source, cause, RENAME_TRANSCRIPTS)
        if found := _OTHER_BASES.search(line):
            cause = f"the FASTA lacks or has other bases than this CRAM was made with{found[1]}"
            raise InputError(source, cause, RIGHT_FASTA)
        if _CUT.search(line):
            raise damaged(source, "the file is truncated: it has no end-of-file block")
        if line.strip() and not line.startswith("samtools view:"):
            latest.append(re.sub(r"^\[.*?\] *", "", line).strip())
    if status:
        said = "; ".join(latest) or f"exit status {status}"
        raise damaged(source, f"the file is truncated or corrupt ({said})")
