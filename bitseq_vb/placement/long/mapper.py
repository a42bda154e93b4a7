"""Mapping long reads to transcripts with minimap2, through its binding mappy."""

import re
import struct
import tempfile
from array import array
from pathlib import Path
from typing import Any

import numpy as np

from bitseq_vb.arrays import Bytes, Ints, runs
from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.alternatives import index_names
from bitseq_vb.formats.bam.batches import Batch, Groups
from bitseq_vb.formats.bam.header import Header
from bitseq_vb.formats.bam.records import FIXED_FIELDS, REVERSE, SECONDARY, SKIP, SOFT_CLIP, tag_key
from bitseq_vb.formats.bases import NO_SEQUENCE, spell
from bitseq_vb.formats.fastq.records import Reads
from bitseq_vb.placement.alignments.fragments import Scorer
from bitseq_vb.placement.alignments.hits import TARGET, Targets
from bitseq_vb.placement.long.alignments import LongOutput
from bitseq_vb.placement.long.bam import LONGEST_SHORT_READ
from bitseq_vb.placement.scored_reads import KeepReads
from bitseq_vb.runtime.bits import PADDING
from bitseq_vb.targets.transcriptome import Transcriptome

_LONGEST_MERGED_PAIR = 700
_LONGEST_USUAL_SHORT_READ = 151
_NOISY_QUALITY = 15
"""Half of a short-read sequencer's bases are never this poor."""
_LONG_READ_NAME = re.compile(rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|m\d\w+/\d+/(ccs|\d+_\d+)")
"""Nanopore's or PacBio's."""
_READS_JUDGED = 1000
_MOST_HITS = 200
_FIELDS = struct.Struct("<iiiBBHHHiiii")
"""A BAM record's size, and its fixed fields."""
_LONG_CIGAR = struct.Struct("<HccI")
_MOST_OPERATIONS = 0xFFFF


def are_long(reads: Reads) -> bool:
    """By their lengths, or else by their names or qualities, as whole molecules can be short."""
    lengths = reads.lengths()

    def share_over(length: int) -> float:
        return float(lengths[lengths > length].sum() / max(lengths.sum(), 1))

    if share_over(LONGEST_SHORT_READ) > 0.1 and share_over(_LONGEST_MERGED_PAIR) > 0.01:
        return True
    # A short-read sequencer gives many reads of its full length.
    if share_over(_LONGEST_USUAL_SHORT_READ) <= 0.1 or share_over(lengths.max() - 1) > 0.25:
        return False
    data, bases_at = reads.batch.data, _bases_at(reads)
    name = data[reads.batch.records[0] + FIXED_FIELDS : bases_at[0]].tobytes()
    qualities_at = bases_at + (lengths + 1) // 2
    qualities = data[runs(qualities_at[:_READS_JUDGED], lengths[:_READS_JUDGED])]
    return bool(_LONG_READ_NAME.match(name) or np.median(qualities) <= _NOISY_QUALITY)


class LongReadMapper:
    """Gives minimap2's hits to the kernel for alignments, as secondary records of each read."""

    def __init__(
        self,
        transcriptome: Transcriptome,
        genes: Ints,
        source: str,
        threads: int,
        temp_dir: Path | None,
    ) -> None:
        try:
            import mappy
        except ImportError:
            remedy = "Run `pip install mappy`, or align with minimap2 and give the BAM"
            cause = "these are long reads, and mapping them needs mappy, which is not installed"
            raise InputError(source, cause, remedy) from None
        sequences, representative = transcriptome.sequences, transcriptome.representative
        is_distinct = representative == np.arange(len(representative))
        with tempfile.NamedTemporaryFile(dir=temp_dir, suffix=".fa") as fasta:
            for number in np.flatnonzero(is_distinct & (sequences.starts != NO_SEQUENCE)).tolist():
                fasta.write(b">%d\n%s\n" % (number, sequences.letters(number)))
            fasta.flush()
            self._aligner = mappy.Aligner(
                fasta.name, preset="map-ont", best_n=_MOST_HITS, n_threads=threads
            )
        entries = np.empty(len(representative), TARGET)
        entries["start"], entries["length"] = sequences.starts, sequences.lengths
        entries["transcript"] = representative
        targets = Targets(sequences.packed, entries, index_names([]))
        header = Header(transcriptome.names, sequences.lengths, sorted_by_position=False)
        self._scorer = Scorer(targets, sequences, lambda: genes, header, source)

    def __call__(self, keep: KeepReads | None, reads: Reads) -> list[LongOutput]:
        self._scorer.keep_reads = keep
        data, added = reads.batch.data, bytearray()
        records, edges = [], [0]
        each = reads.batch.records.tolist(), _bases_at(reads).tolist(), reads.lengths().tolist()
        for at, bases_at, length in zip(*each, strict=True):
            records.append(at)
            for hit in self._aligner.map(spell(data[bases_at:], length)) if length else ():
                records.append(len(data) + len(added))
                added += _record(hit, length)
            edges.append(len(records))
        both: Bytes = np.concatenate([data, np.frombuffer(added + bytes(PADDING), np.uint8)])
        groups = Groups(reads.batch.name_hashes(), np.array(edges))
        return [self._scorer.score_long(Batch(both, np.array(records, np.int64)), groups)]


def _bases_at(reads: Reads) -> Ints:
    """The records are unaligned, so they have no CIGAR."""
    return reads.batch.records + FIXED_FIELDS + reads.batch.data[reads.batch.records + 12]


def _record(hit: Any, length: int) -> bytes:
    left, right = (hit.q_st, length - hit.q_en)[:: hit.strand]
    words = [left << 4 | SOFT_CLIP, *(size << 4 | kind for size, kind in hit.cigar)]
    words.append(right << 4 | SOFT_CLIP)
    tag = b""
    if len(words) > _MOST_OPERATIONS:  # As BAM stores such a CIGAR.
        tag = _LONG_CIGAR.pack(tag_key("CG"), b"B", b"I", len(words)) + array("I", words).tobytes()
        words = [length << 4 | SOFT_CLIP, SKIP]
    rest = b"\0" + array("I", words).tobytes() + tag
    flag = SECONDARY | REVERSE * (hit.strand < 0)
    size = _FIELDS.size - 4 + len(rest)
    return (
        _FIELDS.pack(size, int(hit.ctg), hit.r_st, 1, 0, 0, len(words), flag, 0, -1, -1, 0) + rest
    )
