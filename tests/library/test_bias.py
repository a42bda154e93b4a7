"""The bias kernels against plain sums over text, and the learned model against simulated truth."""

import math

import numpy as np
import pytest
from support import REVERSE, pair, random_bases, single, write_bam, write_fasta

from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.library import learning
from bitseq_vb.library.bias import cells
from bitseq_vb.library.bias.dispersion import Assigned, variance_between_positions
from bitseq_vb.library.bias.normalisers import mean_weights
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.library.model import Library
from bitseq_vb.library.strand import LibraryType
from bitseq_vb.placement.placements import INWARD, PLACEMENT, SINGLE
from bitseq_vb.runtime.workers import SERIAL

LENGTHS = FragmentLengths.normal(120, 25)
TEXTS = [random_bases(length, length) for length in (5, 61, 300, 1301, 10_500)]


@pytest.fixture(scope="module")
def sequences(tmp_path_factory):
    path = tmp_path_factory.mktemp("bias") / "t.fa"
    return read_fasta(write_fasta(path, dict(enumerate(TEXTS))), SERIAL).sequences


def random_bias(paired):
    logs = np.random.default_rng(0).normal(0, 0.3, cells.CELLS).astype(np.float32)
    logs[cells.UNUSED] = 0
    return cells.Bias(logs, paired, 120, 0.3, np.array([0.5, 0, -1, 2, -0.7], np.float32))


def plain_end(bias, text, end, edge):
    def weight(table, cell):
        return bias.log_weights[cells.TABLE_EDGES[6 * end + table] + cell]

    length_class = sum(len(text) >= limit for limit in cells.LENGTH_CLASS_EDGES)
    total = weight(cells.FROM_5, min(math.isqrt(edge + 64) - 8, 99))
    total += weight(cells.FROM_3, min(math.isqrt(len(text) - edge + 64) - 8, 99))
    along = int(19.99 * edge / len(text))
    total += weight(cells.RELATIVE, 20 * length_class + along)
    if end == 0 or not bias.paired:
        total += bias.slopes[TEXTS.index(text)] * (along / 20 - 0.5)
    for window, offset in enumerate([(-6, 0, 6), (0, -6, -12)][end]):
        word = text[edge + offset : edge + offset + 6] if edge + offset >= 0 else ""
        code = int(word.translate(str.maketrans("ACGT", "0123")), 4) if len(word) == 6 else 4096
        total += weight(cells.OUTER + window, code)
    return total


def plain_gc(bias, text):
    share = (text.count("G") + text.count("C")) / len(text)
    return bias.log_weights[cells.TABLE_EDGES[cells.GC] + int(63.99 * share)]


def plain_pair(bias, text, start, size):
    ends = plain_end(bias, text, 0, start) + plain_end(bias, text, 1, start + size)
    return ends + plain_gc(bias, text[start : start + size])


def plain_single(bias, text, edge, reverse):
    window = text[max(edge - 120, 0) : edge] if reverse else text[edge : edge + 120]
    return plain_end(bias, text, int(reverse), edge) + plain_gc(bias, window)


@pytest.mark.parametrize("paired", [True, False])
def test_placement_weights_equal_the_plain_product(sequences, paired):
    bias, random = random_bias(paired), np.random.default_rng(1)
    rows, expected = [], []
    for number in range(600):
        transcript, reverse = number % 5, bool(number % 2) and not paired
        text = TEXTS[transcript]
        size = int(random.integers(1, min(len(text), 200) + 1))
        start = int(random.integers(0, len(text) - size + 1))
        rows.append((transcript, start, 512, size, 2 * (INWARD if paired else SINGLE), reverse))
        if paired:
            expected.append(
                plain_pair(bias, text, start, size) + np.log(LENGTHS.probabilities[size])
            )
        else:
            edge = start + size if reverse else start
            room = edge if reverse else len(text) - edge
            expected.append(
                plain_single(bias, text, edge, reverse) + np.log(LENGTHS.cumulative[room])
            )
    kind = LibraryType("ISF", paired, 0xFF, 1.0, 1, 0, 0, 0)
    weights = Library(sequences, kind, LENGTHS, True, bias).log_weights(np.array(rows, PLACEMENT))
    np.testing.assert_allclose(weights, np.array(expected) - 2, atol=1e-4)


def test_paired_normalisers_sum_over_every_start(sequences):
    bias, expected = random_bias(True), []
    for text in TEXTS:
        wanted = np.array([0.25, 0.75]) * LENGTHS.cumulative[len(text)]
        sizes = np.searchsorted(LENGTHS.cumulative, wanted).tolist()
        logs = [
            plain_pair(bias, text, at, size) for size in sizes for at in range(len(text) - size + 1)
        ]
        expected.append(np.exp(logs).mean())
    means = mean_weights(bias, LENGTHS, sequences, np.arange(5), np.full(5, 2), SERIAL)
    np.testing.assert_allclose(means, expected, rtol=1e-4)


def test_single_read_normalisers_sum_over_every_start(sequences):
    bias, expected = random_bias(False), []
    for text in TEXTS:
        rooms = range(1, len(text) + 1)
        forward = np.exp([plain_single(bias, text, len(text) - room, False) for room in rooms])
        reverse = np.exp([plain_single(bias, text, room, True) for room in rooms])
        expected.append(
            np.average(0.3 * forward + 0.7 * reverse, weights=LENGTHS.cumulative[rooms])
        )
    means = mean_weights(bias, LENGTHS, sequences, np.arange(5), np.full(5, 2), SERIAL)
    np.testing.assert_allclose(means, expected, rtol=1e-4)


def simulate(folder, weigh, paired=True, tries=700):
    """Genes of a long isoform and of its 3' part, with equally many molecules of each.

    `weigh` is the chance that a fragment is kept, given its bases and its distance from the 3' end.
    """
    random, sequences, records, truth = np.random.default_rng(0), {}, [], {}
    for gene in range(24):
        bases = random_bases(1200 + 100 * gene, gene)
        cut = int(len(bases) * random.uniform(0.2, 0.8))
        sequences |= {f"long{gene}": bases, f"tail{gene}": bases[cut:]}
        for name in (f"long{gene}", f"tail{gene}"):
            text, truth[name] = sequences[name], 0
            for start in random.integers(0, len(text), tries * len(text) // 1000).tolist():
                span = round(random.normal(200, 20))
                to_end = len(text) - start
                if span > to_end or random.random() > weigh(text[start : start + span], to_end):
                    continue
                truth[name] += 1
                read, reverse = f"{name}.{truth[name]}", truth[name] % 2
                for other in (f"long{gene}", f"tail{gene}"):
                    if (at := len(sequences[other]) - to_end) < 0:
                        continue
                    if paired:
                        records += pair(read, sequences, other, at, span)
                    else:
                        at += (span - 50) * reverse
                        records.append(single(read, sequences, other, at, flag=REVERSE * reverse))
    fasta = write_fasta(folder / "t.fa", sequences)
    return write_bam(folder / "a.bam", sequences, records), fasta, truth, (sequences, records)


def decay_and_priming(fragment, to_end):
    return math.exp(-to_end / 1500) * (1.0 if fragment[1] == "G" else 0.5)


def misassigned(output, truth):
    return sum(abs(output.counts[name] - truth[name]) for name in truth) / (2 * sum(truth.values()))


@pytest.mark.parametrize("paired", [True, False])
def test_bias_is_learned_and_corrected(quant, tmp_path, paired):
    bam, fasta, truth, _ = simulate(tmp_path, decay_and_priming, paired)
    corrected = quant(bam, "--fragment-sd", 20, transcripts=fasta)
    plain = quant(bam, "--fragment-sd", 20, "--no-bias", transcripts=fasta)
    assert misassigned(corrected, truth) < 0.3 * misassigned(plain, truth)
    spread = [np.std(np.log(list(output.tpm.values()))) for output in (corrected, plain)]
    assert spread[0] < 0.4 * spread[1]

    bias = corrected.meta["library"]["bias"]
    a, c, g, t = bias["left_end_acgt"][bias["base_offsets"].index(1)]
    assert [g / a, g / c, g / t] == pytest.approx([2, 2, 2], rel=0.12)
    assert plain.meta["library"]["bias"] is None


def test_transcripts_that_decay_at_rates_of_their_own_get_tilts(quant, tmp_path):
    random, records = np.random.default_rng(0), []
    sequences = {f"t{number}": random_bases(2000, number) for number in range(40)}
    for number, name in enumerate(sequences):
        weights = np.exp(np.arange(1800) / 1800 * (1.5 + number % 2))
        for read, start in enumerate(random.choice(1800, 400, p=weights / weights.sum()).tolist()):
            records += pair(f"{name}-{read}", sequences, name, start)
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    output = quant(bam, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    assert output.meta["library"]["bias"]["tilt_sd"] == pytest.approx(0.5, abs=0.12)
    assert np.ptp(list(output.effective_lengths.values())) < 1


def test_an_unbiased_sample_loses_nothing(quant, tmp_path):
    bam, fasta, _, _ = simulate(tmp_path, lambda *_: 1.0, tries=150)
    output = quant(bam, transcripts=fasta)
    assert "none found" in output.stderr
    assert output.quant_sf == quant(bam, "--no-bias", transcripts=fasta).quant_sf


def amplicons(random, places):
    return np.repeat(random.integers(0, places, 5), places // 5)


def regular_steps(_, places):
    return np.repeat(np.arange(0, places, 50), 50)


def duplicates(random, places):
    return np.repeat(random.integers(0, places, places // 20), 20)


@pytest.mark.parametrize("starts", [amplicons, regular_steps, duplicates])
@pytest.mark.parametrize("paired", [True, False])
def test_piles_of_reads_are_not_taken_for_bias(quant, tmp_path, starts, paired):
    random, records = np.random.default_rng(0), []
    sequences = {f"t{number}": random_bases(600 + 300 * number, number) for number in range(5)}
    for name, bases in sequences.items():
        for number, start in enumerate(starts(random, len(bases) - 200).tolist()):
            read = f"{name}.{number}", sequences, name, start
            records += pair(*read) if paired else [single(*read)]
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    fasta = write_fasta(tmp_path / "t.fa", sequences)
    output = quant(bam, "--fragment-sd", 0, transcripts=fasta)
    assert output.meta["library"]["bias"] is None
    assert list(output.tpm.values()) == pytest.approx([200_000] * 5, rel=0.01)


def test_the_variance_between_positions_equals_the_plain_sum():
    random, says = np.random.default_rng(0), np.array([1.0, 0.25, 0.0])
    placements = np.zeros(900, PLACEMENT)
    placements["transcript"] = np.sort(random.integers(0, 3, 900))
    placements["start"] = random.integers(0, 100, 900)
    placements["length"] = 10 * random.integers(10, 20, 900) - placements["start"]
    assigned = Assigned(np.arange(901), placements, np.ones(900, np.float32))
    piles = np.zeros((3, 192))
    ends = placements["start"] + placements["length"]
    np.add.at(piles, (placements["transcript"], ends), says[placements["transcript"]])
    plain = 64 * piles.reshape(-1, 64).var(axis=1, ddof=1).sum()
    assert variance_between_positions(assigned, says, np.full(3, 190)) == pytest.approx(plain)


def test_a_subsampled_bias_model_ignores_record_order_and_threads(quant, tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "PLACEMENTS_FOR_BIAS", 8_000)
    bam, fasta, _, (sequences, records) = simulate(tmp_path, decay_and_priming, tries=400)
    assert len(records) > 3 * 8_000
    shuffled = [records[index] for index in np.random.default_rng(0).permutation(len(records))]
    first = quant(bam, "-p", 1, transcripts=fasta)
    second = quant(write_bam(tmp_path / "b.bam", sequences, shuffled), "-p", 3, transcripts=fasta)
    assert first.meta["library"]["bias"]
    assert first.quant_sf == second.quant_sf
