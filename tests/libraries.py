"""Small simulated libraries, written with every exact place of each read."""

import random

from support import (
    FIRST,
    MATE_REVERSE,
    PAIRED,
    REVERSE,
    SECOND,
    SECONDARY,
    Record,
    random_bases,
    reverse_complement,
    write_bam,
    write_fasta,
)


def unrelated(count, shortest=800, longest=3_000):
    lengths = random.Random(count).choices(range(shortest, longest + 1), k=count)
    return {f"t{number}": random_bases(size, f"t{number}") for number, size in enumerate(lengths)}


def sheared(rng, bases, mean=250, sd=30):
    size = min(len(bases), round(rng.gauss(mean, sd)))
    start = rng.randint(0, len(bases) - size)
    return bases[start : start + size]


def aligned(name, piece, sequences, mates=0):
    """The piece as one read, or as a pair of reads of `mates` bases. Read 1 is at its start."""
    places = [
        (transcript, start, bases, bases is not piece)
        for bases in (piece, reverse_complement(piece))
        for transcript, sequence in sequences.items()
        if (start := sequence.find(bases)) >= 0
    ]
    for number, (transcript, start, bases, reverse) in enumerate(places):
        reads = [(REVERSE * reverse, start, bases)]
        if mates:
            left, right = (SECOND, FIRST) if reverse else (FIRST, SECOND)
            reads = [
                (PAIRED | left | MATE_REVERSE, start, bases[:mates]),
                (PAIRED | right | REVERSE, start + len(bases) - mates, bases[-mates:]),
            ]
        for flag, at, read in reads:
            flag |= SECONDARY * bool(number)
            yield Record(name, flag, transcript, at, f"{len(read)}M", read, "I" * len(read))


def write_library(folder, sequences, pieces, mates=0, name="in.bam"):
    """The BAM of these pieces, and the FASTA."""
    records = (
        record
        for number, piece in enumerate(pieces)
        for record in aligned(f"r{number}", piece, sequences, mates)
    )
    return write_bam(folder / name, sequences, records), write_fasta(folder / "t.fa", sequences)
