"""Alignments that lack hits give the counts of those that have them all."""

import random

import pytest
from reads import unrelated
from support import (
    COMMAND,
    SAMPLE,
    SECONDARY,
    Output,
    pair,
    random_bases,
    tool,
    write_bam,
    write_fasta,
)

SHARED = random_bases(800, 1)
SEQUENCES = unrelated(5) | {name: SHARED + random_bases(400, name) for name in "abc"}
COUNTS = dict.fromkeys(SEQUENCES, 50) | {"a": 900, "b": 100, "c": 0}


def molecules():
    """For each, a UMI, its start and span, and the transcripts that have its bases."""
    rng = random.Random(1)
    for name, count in COUNTS.items():
        for _ in range(count):
            span = round(rng.gauss(200, 20))
            start = rng.randrange(len(SEQUENCES[name]) - span)
            piece = SEQUENCES[name][start : start + span]
            owners = [other for other, bases in SEQUENCES.items() if piece in bases]
            yield random_bases(10, rng.random()), start, span, rng.sample(owners, len(owners))


def aligned(name, start, span, owners, primary):
    return [
        record
        for owner in owners
        for record in pair(name, SEQUENCES, owner, start, span, 50, SECONDARY * (owner != primary))
    ]


@pytest.fixture
def counted(quant, tmp_path):
    def counted(records, *options):
        bam = write_bam(tmp_path / "reads.bam", SEQUENCES, records)
        return quant(bam, *options, transcripts=write_fasta(tmp_path / "t.fa", SEQUENCES))

    return counted


def first_hits(most):
    return [
        record
        for number, (_, start, span, owners) in enumerate(molecules())
        for record in aligned(f"r{number}", start, span, owners[:most], owners[0])
    ]


def test_one_hit_per_read(counted):
    whole, completed = counted(first_hits(3)), counted(first_hits(1))
    assert completed.counts == pytest.approx(whole.counts, abs=1)
    assert "only one hit per read" in completed.stderr
    assert "Warning" not in whole.stderr

    declined = counted(first_hits(1), "--complete", "no")
    assert declined.counts["c"] > 100
    assert "Leave out `--complete no`" in declined.stderr


def test_a_capped_list_of_hits_is_completed_when_asked(counted):
    completed = counted(first_hits(2), "--complete", "yes")
    assert completed.counts == pytest.approx(counted(first_hits(3)).counts, abs=1)


def test_single_reads(counted):
    def singles(most):
        return [r.but(flag=r.flag & (SECONDARY | 16)) for r in first_hits(most)[1::2]]

    assert counted(singles(1)).counts == pytest.approx(counted(singles(3)).counts, abs=3)


def test_a_pipe_and_another_order_are_completed_alike(counted, tmp_path):
    expected = counted(first_hits(1)).quant_sf
    with (tmp_path / "reads.bam").open("rb") as bam:
        command = 'cat | "$@"', "-", *COMMAND, "quant", "-", "-t", "t.fa", "-o", "out"
        tool("sh", "-c", *command, stdin=bam, cwd=tmp_path)
    assert Output(tmp_path / "out").quant_sf == expected
    records = first_hits(1)
    random.Random(2).shuffle(records)
    assert counted(records, "-p", 3).quant_sf == expected


@pytest.mark.parametrize("in_tag", [(), (0x40,), (0x40, 0x80)])
def test_copies_that_deduplication_left_on_each_isoform_are_one_fragment(counted, in_tag):
    rng, records = random.Random(3), []
    for number, (umi, start, span, owners) in enumerate(molecules()):
        kept = {owner: rng.randrange(3) for owner in owners}
        for copy in set(kept.values()):
            own = [owner for owner in owners if kept[owner] == copy]
            name = f"r{number}x{copy}" + f"_{umi}" * (not in_tag)
            records += [
                record.but(tags=[f"RX:Z:{umi}" for mate in in_tag if record.flag & mate])
                for record in aligned(name, start, span, own, owners[0])
            ]
    output = counted(records)
    assert counted(rng.sample(records, len(records)), "-p", 3).quant_sf == output.quant_sf
    assert output.ledger["total"] == sum(COUNTS.values())
    assert output.ledger["wrong_strand"] == 0
    assert output.counts == pytest.approx(counted(first_hits(3)).counts, abs=1)


def test_a_file_that_was_not_deduplicated_keeps_its_copies(counted):
    rng, records = random.Random(4), []
    for number, (umi, start, span, owners) in enumerate(molecules()):
        for copy in range(2):
            owner = rng.choice(owners)
            records += aligned(f"r{number}x{copy}_{umi}", start, span, [owner], owner)
    assert counted(records).ledger["total"] == 2 * sum(COUNTS.values())


def test_a_complete_file_is_left_alone(quant, sample_output):
    assert quant(SAMPLE, "--complete", "no").quant_sf == sample_output.quant_sf
