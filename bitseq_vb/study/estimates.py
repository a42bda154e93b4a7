"""Reading quant.sf. A large study has a hundred million rows of it, so a kernel parses them."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Bytes, Floats
from bitseq_vb.output.salmon import QUANT_SF
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.study.folders import ResultFolder, different_references, intact

_HEADER = b"Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
_TAB, _NEWLINE, _POINT, _ZERO, _NINE = b"\t\n.09"
_MOST_DIGITS = 18


class Estimates(NamedTuple):
    """One sample's quant.sf, column by column."""

    name_lines: bytes
    lengths: Floats
    effective_lengths: Floats
    tpm: Floats
    counts: Floats

    @property
    def names(self) -> list[str]:
        return self.name_lines.decode(errors="replace").split("\n")[:-1]


def read_estimates(sample: ResultFolder) -> Estimates:
    path = sample.path / QUANT_SF
    content = path.read_bytes()
    with intact(path):
        rows = sample.meta["num_targets"]
        if not (content.startswith(_HEADER) and content.endswith(b"\n") and rows < len(content)):
            raise ValueError("the header or the end is wrong")
        text = np.frombuffer(content, np.uint8, offset=len(_HEADER))
        names, numbers = np.empty_like(text), np.empty((4, rows))
        if (size := _parse(text, names, numbers)) < 0:
            raise ValueError("a row is malformed or missing")
    return Estimates(names[:size].tobytes(), *numbers)


def in_one_order(
    samples: Sequence[ResultFolder], workers: Workers
) -> Iterator[tuple[Estimates, Estimates]]:
    """Each sample's estimates: with the rows of the first sample, and as its own file has them."""
    first = read_estimates(samples[0])

    def read(sample: ResultFolder) -> tuple[Estimates, Estimates]:
        own = ordered = read_estimates(sample)
        # Aligners list one FASTA's transcripts in different orders.
        if own.name_lines != first.name_lines:
            rows = {name: row for row, name in enumerate(own.names)}
            if unshared := rows.keys() ^ set(first.names):
                raise different_references(sample, samples[0], f"only one has {min(unshared)}")
            order = np.array([rows[name] for name in first.names])
            ordered = Estimates(first.name_lines, *(column[order] for column in own[1:]))
        if not np.array_equal(ordered.lengths, first.lengths):
            raise different_references(sample, samples[0], "the transcripts' lengths differ")
        return ordered, own

    return chain([(first, first)], workers.map(read, samples[1:]))


@kernel
def _parse(text: Bytes, names: Bytes, numbers: Floats) -> int:
    """Split lines that all end in a line feed. Returns the size of `names`, or −1 for a fault."""
    columns, rows = numbers.shape
    at = size = 0
    for row in range(rows):
        if at == len(text):
            return -1
        while text[at] != _TAB:
            if text[at] == _NEWLINE:
                return -1
            names[size] = text[at]
            at, size = at + 1, size + 1
        names[size] = _NEWLINE
        size += 1
        for column in range(columns):
            at += 1
            start, digits, divisor = at, 0, 1.0
            while _ZERO <= text[at] <= _NINE:
                digits, at = 10 * digits + (text[at] - _ZERO), at + 1
            if text[at] == _POINT:
                at += 1
                while _ZERO <= text[at] <= _NINE:
                    digits, divisor, at = 10 * digits + (text[at] - _ZERO), 10 * divisor, at + 1
            ending = _NEWLINE if column == columns - 1 else _TAB
            if text[at] != ending or not 0 < at - start <= _MOST_DIGITS:
                return -1
            numbers[column, row] = digits / divisor
        at += 1
    return size if at == len(text) else -1
