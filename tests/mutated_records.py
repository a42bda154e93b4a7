"""Feed damaged records to the reading kernels, with NUMBA_BOUNDSCHECK=1 in the environment.

Each fragment gets a buffer of its own, so that a stray read soon leaves it. Any exception but
InputError ends the script. `python mutated_records.py FOLDER [TRIALS]` prints the outcomes.
"""

import gzip
import json
import random
import sys
from collections import Counter
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from random_alignments import SEQUENCES, random_reads
from support import write_bam, write_fasta

from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam import batches
from bitseq_vb.formats.bam.header import split_header
from bitseq_vb.formats.bgzf import HEADROOM
from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.placement.alignments.fragments import Scorer
from bitseq_vb.placement.alignments.reader import targets_of
from bitseq_vb.placement.placements import PLACEMENT
from bitseq_vb.runtime.bits import PADDING
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import SERIAL
from bitseq_vb.targets.transcriptome import match_transcriptome

EDGE_VALUES = (
    0,
    1,
    15,
    255,
    600,
    0xFFFF,
    1 << 20,
    (1 << 28) - 1,
    (1 << 31) - 1,
    -(1 << 31),
    -1,
    -2,
)


def as_chunk(contents):
    return Pending(lambda: np.frombuffer(bytearray(HEADROOM) + contents + bytes(PADDING), np.uint8))


def with_xa_or_without_bases(records, rng):
    chance = rng.random()
    for record in records:
        if chance < 0.3 and record.bases != "*":
            hits = f"t150,+7,{record.cigar},2;t600,-590,{len(record.bases)}M,0;"
            record = record.but(tags=(*record.tags, f"XA:Z:{hits}"))
        if chance > 0.9 and record.bases != "*":  # As BAM stores a very long CIGAR.
            size = len(record.bases)
            record = record.but(cigar=f"{size}S{size}N", tags=(f"CG:B:I,{size << 4}",))
        yield record.but(bases="*", qualities="*") if 0.2 < chance < 0.45 else record


def mutate(contents, rng):
    """Damage the records of one fragment, most often where the sizes and positions are."""
    records, at = [], 0
    while at < len(contents):
        size = int.from_bytes(contents[at : at + 4], "little")
        records.append(bytearray(contents[at + 4 : at + 4 + size]))
        at += 4 + size
    for _ in range(rng.randint(1, 3)):
        record, kind = rng.choice(records), rng.randrange(6)
        if len(record) < 32:
            continue
        if kind == 0:
            record[rng.randrange(len(record))] = rng.randrange(256)
        elif kind == 1:
            record[rng.randrange(32)] ^= 1 << rng.randrange(8)
        elif kind == 2:
            at = rng.choice([0, 4, 8, 12, 16, 32 + record[8], rng.randrange(len(record))])
            record[at : at + 4] = rng.choice(EDGE_VALUES).to_bytes(4, "little", signed=True)
        elif kind == 3:
            del record[rng.randrange(len(record)) :]
        elif kind == 4:
            record[-rng.randint(1, 32)] = rng.choice(b",;+-0919MSHIDBZi\0")
        elif (at := 32 + record[8] + rng.randrange(8)) < len(record):  # In the CIGAR.
            record[at] ^= 1 << rng.randrange(8)
    damaged = bytearray().join(len(record).to_bytes(4, "little") + record for record in records)
    if rng.random() < 0.05:
        damaged[rng.randrange(4)] = rng.randrange(256)
    return damaged


def main(folder, trials):
    with pytest.raises(IndexError):  # The checks are on.
        batches.Batch(np.zeros(40, np.uint8), np.array([39])).name_hashes()

    def contents_with(records):
        return gzip.decompress(write_bam(folder / "in.bam", SEQUENCES, records).read_bytes())

    rng, start = random.Random(1), contents_with([])
    fragments = [
        contents_with(with_xa_or_without_bases(records, rng))[len(start) :]
        for records in chain(random_reads(1, 100), random_reads(2, 100, paired=True))
    ]
    header, _ = split_header(iter([as_chunk(start)]), "test")
    fasta = read_fasta(write_fasta(folder / "t.fa", SEQUENCES), SERIAL)
    transcriptome, numbers = match_transcriptome(header.names, header.lengths, fasta, "test")
    targets, genes = targets_of(header, transcriptome, numbers), transcriptome.gene_numbers
    scorer = Scorer(targets, transcriptome.sequences, lambda: genes, header, "test")

    outcomes = Counter()
    for _ in range(trials):
        try:
            for batch in batches.cut_batches(
                [as_chunk(mutate(rng.choice(fragments), rng))], "test"
            ):
                for placed in scorer(batch()).placed:
                    if placed.placements.dtype == PLACEMENT:
                        check(placed.placements, header.lengths)
            outcomes["scored"] += 1
        except InputError:
            outcomes["refused"] += 1
    for _ in range(trials // 10):
        damaged = bytearray(start)
        damaged[-rng.randint(1, 70)] = rng.choice([0, 1, 255, rng.randrange(256)])
        cut = rng.randrange(len(damaged))
        with suppress(InputError):
            split_header(map(as_chunk, [damaged[:cut], damaged[cut:]]), "test")
    print(json.dumps(outcomes))


def check(placements, lengths):
    """Later kernels trust a placement to lie within its transcript."""
    for transcript, start, length, cost in placements[
        ["transcript", "start", "length", "cost"]
    ].tolist():
        assert min(transcript, start, cost) >= 0
        assert start < start + length <= lengths[transcript]


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 20_000)
