"""Genes cut from longer RNAs, whose reads a local aligner clips at their ends."""

import random

import pytest
from libraries import unrelated
from support import (
    FIRST,
    PAIRED,
    REVERSE,
    SECOND,
    Record,
    random_bases,
    write_bam,
    write_fasta,
)

SEQUENCES = unrelated(14, 300, 900) | {
    "short": random_bases(170, 1),
    "long": random_bases(2_000, 2),
}
READ, FLANK, FEWEST_ALIGNED = 100, 400, 35


def clipped(name, flag, gene, rna, start):
    """The read at `start` of the RNA, if enough of it is in the gene."""
    left = max(0, FLANK - start)
    right = max(0, start + READ - FLANK - len(SEQUENCES[gene]))
    if READ - left - right < FEWEST_ALIGNED:
        return []
    cigar = f"{left}S" * bool(left) + f"{READ - left - right}M" + f"{right}S" * bool(right)
    bases = rna[start : start + READ]
    return [Record(name, flag, gene, max(0, start - FLANK), cigar, bases, "I" * READ)]


@pytest.fixture
def count(quant, tmp_path):
    return lambda records: quant(
        write_bam(tmp_path / "in.bam", SEQUENCES, records),
        transcripts=write_fasta(tmp_path / "t.fa", SEQUENCES),
    )


@pytest.mark.parametrize("kept", ["single reads", "pairs", "pairs and orphans"])
def test_equal_molarity_gives_equal_tpm(count, kept):
    rng, records = random.Random(1), []
    for gene, bases in SEQUENCES.items():
        rna = random_bases(FLANK, f"{gene}<") + bases + random_bases(FLANK, f"{gene}>")
        for start in range(len(rna) - 300):
            name, far = f"{gene}.{start}", start + rng.randint(180, 220) - READ
            if kept == "single reads":
                records += clipped(name, REVERSE * (start % 2), gene, rna, start)
                continue
            mates = clipped(name, PAIRED | FIRST, gene, rna, start)
            mates += clipped(name, PAIRED | SECOND | REVERSE, gene, rna, far)
            records += mates if len(mates) == 2 or "orphans" in kept else []
    output = count(records)
    assert output.tpm["short"] / output.tpm["long"] == pytest.approx(1, abs=0.15)
    assert output.meta["library"]["open_ends"] > 0.85


@pytest.mark.parametrize(
    "follows",
    [
        lambda _: "A" * FLANK,
        lambda _: "AGATCGGAAGAGCACACGTCTGAACTCC" + "G" * FLANK,
        lambda _: random_bases(FLANK, "the adapter of another kit"),
        lambda name: random_bases(FLANK, name),
    ],
    ids=["poly(A)", "TruSeq", "unknown adapter", "UMI"],
)
def test_tails_and_adapters_do_not_open_an_end(count, follows):
    records = []
    for gene, bases in SEQUENCES.items():
        for start in range(FLANK, FLANK + len(bases), 2):
            name = f"{gene}.{start}"
            records += clipped(name, 0, gene, "N" * FLANK + bases + follows(name), start)
    assert count(records).meta["library"]["open_ends"] < 0.01
