"""One sample's coverage of a gene, from its assignments, and what the model expects."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile
from zlib import error as DeflateError

import numpy as np
import pysam

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.assignments.bam import stamp_of
from bitseq_vb.assignments.summary import SUMMARY, Summary
from bitseq_vb.errors import InputError
from bitseq_vb.study.folders import ResultFolder
from bitseq_vb.study.view.axis import Axis
from bitseq_vb.targets.genome.contigs import Contigs
from bitseq_vb.targets.genome.intervals import APART

OTHER_GENES = "other genes"
_MAKE_THEM = "Run `bitseq-vb quant` on this sample again, adding `--assignments FILE.bam`"
_LONGEST_INSERT = 400
"""Mates that lie further apart are taken to have an intron between them."""
_SPAN = np.dtype([("start", np.int64), ("stop", np.int64), ("posterior", np.float64)])

_Spans = list[tuple[int, int, float]]


@dataclass(frozen=True)
class Tracks:
    """Coverage is in fragments, at each of the axis's points. Arrays have a row per isoform."""

    name: str
    counts: Floats
    low: Floats
    high: Floats
    gene_interval: tuple[float, float]
    assigned: Floats
    expected: Floats
    """NaN outside the isoform's exons."""
    background: dict[str, Floats]
    """By kind."""


def read_summary(sample: ResultFolder) -> Summary:
    path = sample.path / SUMMARY
    if not path.is_file():
        raise InputError(sample.path, "it was quantified without --assignments", _MAKE_THEM)
    try:
        return Summary.read(path)
    except (ValueError, KeyError, EOFError, BadZipFile, DeflateError) as error:
        raise InputError(path, "this file is damaged", _MAKE_THEM) from error


def read_tracks(sample: ResultFolder, summary: Summary, rows: list[int], axis: Axis) -> Tracks:
    names, bases = [summary.names[row] for row in rows], list(map(axis.bases_of, range(len(rows))))
    assigned, background = np.zeros((len(rows), len(axis.points))), {}
    with _opened(sample, summary) as bam:
        if summary.in_genome_coordinates:
            on_isoforms, others = _spans(_on_genome(bam, axis), names)
            for isoform, name in enumerate(names):
                assigned[isoform] = _depth(on_isoforms[name], axis.points) * (bases[isoform] >= 0)
            background = {kind: _depth(spans, axis.points) for kind, spans in others.items()}
        for isoform, row in enumerate([] if summary.in_genome_coordinates else rows):
            reads = bam.fetch(tid=row, start=0, stop=max(int(summary.lengths[row]), 1))
            on_isoforms, others = _spans(((read, 0) for read in reads), names)
            assigned[isoform] = _depth(on_isoforms[names[isoform]], bases[isoform])
            for kind, spans in others.items():
                background[kind] = background.get(kind, 0) + _depth(spans, bases[isoform])

    expected = np.zeros_like(assigned)
    for isoform, row in enumerate(rows):
        for chances in summary.coverage[summary.expressed == row]:
            middles = (np.arange(len(chances)) + 0.5) * summary.lengths[row] / len(chances)
            expected[isoform] = summary.counts[row] * np.interp(bases[isoform], middles, chances)
        expected[isoform, bases[isoform] < 0] = np.nan
    low, high, gene_low, gene_high = summary.intervals[:, rows]
    counts, interval = summary.counts[rows], (gene_low[0], gene_high[0])
    return Tracks(sample.name, counts, low, high, interval, assigned, expected, background)


@contextmanager
def _opened(sample: ResultFolder, summary: Summary) -> Iterator[pysam.AlignmentFile]:
    """The BAM may have moved along with the folder, have stayed behind, or have been put in it."""
    relative, absolute = summary.paths
    places = [sample.path.resolve() / relative, Path(absolute), sample.path / Path(absolute).name]
    existing = [path.resolve() for path in places if path.is_file()]
    if not existing:
        cause = f"its assignments are no longer at {absolute}"
        raise InputError(sample.path, cause, f"Move that file and its index here. Or: {_MAKE_THEM}")
    own = [path for path in existing if stamp_of(path) == summary.stamp]
    if not own:
        cause = f"these are not the assignments of {sample.path}, as the file has been replaced"
        raise InputError(existing[0], cause, f"{_MAKE_THEM} with a file of its own")
    verbosity = pysam.set_verbosity(0)
    try:
        with pysam.AlignmentFile(str(own[0])) as bam:
            if not bam.has_index():
                raise InputError(own[0], "its index is missing", "Run `samtools index` on it")
            yield bam
    except (OSError, ValueError, KeyError) as error:
        raise InputError(own[0], "this file or its index is damaged", _MAKE_THEM) from error
    finally:
        pysam.set_verbosity(verbosity)


def _on_genome(bam: pysam.AlignmentFile, axis: Axis) -> Iterator[tuple[pysam.AlignedSegment, int]]:
    """The reads near the gene, each with its contig's origin on the axis."""
    found = Contigs(Path(), list(bam.references), np.array(bam.lengths)).find(axis.contigs)
    for contig, start, stop in axis.regions:
        margin = _LONGEST_INSERT + int(axis.knots[1] - axis.knots[0])
        if found[contig] >= 0:
            reads = bam.fetch(
                tid=int(found[contig]), start=max(start - margin, 0), stop=stop + margin
            )
            yield from ((read, contig * APART) for read in reads)


def _spans(
    reads: Iterator[tuple[pysam.AlignedSegment, int]], isoforms: list[str]
) -> tuple[dict[str, _Spans], dict[str, _Spans]]:
    """What the fragments cover, the bases between mates included: by isoform, and by other kind."""
    on_isoforms: dict[str, _Spans] = {name: [] for name in isoforms}
    others: dict[str, _Spans] = defaultdict(list)
    for read, origin in reads:
        name = str(read.get_tag("ZT")) if read.has_tag("ZT") else None
        if name in on_isoforms:
            spans = on_isoforms[name]
        else:
            spans = others[OTHER_GENES if name else str(read.get_tag("ZB"))]
        blocks, mate_start = _blocks(read), read.next_reference_start
        if read.template_length > 0:  # Its mate covers the rest.
            if name in on_isoforms or mate_start - blocks[-1][1] <= _LONGEST_INSERT:
                blocks[-1][1] = mate_start
            blocks = [
                [start, min(stop, mate_start)] for start, stop in blocks if start < mate_start
            ]
        posterior = float(read.get_tag("ZW"))
        spans += [(origin + start, origin + stop, posterior) for start, stop in blocks]
    return on_isoforms, others


def _blocks(read: pysam.AlignedSegment) -> list[list[int]]:
    """Unlike pysam's, these run on over deletions, which long reads are full of."""
    blocks = [[read.reference_start, read.reference_start]]
    for operation, size in read.cigartuples or ():
        if operation == pysam.CREF_SKIP:
            blocks.append([blocks[-1][1] + size] * 2)
        elif operation in (pysam.CMATCH, pysam.CDEL, pysam.CEQUAL, pysam.CDIFF):
            blocks[-1][1] += size
    return blocks


def _depth(spans: _Spans, points: Ints) -> Floats:
    table, depth = np.array(spans, _SPAN), np.zeros(len(points))
    for end, sign in (("start", 1), ("stop", -1)):
        table = table[np.argsort(table[end])]
        passed = np.searchsorted(table[end], points, "right")
        depth += sign * np.append(0, np.cumsum(table["posterior"]))[passed]
    return np.maximum(depth, 0)
