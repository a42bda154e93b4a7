"""Odd fragments, each counted once and in the right place."""

import random
from itertools import pairwise

import pytest
from support import (
    DUPLICATE,
    MATE_UNMAPPED,
    PAIRED,
    QC_FAILED,
    REVERSE,
    SECOND,
    SECONDARY,
    SUPPLEMENTARY,
    UNMAPPED,
    Record,
    pair,
    random_bases,
    reverse_complement,
    single,
    write_bam,
    write_fasta,
)

A, B = random_bases(1_000, seed=1), random_bases(1_000, seed=2)
OTHER_BASE = str.maketrans("ACGT", "CGTA")


def changed(bases, *positions):
    letters = list(bases)
    for position in positions:
        letters[position] = letters[position].translate(OTHER_BASE)
    return "".join(letters)


# "near" differs from "a" at every tenth base.
SEQUENCES = {"a": A, "b": B, "near": changed(A, *range(5, 1_000, 10))}


def pairs(count, transcript, sequences=SEQUENCES):
    starts = random.Random(count).choices(range(len(sequences[transcript]) - 200), k=count)
    return [pair(f"{transcript}-{n}", sequences, transcript, at) for n, at in enumerate(starts)]


def singles(count, transcript, length=50, sequences=SEQUENCES):
    starts = random.Random(count).choices(range(len(sequences[transcript]) - length), k=count)
    return [
        single(f"{transcript}:{number}", sequences, transcript, start, length)
        for number, start in enumerate(starts)
    ]


def flat(records):
    for each in records:
        yield from [each] if isinstance(each, Record) else flat(each)


@pytest.fixture
def count(quant, tmp_path):
    """Quantify records, in lists of any depth. Their order must not matter, so both are tried."""

    def count(*records, sequences=SEQUENCES, options=()):
        fasta, listed = write_fasta(tmp_path / "t.fa", sequences), list(flat(records))
        output, backwards = (
            quant(write_bam(tmp_path / "in.bam", sequences, order), *options, transcripts=fasta)
            for order in (listed, listed[::-1])
        )
        assert output.quant_sf == backwards.quant_sf
        ledger = output.ledger.copy()
        assert ledger.pop("total") == pytest.approx(sum(ledger.values()))
        assert ledger["assigned"] == pytest.approx(sum(output.counts.values()), abs=0.01)
        return output

    return count


def assert_counts(output, **expected):
    """Names are transcripts, or entries of the ledger. All others must be zero."""
    found = output.counts | output.ledger
    del found["total"], found["assigned"]
    assert found == pytest.approx(dict.fromkeys(found, 0) | expected, abs=0.01)


def test_orphans_count_once_whichever_mate_aligned(count):
    def orphan(mates, kept):
        lost = mates[1 - kept]  # Aligners put it at its mate's position.
        lost = lost.but(flag=lost.flag | UNMAPPED, cigar="*", start=mates[kept].start)
        return mates[kept].flagged(MATE_UNMAPPED), lost

    orphans = [orphan(mates, number % 2) for number, mates in enumerate(pairs(20, "b"))]
    output = count(pairs(50, "a"), orphans)
    assert_counts(output, a=50, b=20)
    assert output.meta["library"]["orphans"] == 20
    assert output.meta["library_types"] == ["ISF"]


def test_mates_lost_to_deduplication_leave_orphans_and_a_warning(count):
    survivors = [mates[number % 2] for number, mates in enumerate(pairs(60, "b"))]
    output = count(pairs(20, "a"), survivors)
    assert_counts(output, a=20, b=60)
    assert "75% of aligned fragments lack a mate" in output.stderr


def test_single_and_paired_reads_in_one_file(count):
    output = count(pairs(40, "a"), singles(30, "a"), singles(25, "b"))
    assert_counts(output, a=70, b=25)
    assert (output.meta["library"]["pairs"], output.meta["library"]["single_reads"]) == (40, 55)


def test_mates_aligned_as_single_reads_stay_two_reads(count):
    reads = [single(f"r/{mate}", SEQUENCES, "a", 100 * mate) for mate in (1, 2)]
    assert_counts(count(reads), a=2)


def test_a_few_names_shared_by_different_reads_bring_a_warning(count):
    reads = singles(200, "a")
    output = count(reads, single(reads[0].name, SEQUENCES, "a", 7, length=40))
    assert_counts(output, a=200)
    assert "1 read names are shared" in output.stderr


def test_unflagged_hits_on_either_strand_or_hard_clipped_are_one_read(count):
    sequences = {"a": A, "flipped": reverse_complement(SEQUENCES["near"])}
    read = single("r", sequences, "a", 100)
    flipped = Record("r", REVERSE, "flipped", 850, "50M", reverse_complement(read.bases), "I" * 50)
    clipped = single("r", sequences, "a", 120, length=25).but(cigar="20H25M5H")
    output = count(read, flipped, clipped, sequences=sequences)
    assert_counts(output, a=1)
    assert output.meta["warnings"] == []


def test_a_secondary_record_that_was_trimmed_differently_is_the_same_read(count):
    read = single("r", SEQUENCES, "a", 100)
    trimmed = single("r", SEQUENCES, "a", 110, length=30).flagged(SECONDARY)
    assert count(trimmed, read).meta["warnings"] == []


def test_duplicates_are_kept_and_qc_failures_left_out(count):
    duplicates = [record.flagged(DUPLICATE) for record in flat(pairs(10, "a"))]
    failed = [[first.flagged(QC_FAILED), second] for first, second in pairs(7, "b")]
    assert_counts(count(duplicates, failed, Record("none")), a=10, qc_failed=7, unaligned=1)


def test_a_read_written_as_both_aligned_and_unaligned_counts_once(count):
    [read] = singles(1, "a")
    assert_counts(count(read, Record(read.name, bases=read.bases)), a=1)


def test_mates_on_different_transcripts_are_discordant(count):
    apart = [
        [pair(f"x{number}", SEQUENCES, name, 10)[mate] for mate, name in enumerate("ab")]
        for number in range(20)
    ]
    output = count(pairs(30, "a"), apart)
    assert_counts(output, a=30, discordant=20)
    assert "share no transcript" in output.stderr


def test_mates_that_do_not_face_each_other_are_discordant(count):
    same_way = [[first, second.but(flag=PAIRED | SECOND)] for first, second in pairs(4, "b")]
    assert_counts(count(pairs(30, "a"), same_way), a=30, discordant=4)


def test_mates_that_run_past_each_other_still_pair(count):
    first, second = pair("short", SEQUENCES, "b", 100, span=45)
    assert second.start < first.start
    assert_counts(count(pairs(30, "a"), first, second), a=30, b=1)


def test_mates_are_paired_by_transcript_whatever_their_mate_fields_say(count):
    """As minimap2 writes them: only the secondaries agree."""
    sequences = SEQUENCES | {"left": A[:100] + B[:500], "right": B[500:] + A[150:300]}
    first, second = pair("r", sequences, "a", 20)
    primaries = first.but(transcript="left"), second.but(transcript="right", start=520)
    secondaries = [
        mate.but(
            flag=mate.flag | SECONDARY, mate_transcript=other, span=0, bases="*", qualities="*"
        )
        for mate, other in ((first, "right"), (second, "left"))
    ]
    assert_counts(count(primaries, secondaries, sequences=sequences), a=1)


def test_a_supplementary_record_is_not_another_place_for_the_read(count):
    chimera = Record("r", 0, "a", 100, "60M40S", A[100:160] + B[300:340], "I" * 100)
    rest = Record("r", SUPPLEMENTARY, "b", 300, "60H40M", B[300:340], "I" * 40)
    assert_counts(count(chimera, rest), a=1)


@pytest.mark.parametrize(
    ("cigar", "skipped"), [("5S45M", 5), ("45M5S", 0), ("5H45M", 5), ("1S49M", 1), ("49M1S", 0)]
)
def test_a_clip_never_outscores_a_full_match(count, cigar, skipped):
    """The two transcripts tie but for the clip, so all the reads go to the full match."""
    sequences = {"whole": A[:-1] + "A", "clipped": A[:-1] + "C"}
    reads = singles(30, "whole", sequences=sequences)
    clips = [Record(read.name, SECONDARY, "clipped", read.start + skipped, cigar) for read in reads]
    assert_counts(count(reads, clips, sequences=sequences), whole=30)


@pytest.mark.parametrize(
    ("cigar", "bases"),
    [
        ("8S42M", B[:8] + A[100:142]),
        ("42M8H", A[100:142]),
        ("20M3I27M", A[100:120] + "TTT" + A[120:147]),
        ("20M4D30M", A[100:120] + A[124:154]),
        ("20M1P1I29M", A[100:120] + "T" + A[120:149]),
        ("20M100N30M", A[100:120] + A[220:250]),
    ],
)
def test_bases_are_compared_in_step_after_a_clip_or_gap(count, cigar, bases):
    right = Record("r", SECONDARY, "a", 100, cigar, bases, "I" * len(bases))
    assert_counts(count(right, right.but(flag=0, transcript="near")), a=1)


def test_a_cigar_too_long_for_bam_is_read_from_its_tag(count):
    sequences = {"long": (bases := random_bases(1_000, seed=4) * 70)}
    read = Record("r", 0, "long", 0, "1M1=" * 35_000, bases)
    assert_counts(count(read, sequences=sequences), long=1)


def test_a_read_may_hang_over_the_end_of_its_transcript(count):
    assert_counts(count(Record("r", 0, "a", 960, "50M", A[960:] + "A" * 10, "I" * 50)), a=1)


def test_a_bare_secondary_on_the_other_strand_borrows_the_bases_reversed(count):
    sequences = {"near": SEQUENCES["near"], "flipped": reverse_complement(A)}
    read = single("r", SEQUENCES, "a", 100).but(transcript="near")
    other = Record("r", SECONDARY | REVERSE, "flipped", 850, "50M")
    assert_counts(count(read, other, sequences=sequences), flipped=1)


def test_hits_in_an_xa_tag_count_as_records_do(count):
    sequences = {"near": SEQUENCES["near"], "a": A, "flip,ped": reverse_complement(A)}
    records, tagged = [], []
    for read in singles(20, "a"):
        worse, mirror = read.but(transcript="near"), 950 - read.start
        flipped = Record(read.name, SECONDARY | REVERSE, "flip,ped", mirror, "50M")
        records += [worse, read.flagged(SECONDARY), flipped]
        tag = f"XA:Z:a,+{read.start + 1},50M,0;flip,ped,-{mirror + 1},50M,0;"
        tagged.append(worse.but(tags=("NM:i:5", tag)))
    output = count(tagged, sequences=sequences)
    assert output.counts["near"] == 0
    assert output.quant_sf == count(records, sequences=sequences).quant_sf


def test_qualities_decide_which_mismatch_matters(count):
    sequences = {"sure": changed(A, 110), "unsure": changed(A, 130)}
    read = Record("r", 0, "sure", 100, "50M", A[100:150], "I" * 30 + "#" + "I" * 19)
    hits = read, read.but(flag=SECONDARY, transcript="unsure")
    assert_counts(count(hits, sequences=sequences), unsure=1)


@pytest.mark.parametrize(
    ("bases", "good", "bad"),
    [(None, (), ()), ("*", ("NM:i:0",), ("NM:i:5",))]
    + [("*", (f"AS:i:{best}",), (f"AS:i:{best - 30}",)) for best in (0, 100, 40_000, -200)],
)
def test_without_qualities_or_bases_the_better_hit_still_wins(count, bases, good, bad):
    reads = [read.but(bases=bases or read.bases, qualities="*") for read in singles(20, "a")]
    worse = [read.but(transcript="near", tags=bad) for read in reads]
    assert_counts(count(worse, [read.but(flag=SECONDARY, tags=good) for read in reads]), a=20)


def test_with_no_bases_and_no_tags_reads_are_still_counted(count):
    assert_counts(count([read.but(bases="*", qualities="*") for read in singles(9, "a")]), a=9)


def test_several_hits_on_one_transcript_count_once(count):
    sequences = {"repeat": A[:300] * 3, "b": B}
    hits = [
        pair(f"r{number}", sequences, "repeat", 300 * copy + number, flag=SECONDARY * bool(copy))
        for number in range(25)
        for copy in range(3)
    ]
    output = count(hits, pairs(40, "b"), sequences=sequences)
    assert_counts(output, repeat=25, b=40)
    assert output.meta["library"]["fragment_length"]["mean"] == pytest.approx(200, abs=10)


def test_a_record_written_twice_adds_nothing(count):
    sequences = {"one": A + "A", "two": A + "C"}
    reads = singles(20, "one", sequences=sequences)[:10]
    others = [read.but(flag=SECONDARY, transcript="two") for read in reads]
    twice = count(reads, others, others, sequences=sequences)
    assert twice.quant_sf == count(reads, others, sequences=sequences).quant_sf


@pytest.mark.parametrize("reported", [["first"], ["second"], ["first", "second", "third"]])
def test_identical_transcripts_get_equal_shares_whichever_were_reported(count, reported):
    sequences = {"first": A, "b": B, "second": A, "third": A.lower()}
    hits = [record.but(transcript=name) for record in flat(pairs(30, "a")) for name in reported]
    output = count(hits, pairs(5, "b"), sequences=sequences)
    assert_counts(output, first=10, second=10, third=10, b=5)
    assert output.tpm["first"] == output.tpm["second"] == output.tpm["third"]


def test_a_stray_read_on_a_short_transcript_counts_but_does_not_swamp_tpm(count):
    sequences = {"a": A, "short": B[:60], "tiny": "ACGTACGT"}
    stray = pair("stray", sequences, "short", 0, span=60)
    output = count(pairs(2_000, "a"), stray, sequences=sequences)
    assert_counts(output, a=2_000, short=1)
    assert 0 < output.tpm["short"] < 25_000
    assert min(output.effective_lengths.values()) > 0


def test_effective_lengths_are_positive_and_have_no_jump_near_the_fragment_length(quant, tmp_path):
    sequences = {f"t{length}": random_bases(length, length) for length in range(1, 700)}
    fasta = write_fasta(tmp_path / "t.fa", sequences)
    bam = write_bam(tmp_path / "in.bam", sequences, singles(9, "t699", sequences=sequences))
    lengths = list(quant(bam, transcripts=fasta).effective_lengths.values())
    assert lengths[0] > 0
    assert all(0 <= after - before <= 1.01 for before, after in pairwise(lengths))
    assert lengths[-1] == pytest.approx(699 - 200 + 1, abs=2)


def test_junk_alignments_land_in_noise(count):
    junk = [
        [mate.but(bases=random_bases(50, f"{mate.name}{mate.flag}")) for mate in mates]
        for mates in pairs(10, "b")
    ]
    output = count(pairs(90, "a"), junk)
    assert_counts(output, a=90, noise=10)
    assert "10% of aligned fragments do not resemble" in output.stderr


LONG_AND_SHORT = {"long": random_bases(4_000, seed=3), "short": A}


def assert_tpm_follows_counts(output):
    assert output.tpm == pytest.approx({"long": 750_000, "short": 250_000})
    assert not output.meta["library"]["length_correction"]


def test_long_reads_are_recognised_and_get_no_length_correction(count):
    reads = singles(30, "long", 3_000, LONG_AND_SHORT), singles(10, "short", 800, LONG_AND_SHORT)
    output = count(reads, sequences=LONG_AND_SHORT)
    assert_tpm_follows_counts(output)
    assert "long reads" in output.stderr


def test_tag_libraries_can_turn_length_correction_off(count):
    reads = singles(30, "long", 50, LONG_AND_SHORT), singles(10, "short", 50, LONG_AND_SHORT)
    options = ["--no-length-correction"]
    assert_tpm_follows_counts(count(reads, sequences=LONG_AND_SHORT, options=options))
    assert count(reads, sequences=LONG_AND_SHORT).tpm["long"] < 400_000


def test_single_reads_take_their_fragment_lengths_from_the_options(count):
    assert "mean 200, SD 80 (assumed" in count(singles(9, "a")).stderr
    output = count(singles(9, "a"), options=["--fragment-mean", 350, "--fragment-sd", 10])
    assert output.effective_lengths["a"] == pytest.approx(1_000 - 350 + 1, abs=0.1)


def test_one_hit_per_read_is_no_cause_for_warning_if_transcripts_share_nothing(count):
    assert count(pairs(100, "a"), sequences={"a": A, "b": B}).meta["warnings"] == []
