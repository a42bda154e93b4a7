"""The benchmarks' simulator, genome builder, cache and metrics."""

import gzip

import numpy as np
import pysam
import pytest
from scipy.stats import chisquare

from benchmarks.genome import LONGEST_GAP, write_genome
from benchmarks.metrics import calibration, errors
from benchmarks.sequences import Transcripts, read_fasta, spell
from benchmarks.simulator.bias import BIASES, lay_over
from benchmarks.simulator.fragments import draw_fragments, length_frequencies
from benchmarks.simulator.library import Library, simulate
from benchmarks.simulator.long_reads import misread
from benchmarks.simulator.short_reads import write_short_reads
from benchmarks.tables import read_abundances, read_profile, write_abundances
from benchmarks.workspace import BenchmarkError, Workspace, cached

FREQUENCIES = length_frequencies(250, 50, shortest=76)


@pytest.fixture
def random():
    return np.random.default_rng(7)


def random_transcripts(random, lengths, gc_shares=None):
    bases = [
        random.choice(4, length, p=np.array([1 - gc, gc, gc, 1 - gc]) / 2)
        for length, gc in zip(lengths, gc_shares or [0.5] * len(lengths), strict=True)
    ]
    names = [f"t{t}" for t in range(len(lengths))]
    return Transcripts(names, np.concatenate(bases).astype(np.uint8), np.cumsum([0, *lengths]))


def reverse_complement(sequence):
    return sequence.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def read_fastq(path):
    with pysam.FastxFile(str(path)) as records:
        return list(records)


def draw(transcripts, bias_name, random, total=100_000):
    bias = BIASES[bias_name](len(transcripts.names), random)
    abundances = np.ones(len(transcripts.names))
    return bias, *draw_fragments(transcripts, abundances, total, FREQUENCIES, bias, random)


@pytest.mark.parametrize("forward_share", [0.0, 0.5, 1.0])
def test_reads_are_fragment_ends_with_the_errors_their_qualities_state(
    tmp_path, random, forward_share
):
    transcripts = random_transcripts(random, [300, 2000])
    _, fragments, _ = draw(transcripts, "none", random, total=3000)
    paths = [tmp_path / "1.fq", tmp_path / "2.fq"]
    write_short_reads(paths, transcripts, fragments, 76, forward_share, random)

    def mismatches(read, source):
        return sum(a != b for a, b in zip(read.sequence, source[:76], strict=True))

    forward = observed = expected = 0
    for t, start, end, first, second in zip(*fragments, *map(read_fastq, paths), strict=True):
        assert first.name == second.name
        fragment = spell(transcripts.sequence(t)[start:end])
        if mismatches(first, fragment) < 20:
            forward += 1
        else:
            fragment = reverse_complement(fragment)
        observed += mismatches(first, fragment) + mismatches(second, reverse_complement(fragment))
        qualities = np.r_[first.get_quality_array(), second.get_quality_array()]
        expected += np.sum(10 ** (qualities / -10))
    assert forward / 3000 == pytest.approx(forward_share, abs=0.03)
    assert abs(observed - expected) < 4 * np.sqrt(expected)


@pytest.mark.parametrize("bias_name", BIASES)
def test_fragments_follow_the_enumerated_distribution(random, bias_name):
    transcripts = random_transcripts(random, [700, 200], gc_shares=[0.6, 0.45])
    bias, fragments, effective_lengths = draw(transcripts, bias_name, random)
    for t, positions in enumerate(transcripts.lengths + 1):
        weights = lay_over(bias, transcripts, t)
        start, end = np.triu_indices(positions)
        gc = weights.gc_before[end] - weights.gc_before[start]
        mass = FREQUENCIES[end - start] * weights.amplification[end - start, gc]
        mass *= weights.left[start] * weights.right[end]
        assert effective_lengths[t] == pytest.approx(mass.sum(), rel=0.05)

        own = fragments.transcript == t
        for drawn, possible in (fragments.start[own], start), (fragments.end[own], end):
            observed = np.bincount(drawn // 25, minlength=positions)
            expected = np.bincount(possible // 25, mass, positions) * own.sum() / mass.sum()
            assert not observed[expected == 0].any()
            test = chisquare(observed[expected > 0], expected[expected > 0])
            assert test.pvalue > 1e-4


@pytest.mark.parametrize("bias_name", ["standard", "foreign"])
def test_bias_moves_fragments_and_changes_yields(random, bias_name):
    transcripts = random_transcripts(random, [6000] * 20, gc_shares=[0.5, 0.75] * 10)
    _, plain, _ = draw(transcripts, "none", random)
    _, biased, _ = draw(transcripts, bias_name, random)

    def summary(fragments):
        """The share from GC-rich transcripts, the share in 3' halves, and the spread of priming."""
        first_bases = transcripts.bases[transcripts.offsets[fragments.transcript] + fragments.start]
        balanced = fragments.transcript % 2 == 0
        return (
            np.mean(~balanced),
            np.mean(fragments.start + fragments.end > 6000),
            np.ptp(np.bincount(first_bases[balanced])) / balanced.sum(),
        )

    assert summary(plain) == pytest.approx((0.5, 0.5, 0), abs=0.02)
    gc_rich, near_3_prime, priming = summary(biased)
    assert gc_rich < 0.3
    assert near_3_prime > 0.6
    assert priming > 0.03


@pytest.mark.parametrize(
    ("layout", "bias"), [("paired", "none"), ("single", "foreign"), ("long", "none")]
)
def test_truth_counts_the_reads_and_recovers_the_profile(tmp_path, random, layout, bias):
    transcripts = random_transcripts(random, [400, 900, 500], gc_shares=[0.5, 0.4, 0.5])
    library = Library(3000, layout, bias, strand="forward")
    truth = simulate(transcripts, np.array([3.0, 1, 0]), library, tmp_path)
    assert truth.tpm == pytest.approx([750_000, 250_000, 0], abs=30_000)

    def words(sequence):
        return {sequence[i : i + 12] for i in range(len(sequence) - 11)}

    sources = [words(spell(transcripts.sequence(t))) for t in range(3)]
    reads = (words(read.sequence) for read in read_fastq(tmp_path / "reads_1.fq"))
    origins = [np.argmax([len(read & source) for source in sources]) for read in reads]
    assert np.bincount(origins, minlength=3).tolist() == truth.counts.tolist()

    write_abundances(tmp_path / "truth.tsv", truth)
    saved = read_abundances(tmp_path / "truth.tsv").in_order(truth.names[::-1])
    assert saved.tpm == pytest.approx(truth.tpm[::-1])


def test_the_seed_decides_the_reads(tmp_path, random):
    transcripts = random_transcripts(random, [500])

    def reads(seed):
        simulate(transcripts, np.ones(1), Library(50, bias="foreign", seed=seed), tmp_path)
        return (tmp_path / "reads_2.fq").read_bytes()

    assert reads(1) == reads(1) != reads(2)


def test_long_reads_have_substitutions_and_indels(random):
    called, qualities = misread(np.zeros(1_000_000, dtype=np.uint8), random)
    assert len(called) == len(qualities)
    # Of 5% errors, 35% delete a base, 25% insert one at random, and 40% change one.
    assert 1 - len(called) / 1e6 == pytest.approx(0.05 * (0.35 - 0.25), rel=0.15)
    assert np.count_nonzero(called) / 1e6 == pytest.approx(0.05 * (0.4 + 0.25 * 0.75), rel=0.05)


def test_genome_keeps_shared_exons_and_shrinks_gaps(tmp_path):
    bed = tmp_path / "annotation.bed.gz"
    lines = (
        b"chr1 5000 9100 spliced 0 + 0 0 0 3 100,50,100 0,120,4000 A\n"
        b"chr1 5050 5170 antisense 0 - 0 0 0 1 120 0 B\n"
    )
    bed.write_bytes(gzip.compress(lines.replace(b" ", b"\t")))
    write_genome(bed, tmp_path)
    genome = read_fasta(tmp_path / "genome.fa")["chr1"]
    assert len(genome) == 270 + 3 * LONGEST_GAP
    gene = genome[LONGEST_GAP:-LONGEST_GAP]
    assert read_fasta(tmp_path / "transcripts.fa") == {
        "spliced": gene[:100] + gene[120:170] + gene[-100:],
        "antisense": reverse_complement(gene[50:170]),
    }
    last_exon = (tmp_path / "annotation.gtf").read_text().splitlines()[-1].split("\t")
    assert genome[int(last_exon[3]) - 1 : int(last_exon[4])] == gene[50:170]


def test_errors_match_a_worked_example():
    found = errors(np.array([0.005, 3, 1, 7]), np.array([0.0, 1, 3, 7]))
    assert found[:4] == pytest.approx((0.8, 0.25, 4 / 22, 0.5**0.5))
    assert found.overall == pytest.approx((0.2 * 0.25 * 4 / 22 * 0.5**0.5) ** 0.25)


def test_calibration_matches_a_worked_example():
    truth = np.array([0.0, 0, 5, 10, 100, 200])
    low = np.array([0.005, 0.5, 6, 10, 101, 100])
    high = np.array([2.0, 3, 7, 15, 111, 300])
    assert calibration(low, high, truth) == pytest.approx((2 / 3, 0.5, 0.5))


def test_cache_keeps_only_finished_work(tmp_path):
    folder = tmp_path / "result"
    with pytest.raises(ZeroDivisionError):
        cached(folder, lambda draft: 1 / 0)
    assert not folder.exists()
    for name, rebuild, kept in ("a", False, "a"), ("b", False, "a"), ("c", True, "c"):
        cached(folder, lambda draft, name=name: (draft / name).touch(), rebuild)
        assert [path.name for path in folder.iterdir()] == [kept]


def test_cache_refuses_other_data_under_a_known_name(tmp_path):
    source = tmp_path / "transcripts.fa"
    source.write_text(">a\nACGT\n")
    workspace = Workspace(tmp_path / "work")
    workspace.pin("small", source)
    source.write_text(">b\nACGT\n")
    with pytest.raises(BenchmarkError, match="another file"):
        workspace.pin("small", source)


def test_profile_is_matched_by_name_or_refused(tmp_path):
    def read(content):
        (tmp_path / "profile.gz").write_bytes(gzip.compress(content))
        return read_profile(tmp_path / "profile.gz", ["a", "b", "c"]).tolist()

    assert read(b"c\t2.5\r\n\r\nz\t9\r\na\t1\r\n") == [1, 0, 2.5]
    with pytest.raises(BenchmarkError, match="without a header"):
        read(b"name\ttpm\na\t1\n")
    with pytest.raises(BenchmarkError, match="none of the transcripts"):
        read(b"z\t9\n")
