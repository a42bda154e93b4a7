"""Reading an annotation, whose format is told from its contents and not from its name."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bitseq_vb.arrays import Ints, Records, edges_of, runs
from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation.features import Annotation, Feature
from bitseq_vb.formats.annotation.gff3 import Gff3Features
from bitseq_vb.formats.annotation.gtf import GtfFeatures
from bitseq_vb.formats.annotation.lines import LINE, OTHER, read_lines
from bitseq_vb.formats.files import open_bytes
from bitseq_vb.runtime.garbage import without_collection
from bitseq_vb.runtime.ragged import join_arrays
from bitseq_vb.runtime.workers import Workers

PART = np.dtype([*LINE.descr, ("transcript", np.int32), ("contig", np.int32)])

_OPENING = 1 << 22
"""Bytes by which to tell the format. A GFF3 may begin by listing a great many contigs."""
_FEATURE = re.compile(
    rb"(?:^|\r)(?!#)(?:[^\t\n\r]*\t){3}\d+\t\d+\t[^\t\n]*\t[-+.?]\t[012.]\t([^\r\n]*)", re.MULTILINE
)
_GFF3_ATTRIBUTE = re.compile(rb'"?\s*\w+=|\.$')


@contextmanager
def open_annotation(path: Path) -> Iterator[tuple[BinaryIO, bool | None]]:
    """The file, and whether it is a GFF3 and not a GTF. That is None if it is neither."""
    with open_bytes(path) as raw:
        file = io.BufferedReader(raw, _OPENING)  # type: ignore[type-var]
        feature = _FEATURE.search(file.peek())
        yield file, bool(_GFF3_ATTRIBUTE.match(feature[1])) if feature else None


def read_annotation(path: Path, workers: Workers) -> Annotation:
    with open_annotation(path) as (file, is_gff3):
        if is_gff3 is None:
            cause = "this is not a GTF or a GFF3, as no line has their nine tab-separated columns"
            raise InputError(path, cause, "Give the annotation of the genome that was aligned to")
        return parse_annotation(file, path, is_gff3, workers, with_spellings=False)


@without_collection()
def parse_annotation(
    file: BinaryIO, path: Path, is_gff3: bool, workers: Workers, with_spellings: bool = True
) -> Annotation:
    """Spellings are needed only to join the annotation to a FASTA of transcripts."""
    features = (Gff3Features if is_gff3 else GtfFeatures)(with_spellings)
    contigs: dict[str, int] = {}
    contig_of: list[int] = []
    batches = []
    for lines, rows, kinds in read_lines(file, path, is_gff3, workers):
        lines["row"] += len(contig_of)
        batches.append(np.compress(lines["kind"] != OTHER, lines))
        for row, kind in zip(rows, kinds, strict=True):
            features.add(len(contig_of), row, kind)
            contig_of.append(contigs.setdefault(row.contig, len(contigs)))
    transcripts, parts = _parts(join_arrays(batches), features.owners(), len(contig_of))
    parts["contig"] = np.array(contig_of, np.int32)[parts["row"]]
    return Annotation(is_gff3, transcripts, list(contigs), parts, features.spellings, features.loci)


def _parts(
    lines: Records, owners: list[tuple[int, Feature]], row_count: int
) -> tuple[list[Feature], Records]:
    """The transcripts that have lines, and a copy of each line for each transcript that owns it."""
    has_lines = np.bincount(lines["row"], minlength=row_count).tolist()
    owners = [owner for owner in owners if has_lines[owner[0]]]
    first: dict[str, Feature] = {}
    for _, feature in owners:
        first.setdefault(feature.name, feature)
    numbers = {name: number for number, name in enumerate(first)}
    transcript_of: Ints = np.array([numbers[feature.name] for _, feature in owners], np.int32)
    counts = np.bincount(np.array([row for row, _ in owners], np.int64), minlength=row_count)
    copies = counts[lines["row"]]
    parts = np.empty(copies.sum(), PART)
    for field in LINE.names or ():
        parts[field] = np.repeat(lines[field], copies)
    parts["transcript"] = transcript_of[runs(edges_of(counts)[lines["row"]], copies)]
    return list(first.values()), parts
