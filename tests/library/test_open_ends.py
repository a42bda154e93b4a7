"""Genes cut from longer RNAs, whose reads a local aligner clips at their ends."""

import random

import numpy as np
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

from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.library.open_ends import OpenEnds
from bitseq_vb.placement.placements import PLACEMENT, SINGLE

SEQUENCES = unrelated(14, 300, 900) | {
    "t0": random_bases(320, 0),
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


@pytest.mark.parametrize(
    ("kept", "size"),
    [("single reads", 200), ("pairs", 200), ("pairs and orphans", 200), ("pairs and orphans", 280)],
)
def test_equal_molarity_gives_equal_tpm(count, kept, size):
    rng, records = random.Random(1), []
    for gene, bases in SEQUENCES.items():
        rna = random_bases(FLANK, f"{gene}<") + bases + random_bases(FLANK, f"{gene}>")
        for start in range(len(rna) - 300):
            name, far = f"{gene}.{start}", start + size + rng.randint(-20, 20) - READ
            if kept == "single reads":
                records += clipped(name, REVERSE * (start % 2), gene, rna, start)
                continue
            mates = clipped(name, PAIRED | FIRST, gene, rna, start)
            mates += clipped(name, PAIRED | SECOND | REVERSE, gene, rna, far)
            records += mates if len(mates) == 2 or "orphans" in kept else []
    output = count(records)
    assert output.tpm["short"] / output.tpm["long"] == pytest.approx(1, abs=0.15)
    assert output.meta["library"]["open_ends"] > 0.85


def sheared_with_flanks(flanks, reverse_share):
    """Single reads of every fragment of 250 bases, with so many bases on either side of a gene."""
    rng = random.Random(1)
    for gene, bases in SEQUENCES.items():
        before, after = flanks(gene)
        rna = random_bases(FLANK, f"{gene}<") + bases + random_bases(FLANK, f"{gene}>")
        for start in range(FLANK - before, FLANK + len(bases) + after - 249):
            for copy in range(4 if gene == "t0" else 1):
                reverse = rng.random() < reverse_share
                at = start + (250 - READ) * reverse
                yield from clipped(f"{gene}.{start}.{copy}", REVERSE * reverse, gene, rna, at)


@pytest.mark.parametrize(
    ("flanks", "reverse_share"),
    [
        (lambda _: (FLANK, 0), 0),
        (lambda _: (FLANK, 0), 1),
        (lambda _: (30, 30), 0.5),
        (lambda gene: (FLANK, FLANK) if gene[-1] in "1357" else (0, 0), 0.5),
    ],
    ids=["begun outside", "running out", "short UTRs", "closed among open"],
)
def test_ends_that_are_partly_open(quant, tmp_path, flanks, reverse_share):
    bam = write_bam(tmp_path / "in.bam", SEQUENCES, sheared_with_flanks(flanks, reverse_share))
    options = "--fragment-mean", 250, "--fragment-sd", 1, "--no-bias"
    tpm = quant(bam, *options, transcripts=write_fasta(tmp_path / "t.fa", SEQUENCES)).tpm
    assert tpm["t0"] / tpm["long"] == pytest.approx(4, rel=0.08)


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


def test_a_tail_a_few_bases_beyond_the_end_adds_only_those_bases(quant, tmp_path):
    records = []
    for gene, bases in SEQUENCES.items():
        rna = "N" * FLANK + bases + random_bases(6, f"{gene}>") + "A" * 60
        for start in range(FLANK + 150, len(rna) - READ):
            records += clipped(f"{gene}.{start}", REVERSE, gene, rna, start)
    bam = write_bam(tmp_path / "in.bam", SEQUENCES, records)
    options = "--fragment-mean", 250, "--fragment-sd", 1, "--no-bias"
    output = quant(bam, *options, transcripts=write_fasta(tmp_path / "t.fa", SEQUENCES))
    assert output.effective_lengths["t0"] == pytest.approx(71 + 6, abs=10)


def test_the_closed_shares_of_an_open_gene_add_up_to_the_places_of_a_closed_one():
    lengths, reach = FragmentLengths.normal(250, 20), FEWEST_ALIGNED
    starts = np.arange(-reach, 1_000 - READ + reach + 1)
    placements = np.zeros(len(starts), PLACEMENT)
    placements["start"], placements["kind"] = np.maximum(starts, 0), 2 * SINGLE
    placements["length"] = np.minimum(starts + READ, 1_000) - placements["start"]
    ends = OpenEnds(np.ones((2, 1)), np.zeros(1), reach)
    assert ends.closed_shares(placements, np.array([1_000]), lengths).sum() == pytest.approx(
        751, abs=1
    )
