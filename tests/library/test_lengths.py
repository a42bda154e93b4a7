import numpy as np
import pytest
from support import pair, random_bases, single, write_bam, write_fasta

from bitseq_vb.library.lengths import SHORTEST_EFFECTIVE_LENGTH, FragmentLengths


def test_positions_equal_the_plain_sum():
    lengths = FragmentLengths.normal(200, 40)
    sizes = np.array([1, 50, 199, 260, 3000, 100_000])
    plain = [
        sum(f * (size - length + 1) for length, f in enumerate(lengths.probabilities[: size + 1]))
        for size in sizes.tolist()
    ]
    np.testing.assert_allclose(lengths.positions(sizes), plain, rtol=1e-9)


@pytest.mark.parametrize("sd", [0, 25, 80])
def test_effective_lengths_are_positive_and_continuous(sd):
    lengths, sizes = FragmentLengths.normal(250, sd), np.arange(1, 2000)
    effective = lengths.effective_lengths(sizes)
    assert (effective >= np.minimum(sizes, SHORTEST_EFFECTIVE_LENGTH)).all()
    assert (effective <= sizes).all()
    assert 0 <= np.diff(effective).min() < np.diff(effective).max() <= 1.001
    assert effective[-1] == pytest.approx(1999 - 250 + 1, abs=0.5)


def test_lengths_are_learned_although_short_transcripts_hide_long_fragments(quant, tmp_path):
    random = np.random.default_rng(0)
    sequences = {"short": random_bases(330, 1), "long": random_bases(2000, 2)}
    records = []
    for name, bases in sequences.items():
        spans = random.normal(250, 40, 12_000).round().astype(int)
        starts = random.integers(0, len(bases), len(spans))
        for number, (start, span) in enumerate(zip(starts.tolist(), spans.tolist(), strict=True)):
            if start + span <= len(bases):
                records += pair(f"{name}{number}", sequences, name, start, span)
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    output = quant(bam, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    learned = output.meta["library"]["fragment_length"]
    assert (learned["mean"], learned["sd"]) == pytest.approx((250, 40), abs=1.5)
    # Equally many tries per base of each, so molecules are in inverse proportion to length.
    assert output.tpm["short"] / output.tpm["long"] == pytest.approx(2000 / 330, rel=0.07)


def test_a_stray_read_on_a_short_transcript_does_not_own_the_tpm_column(quant, tmp_path):
    sequences = {"short": random_bases(60, 1), "long": random_bases(1500, 2)}
    records = [r for n in range(3000) for r in pair(f"r{n}", sequences, "long", n % 1300)]
    records += pair("stray", sequences, "short", 0, span=60)
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    output = quant(bam, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    assert output.counts["short"] == 1
    assert output.tpm["short"] < 25_000


def test_one_very_long_pair_moves_neither_the_mean_nor_tpm(quant, tmp_path):
    random = np.random.default_rng(0)
    usual = {f"t{size}": random_bases(size, size) for size in range(500, 1300, 100)}
    sequences = usual | {"giant": random_bases(70_000, 3)}
    records = pair("stray", sequences, "giant", 0, span=60_000)
    for name in usual:  # Equally many molecules, under a strong 3' bias.
        for number, to_end in enumerate(random.exponential(60, 400).astype(int).tolist()):
            start = max(len(sequences[name]) - 200 - to_end, 0)
            records += pair(f"{name}.{number}", sequences, name, start)
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    output = quant(bam, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    assert output.meta["library"]["fragment_length"]["mean"] == pytest.approx(200, abs=1)
    assert [output.tpm[name] for name in usual] == pytest.approx([125_000] * 8, rel=0.15)


def test_single_reads_take_their_lengths_from_the_options(quant, tmp_path):
    sequences = {"only": random_bases(1000, 1)}
    bam = write_bam(
        tmp_path / "a.bam",
        sequences,
        [single(f"r{n}", sequences, "only", 70 * n) for n in range(9)],
    )
    fasta = write_fasta(tmp_path / "t.fa", sequences)
    assert "mean 200, SD 80 (assumed" in quant(bam, transcripts=fasta).stderr
    output = quant(bam, "--fragment-mean", 300, "--fragment-sd", 20, transcripts=fasta)
    assert output.effective_lengths["only"] == pytest.approx(701, abs=0.1)


def test_long_reads_tell_an_isoform_from_a_longer_one_that_contains_it(quant, tmp_path):
    random, bases, records = np.random.default_rng(0), random_bases(3000, 1), []
    sequences = {"long": bases, "nested": bases[1000:]}
    for name, count in (("long", 600), ("nested", 300)):
        for number in range(count):
            # Anchored at the 3' end, and half of them cut short.
            size = int(len(sequences[name]) * (random.uniform(0.3, 1) if number % 2 else 1))
            size -= int(random.integers(10))
            fits = [other for other in sequences if size <= len(sequences[other])]
            records += [
                single(f"{name}{number}", sequences, t, len(sequences[t]) - size, size)
                for t in fits
            ]
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    output = quant(bam, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    assert output.counts["nested"] == pytest.approx(300, rel=0.15)
    assert output.tpm["nested"] == pytest.approx(1e6 * output.counts["nested"] / 900)
