"""Reading quant.sf, whose layout is fixed."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.output.salmon import QUANT_SF
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.study.folders import ResultFolder, different_references, intact

_HEADER = b"Name\tLength\tEffectiveLength\tTPM\tNumReads\n"
_ROW = np.dtype([("name", object), ("numbers", np.float64, 4)])


class Estimates(NamedTuple):
    """One sample's quant.sf, column by column."""

    names: list[str]
    lengths: Floats
    effective_lengths: Floats
    tpm: Floats
    counts: Floats


def read_estimates(sample: ResultFolder) -> Estimates:
    path = sample.path / QUANT_SF
    content = path.read_bytes()
    with intact(path):
        if not (content.startswith(_HEADER) and content.endswith(b"\n") and content != _HEADER):
            raise ValueError("the header or the end is wrong")
        lines = content.decode(errors="replace").split("\n")
        rows = np.loadtxt(lines, _ROW, comments=None, delimiter="\t", skiprows=1, ndmin=1)
        numbers = rows["numbers"].T.copy()
        if len(rows) != sample.meta["num_targets"] or not (
            0 <= numbers.min() <= numbers.max() < 1e12
        ):
            raise ValueError("a row is malformed or missing")
    return Estimates(rows["name"].tolist(), *numbers)


def in_one_order(
    samples: Sequence[ResultFolder], workers: Workers
) -> Iterator[tuple[Estimates, Estimates]]:
    """Each sample's estimates: with the rows of the first sample, and as its own file has them."""
    first = read_estimates(samples[0])

    def read(sample: ResultFolder) -> tuple[Estimates, Estimates]:
        own = ordered = read_estimates(sample)
        # Aligners list one FASTA's transcripts in different orders.
        if own.names != first.names:
            rows = {name: row for row, name in enumerate(own.names)}
            if unshared := rows.keys() ^ set(first.names):
                raise different_references(sample, samples[0], f"only one has {min(unshared)}")
            order = np.array([rows[name] for name in first.names])
            ordered = Estimates(first.names, *(column[order] for column in own[1:]))
        if not np.array_equal(ordered.lengths, first.lengths):
            raise different_references(sample, samples[0], "the transcripts' lengths differ")
        return ordered, own

    return chain([(first, first)], workers.map(read, samples[1:]))
