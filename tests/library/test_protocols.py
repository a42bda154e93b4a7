"""What a read is: told from where reads lie, or stated, and counted accordingly."""

import random

import numpy as np
import pytest
from libraries import sheared, unrelated, write_library
from support import random_bases, reverse_complement

from bitseq_vb.library.protocols.distances import heavy_tail
from bitseq_vb.library.protocols.tags import Tags
from bitseq_vb.placement.placements import PLACEMENT, SINGLE

SEQUENCES = unrelated(24, 1_300, 2_600) | {"distal": (DISTAL := random_bases(2_500, 1))}
SEQUENCES["proximal"] = DISTAL[:1_200]


def each(draw, sequences=SEQUENCES, counts=None, usual=60):
    rng, counts = random.Random(1), dict.fromkeys(sequences, usual) | (counts or {})
    return [draw(rng, sequences[name]) for name, count in counts.items() for _ in range(count)]


def tag(rng, bases, unannotated=0.0):
    site = len(bases) // 2 if rng.random() < unannotated else len(bases)
    start = max(site - 75 - round(rng.gammavariate(3, 45)), 0)
    return bases[start : start + 75]


def decayed(scale, size):
    def draw(rng, bases):
        while (stop := len(bases) - int(rng.expovariate(1 / scale))) < size:
            pass
        return bases[stop - size : stop]

    return draw


def truncated(rng, bases):
    return bases[-min(len(bases), 150 + int(rng.expovariate(1 / 450))) :]


@pytest.fixture
def count(quant, tmp_path):
    def count(pieces, *options, sequences=SEQUENCES, mates=0):
        bam, fasta = write_library(tmp_path, sequences, pieces, mates)
        return quant(bam, *options, transcripts=fasta)

    return count


def protocol(output):
    library = output.meta["library"]
    assert f"Protocol:   {library['protocol']} ({library['protocol_reason']})" in output.stderr
    return library["protocol"]


@pytest.mark.parametrize("options", [[], ["--no-length-correction"], ["--protocol", "TAGS"]])
def test_tags_tell_nested_isoforms_apart_and_have_tpm_without_length(count, options):
    output = count(each(tag, counts={"distal": 900, "proximal": 300}), *options)
    assert protocol(output) == "tags"
    assert output.counts["proximal"] == pytest.approx(300, abs=15)
    assert output.tpm["distal"] / output.tpm["proximal"] == pytest.approx(3, rel=0.07)


def test_tags_at_unannotated_sites_are_still_tags_and_still_counted(count):
    output = count(each(lambda rng, bases: tag(rng, bases, unannotated=0.35)))
    assert protocol(output) == "tags"
    assert [output.counts[f"t{number}"] for number in range(24)] == pytest.approx([60] * 24)


@pytest.mark.parametrize("read_from_the_site", [False, True])
def test_tags_are_tags_where_many_annotated_ends_are_too_long(count, read_from_the_site):
    def draw(rng, bases):
        molecule = bases[: -700 if len(bases) % 5 < 2 else -(1 + len(bases) % 25)]
        return reverse_complement(molecule[-75:]) if read_from_the_site else tag(rng, molecule)

    assert protocol(count(each(draw))) == "tags"


def test_the_tag_model_is_a_distribution_over_each_transcript():
    tags = Tags(np.array([700]), heavy_tail(150))
    placements = np.zeros(701, PLACEMENT)
    placements["start"], placements["kind"] = range(701), 2 * SINGLE
    assert np.exp(tags.log_weights(placements)).sum() == pytest.approx(tags.room[0])


@pytest.mark.parametrize("scale", [300, 500, 1_500])
@pytest.mark.parametrize(("size", "mates"), [(75, 0), (200, 50)])
def test_degraded_libraries_stay_fragments(count, scale, size, mates):
    assert protocol(count(each(decayed(scale, size)), "--no-bias", mates=mates)) == "fragments"


@pytest.mark.parametrize("mates", [0, 50])
def test_amplicons_near_the_3_prime_end_stay_fragments(count, mates):
    output = count(each(lambda _, bases: bases[-220:-100]), mates=mates)
    assert protocol(output) == "fragments"


def test_a_tiny_reference_stays_fragments(count):
    sequences = {"distal": DISTAL, "t0": SEQUENCES["t0"]}
    assert protocol(count(each(tag, sequences, usual=800), sequences=sequences)) == "fragments"


@pytest.mark.parametrize("options", [[], ["--fragment-mean", 450, "--fragment-sd", 20]])
def test_merged_mates_are_fragments_however_long(count, options):
    sequences = unrelated(8) | {"short": random_bases(1_000, 1), "long": random_bases(4_000, 2)}
    counts = {name: (len(bases) - 449) // 5 for name, bases in sequences.items()}
    pieces = each(lambda rng, bases: sheared(rng, bases, 450, 20), sequences, counts)
    pieces = [piece if n % 2 else reverse_complement(piece) for n, piece in enumerate(pieces)]
    output = count(pieces, *options, sequences=sequences)
    assert protocol(output) == "fragments"
    assert output.tpm["long"] / output.tpm["short"] == pytest.approx(1, abs=0.1)


def test_whole_molecules_are_long_reads_however_short(count):
    sequences = unrelated(12, 200, 400)
    pieces = each(lambda rng, bases: bases[rng.randint(0, 15) :], sequences, usual=20)
    output = count(pieces, sequences=sequences)
    assert protocol(output) == "long"
    assert list(output.tpm.values()) == pytest.approx([1e6 / 12] * 12, rel=0.01)


def test_molecules_that_are_nearly_all_cut_short_are_long_reads(count):
    assert protocol(count(each(truncated, usual=20))) == "long"


def test_what_the_user_states_wins(count):
    pieces = each(tag)
    stated = count(pieces, "--protocol", "fragments")
    assert protocol(stated) == "fragments"
    assert len(set(stated.effective_lengths.values())) > 1
    with_lengths = count(pieces, "--fragment-mean", 200)
    assert protocol(with_lengths) == "fragments"
    assert "give --protocol tags" in with_lengths.stderr
    assert protocol(count(each(sheared), "--protocol", "long")) == "long"


def test_a_few_pairs_do_not_overrule_the_lengths_stated_for_single_reads(quant, tmp_path):
    sequences = unrelated(4) | {"probe": random_bases(1_000, 1)}
    singles = each(lambda rng, bases: sheared(rng, bases, 350)[:75], sequences, usual=400)
    pairs = each(lambda rng, bases: sheared(rng, bases, 150, 10), sequences, usual=6)
    first, fasta = write_library(tmp_path, sequences, singles)
    second, _ = write_library(tmp_path, sequences, pairs, 50, "pairs.bam")
    output = quant(first, second, "--fragment-mean", 350, "--fragment-sd", 30, transcripts=fasta)
    assert output.effective_lengths["probe"] == pytest.approx(651, abs=20)
