"""Strand as a rate: leaks are counted, antisense RNA is reported, and no rate is a cliff."""

import random

import numpy as np
import pytest
from libraries import sheared, unrelated, write_library
from support import random_bases, read_table, reverse_complement

from bitseq_vb.library.strand.rate import estimate_rate, group_lanes

SEQUENCES = unrelated(8, 600, 900) | {"sense": (SENSE := random_bases(1_200, 1))}
SEQUENCES["antisense"] = reverse_complement(SENSE[300:1_000]) + random_bases(300, 2)
COUNTS = dict.fromkeys(SEQUENCES, 150) | {"sense": 3_000, "antisense": 0}


def pieces(counts, sense, seed=1):
    rng = random.Random(seed)
    for name, count in counts.items():
        for _ in range(count):
            piece = sheared(rng, SEQUENCES[name])
            yield piece if rng.random() < sense else reverse_complement(piece)


@pytest.fixture
def count(quant, tmp_path):
    def count(*lanes, options=()):
        files = [
            write_library(tmp_path, SEQUENCES, lane, 50, f"{number}.bam")
            for number, lane in enumerate(lanes)
        ]
        return quant(*(bam for bam, _ in files), *options, transcripts=files[0][1])

    return count


@pytest.mark.parametrize("sense", [0.04, 0.18, 0.22, 0.38, 0.42, 0.97])
def test_every_rate_gives_the_same_counts_and_a_silent_antisense_gene_none(count, sense):
    output = count(pieces(COUNTS, sense))
    assert output.counts == pytest.approx(COUNTS, abs=8)
    assert output.meta["library"]["sense_share"] == pytest.approx(sense, abs=0.03)


def test_the_rate_is_reported_and_is_learned_under_a_declared_code_too(count):
    lane = list(pieces(COUNTS, 0.04))
    detected, declared = count(lane), count(lane, options=["-l", "ISR"])
    assert detected.meta["library"]["strand_rate"] == pytest.approx(0.96, abs=0.01)
    assert detected.quant_sf == declared.quant_sf


def test_an_excess_on_one_transcript_is_reported_and_not_counted(count):
    output = count([*pieces(COUNTS, 0.03), *pieces({"t1": 200}, 1)])
    assert output.counts["t1"] == pytest.approx(150, abs=12)
    assert output.ledger["wrong_strand"] == pytest.approx(200, abs=12)
    rows = read_table(output.folder / "transcripts.tsv")
    excess = {row["name"]: float(row["wrong_strand"]) for row in rows}
    assert excess["t1"] == pytest.approx(output.ledger["wrong_strand"], abs=2)
    assert "Most fragments" not in output.stderr


def test_a_transcript_that_lies_backwards_is_named_and_does_not_set_the_rate(count):
    output = count([*pieces(COUNTS | {"t3": 0}, 0.02), *pieces({"t3": 5_000}, 0.98)])
    assert output.meta["library_types"] == ["ISR"]
    assert output.meta["library"]["strand_rate"] == pytest.approx(0.98, abs=0.01)
    assert "are not counted: t3 " in output.stderr


def test_a_backwards_transcript_is_named_in_a_weakly_stranded_library_too(count):
    output = count([*pieces(COUNTS | {"t3": 0}, 0.22), *pieces({"t3": 300}, 0.78)])
    assert "are not counted: t3 " in output.stderr


def test_lanes_share_one_rate_unless_they_clearly_differ(count):
    lane = list(pieces(COUNTS, 0.05))
    random.Random(1).shuffle(lane)
    assert count(lane[:3], lane[3:900], lane[900:]).quant_sf == count(lane).quant_sf
    other_kit = {name: count // 5 for name, count in COUNTS.items()}
    output = count(lane, pieces(other_kit, 1, seed=2))
    assert output.counts == pytest.approx({t: n + other_kit[t] for t, n in COUNTS.items()}, abs=8)
    assert [code for code, _ in output.meta["library"]["lane_strands"]] == ["SR", "SF"]


def test_a_file_against_the_declared_strand_is_named(refused, tmp_path):
    usual, fasta = write_library(tmp_path, SEQUENCES, pieces(COUNTS, 0), 50)
    other, _ = write_library(tmp_path, SEQUENCES, pieces({"t0": 200}, 1), 50, "other.bam")
    assert f"Error: {other}: library type ISR" in refused(
        usual, other, "-l", "ISR", transcripts=fasta
    )


def test_the_leak_and_what_is_counted_move_smoothly_with_the_data():
    def estimate(wrong):
        counts = np.array([[10_000 - wrong] * 200 + [0], [wrong] * 200 + [1_000]])
        rate = estimate_rate(counts, counts.sum(axis=1), "A")
        return rate.leak, rate.counted[-1]

    leaks, counted = np.array([estimate(wrong) for wrong in range(0, 5_001, 25)]).T
    assert (leaks[-1], counted[-1]) == (0.5, 1)
    assert np.abs(np.diff(leaks)).max() < 0.01
    assert np.abs(np.diff(counted)).max() < 0.1


def test_a_tiny_lane_does_not_bridge_two_kits():
    assert group_lanes(np.array([[9, 990], [2, 2], [500, 3], [0, 0]])).tolist() == [0, 0, 1, 0]
