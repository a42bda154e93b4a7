"""Sequence the ends of fragments, with errors drawn from the base qualities."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from benchmarks.sequences import LETTERS, Transcripts, encode
from benchmarks.simulator.fragments import Fragments
from benchmarks.tables import Floats

CHUNK = 100_000
# Far more quality strings than a compressor's window holds, so that files shrink as real ones do.
QUALITY_STRINGS = 50_000
NAME_DIGITS = 9
# What each mate reads past the end of its fragment: TruSeq's adapters, each with an index. After
# them there is no signal, which two-colour instruments call G.
ADAPTERS = (
    "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTGAAAAAAAA",
    "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGTAGATCTCGGTGGTCGCCGTATCATTAAAAAAAA",
)

Bytes = NDArray[np.uint8]


def write_short_reads(
    paths: list[Path],
    transcripts: Transcripts,
    fragments: Fragments,
    read_length: int,
    forward_share: Floats | float,
    random: np.random.Generator,
) -> None:
    """Write one FASTQ file per path. Read 1 is on the transcript's strand in forward_share."""
    # Padded, since a read may be longer than what is left of the first or last transcript.
    windows = sliding_window_view(np.pad(transcripts.bases, read_length), read_length)
    forward_shares = np.broadcast_to(forward_share, len(fragments.start))
    qualities = draw_qualities(min(QUALITY_STRINGS, len(fragments.start)), read_length, random)
    error_rates = (10 ** (qualities / -10)).astype(np.float32)
    with ExitStack() as stack:
        files = [stack.enter_context(path.open("wb")) for path in paths]
        for first in range(0, len(fragments.start), CHUNK):
            serials = np.arange(first, min(first + CHUNK, len(fragments.start)))
            offsets = transcripts.offsets[fragments.transcript[serials]] + read_length
            sense = windows[offsets + fragments.start[serials]]
            antisense = 3 - windows[offsets + fragments.end[serials] - read_length][:, ::-1]
            forward = random.random((len(serials), 1)) < forward_shares[serials, None]
            for file, is_sense, adapter in zip(files, (forward, ~forward), ADAPTERS, strict=False):
                bases = np.where(is_sense, sense, antisense)
                read_through(bases, fragments.end[serials] - fragments.start[serials], adapter)
                chosen = random.integers(len(qualities), size=len(serials))
                wrong = random.random(bases.shape, np.float32) < error_rates[chosen]
                substitute(bases, wrong, random)
                file.write(fastq_records(serials, bases, qualities[chosen]))


def read_through(bases: Bytes, fragment_lengths: NDArray[np.int64], adapter: str) -> None:
    """Put the adapter, in place, after each fragment that is shorter than its read."""
    read_length = bases.shape[1]
    short = np.flatnonzero(fragment_lengths < read_length)
    past_end = np.arange(read_length) - fragment_lengths[short, None]
    tail = encode(adapter.ljust(read_length, "G"))
    bases[short] = np.where(past_end < 0, bases[short], tail[past_end.clip(0)])


def draw_qualities(count: int, read_length: int, random: np.random.Generator) -> Bytes:
    """Phred scores that differ between reads, sag towards the end, and dip at single bases."""
    shape = (count, read_length)
    badness = random.gamma(2, 0.5, (count, 1))
    sag = 5 * np.linspace(0, 1, read_length) ** 2
    dips = (random.random(shape) < 0.02 * badness) * random.uniform(5, 30, shape)
    scores = 41 - badness * (1 + sag + random.exponential(2, shape)) - dips
    return np.clip(scores, 2, 41).round().astype(np.uint8)


def substitute(bases: Bytes, wrong: NDArray[np.bool_], random: np.random.Generator) -> None:
    """Change the marked bases, in place, each to one of the other three."""
    bases[wrong] = (bases[wrong] + random.integers(1, 4, np.count_nonzero(wrong))) % 4


def fastq_records(serials: NDArray[np.int64], bases: Bytes, qualities: Bytes) -> bytes:
    """Records of equal width are the rows of one array, which spares a loop over reads."""

    def text(constant: bytes) -> Bytes:
        return np.tile(np.frombuffer(constant, dtype=np.uint8), (len(serials), 1))

    digits = serials[:, None] // 10 ** np.arange(NAME_DIGITS)[::-1] % 10
    name = (digits + ord("0")).astype(np.uint8)
    columns = [text(b"@r"), name, text(b"\n"), LETTERS[bases], text(b"\n+\n"), qualities + 33]
    return np.hstack([*columns, text(b"\n")]).tobytes()
