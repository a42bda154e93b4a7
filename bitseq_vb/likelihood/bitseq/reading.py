"""Reading a .prob, with its .tr, into likelihoods."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.formats.bitseq_header import Header
from bitseq_vb.formats.files import open_bytes
from bitseq_vb.likelihood.bitseq import lines
from bitseq_vb.likelihood.bitseq.transcript_info import (
    find_info,
    numbered_transcripts,
    read_transcript_info,
)
from bitseq_vb.likelihood.merging import RowMerger
from bitseq_vb.likelihood.table import Likelihoods, Transcripts
from bitseq_vb.limits import LARGEST_RECORD, MOST_TRANSCRIPTS
from bitseq_vb.runtime.workers import Workers

BIN_WIDTH = 0.001
"""So narrow that the bound is that of the file's own values, and can be set beside BitSeq's."""

_CHUNK = 2 << 20
_WRITE_AGAIN = "Write or copy the file again"
_FAULTS = {
    lines.BAD_COUNT: "{word!r} is not a number of entries",
    lines.BAD_INDEX: "{word!r} is not a transcript's index",
    lines.UNKNOWN_INDEX: "the index {word} is beyond the {count:,} transcripts of {info}",
    lines.BAD_VALUE: "{word!r} is not a usable {kind}",
    lines.TOO_FEW: "it has fewer entries than it says",
    lines.TOO_MANY: "it has more entries than it says",
}
_REMEDIES = {
    lines.UNKNOWN_INDEX: "Give the .tr that was written with this file",
    lines.BAD_VALUE: "Write the file again; parseAlignment gives nan with --lenMu, and -inf for "
    "bases of quality 0",
}


def read_prob(path: Path, info: Path | None, workers: Workers) -> Likelihoods:
    """`info` is the .tr, by default the one beside the .prob."""
    with open_bytes(path) as file:
        comments, rest = _split_header(file.read(_CHUNK))
        header = Header(comments)
        is_log, mapped, total = _check_header(path, header)
        info = info or find_info(path)
        transcripts, warnings = _transcripts(path, info, header.numbers.get("M"))
        count, merger = len(transcripts.names), RowMerger(BIN_WIDTH, workers)

        def add(chunk: bytes) -> lines.Parsed:
            parsed = lines.parse_lines(chunk, count, is_log)
            merger.add(parsed.fragments)
            return parsed

        lines_read, fragments = len(comments), 0
        for parsed in workers.map(add, _whole_lines(path, rest, file)):
            lines_read += parsed.lines
            fragments += len(parsed.fragments.sizes)
            if parsed.fault:
                kind = "log probability" if is_log else "probability"
                fault = _FAULTS[parsed.fault].format(
                    word=parsed.word, count=count, info=info or "its header", kind=kind
                )
                remedy = _REMEDIES.get(parsed.fault, _WRITE_AGAIN)
                raise InputError(path, f"line {lines_read + 1}: {fault}", remedy)
    if fragments != mapped:
        cause = f"it has {fragments:,} fragments, but its header says Nmap {mapped}"
        raise InputError(path, cause, _WRITE_AGAIN)
    left_out = {"unaligned": total - mapped, "qc_failed": 0, "discordant": 0, "wrong_strand": 0}
    return Likelihoods(merger.finish(np.zeros(count)), transcripts, left_out, warnings=warnings)


def _split_header(opening: bytes) -> tuple[list[str], bytes]:
    """The lines before the first fragment's, and the text from there on."""
    text, comments = io.BytesIO(opening.removeprefix(codecs.BOM_UTF8)), []
    while (line := text.readline()).startswith(b"#") or line.isspace():
        comments.append(line.decode(errors="replace"))
    return comments, line + text.read()


def _check_header(path: Path, header: Header) -> tuple[bool, int, int]:
    """Whether the values are logarithms, the fragments in the file, and all that were seen."""
    if "Nmap" not in header.numbers:
        cause = "this is neither a .npz nor a .prob, which has '# Nmap' in its header"
        remedy = "Give a file from `bitseq-vb likelihoods` or parseAlignment; `quant` takes a BAM"
        raise InputError(path, cause, remedy)
    if not header.flags & {"LOGFORMAT", "NEWFORMAT"}:
        cause = "this is BitSeq's old .prob format, as its header has no LOGFORMAT or NEWFORMAT"
        raise InputError(path, cause, "Write it again with a current parseAlignment")
    mapped = header.numbers["Nmap"]
    total = header.numbers.get("Ntotal", mapped)
    if not mapped:
        raise InputError(path, "no fragment was aligned (Nmap is 0)", "Check the alignments")
    if total < mapped:
        raise InputError(path, f"Ntotal ({total}) is less than Nmap ({mapped})", _WRITE_AGAIN)
    return "LOGFORMAT" in header.flags, mapped, total


def _transcripts(prob: Path, info: Path | None, count: int | None) -> tuple[Transcripts, list[str]]:
    if info:
        return read_transcript_info(info, count)
    if not count or count > MOST_TRANSCRIPTS:
        cause = f"it has no .tr beside it, and no '# M' of 1 to {MOST_TRANSCRIPTS:,} transcripts"
        raise InputError(prob, cause, "Give --transcript-info the .tr that was written with it")
    return numbered_transcripts(prob, count)


def _whole_lines(path: Path, text: bytes, file: BinaryIO) -> Iterator[bytes]:
    """Cut `text` and the rest of the file into chunks that each end a line."""
    while True:
        if cut := text.rfind(b"\n") + 1:
            yield text[:cut]
        elif len(text) > LARGEST_RECORD:
            raise InputError(path, f"a line is longer than {LARGEST_RECORD >> 20} MB", _WRITE_AGAIN)
        more = file.read(_CHUNK)
        text = text[cut:] + more
        if not more:
            break
    if text.strip():
        raise InputError(path, "the last line has no end, so the file was cut short", _WRITE_AGAIN)
