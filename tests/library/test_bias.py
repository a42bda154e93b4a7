"""The bias kernels against plain sums over text, and the learned model against simulated truth."""

import math

import numpy as np
import pytest
from support import REVERSE, pair, random_bases, single, write_bam, write_fasta

from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.library import model, training
from bitseq_vb.library.bias import features
from bitseq_vb.library.bias.counts import Expectation, Observation
from bitseq_vb.library.bias.model import Bias
from bitseq_vb.library.bias.panel import choose_panel
from bitseq_vb.library.bias.priors import Priors, prior_precisions
from bitseq_vb.library.bias.terms import make_terms
from bitseq_vb.library.lengths import FragmentLengths
from bitseq_vb.placement.placements import INWARD, PLACEMENT, SINGLE
from bitseq_vb.runtime.workers import SERIAL

LENGTHS = FragmentLengths.normal(120, 25)
TEXTS = [random_bases(length, length) for length in (5, 61, 300, 1301, 12_500)]


@pytest.fixture(scope="module")
def sequences(tmp_path_factory):
    path = tmp_path_factory.mktemp("bias") / "t.fa"
    return read_fasta(write_fasta(path, dict(enumerate(TEXTS))), SERIAL).sequences


def random_bias(sequences, paired):
    """Rough everywhere but in the distance curves, which are smooth beyond the ends."""
    logs = np.random.default_rng(0).normal(0, 0.3, features.CELLS)
    for end in range(2):
        for feature, decay in ((features.FROM_5, 9000), (features.FROM_3, 3000)):
            curve, edges = logs[features.table(end, feature)], features.DISTANCE_EDGES
            curve[:] = 3 * curve * (edges < features.NEAR_END) - edges / decay
    slopes = np.array([0.5, 0, -1, 2, -0.7], np.float32)
    weights = features.Weights(np.exp(logs).astype(np.float32), slopes, paired, 120, 0.3)
    return Bias(weights, LENGTHS, sequences)


def plain_cells(text, end, edge):
    cells = [
        np.searchsorted(features.DISTANCE_EDGES, gap, "right") - 1
        for gap in (edge, len(text) - edge)
    ]
    for offset in [(-6, 0, 6), (0, -6, -12)][end]:
        word = text[edge + offset : edge + offset + 6] if edge + offset >= 0 else ""
        cells.append(
            int(word.translate(str.maketrans("ACGT", "0123")), 4) if len(word) == 6 else 4096
        )
    window = (
        text[: max(edge, 120)][-120:] if end else text[max(min(edge, len(text) - 120), 0) :][:120]
    )
    cells.append(int(63.99 * (window.count("G") + window.count("C")) / len(window)))
    return features.TABLE_STARTS[end] + np.array(cells)


def plain_weight(bias, text, end, edge):
    weights = bias.weights
    slope = weights.slopes[TEXTS.index(text)] * (end or not weights.paired)
    return weights.of_cells[plain_cells(text, end, edge)].prod() * math.exp(
        slope * (edge / len(text) - 0.5)
    )


def plain_masses(bias, text):
    """The summed weight of fragments by their left end, by their right end, and without bias."""
    edges = np.arange(len(text) + 1)
    left, right = (
        np.array([plain_weight(bias, text, end, edge) for edge in edges]) for end in (0, 1)
    )
    fits = LENGTHS.cumulative[edges]
    if not bias.weights.paired:
        return 0.3 * left * fits[::-1], 0.7 * right * fits, fits.sum()
    lengths = LENGTHS.probabilities[: min(len(edges), 400)]
    before = np.convolve(left, lengths)[: len(edges)]
    after = np.convolve(right[::-1], lengths)[: len(edges)][::-1]
    return left * after, right * before, fits.sum()


@pytest.mark.parametrize("paired", [True, False])
def test_placement_weights_equal_the_plain_product(sequences, paired):
    bias, random = random_bias(sequences, paired), np.random.default_rng(1)
    rows, expected = [], []
    for number in range(600):
        transcript, reverse = number % 5, bool(number % 2) and not paired
        text = TEXTS[transcript]
        size = int(random.integers(1, min(len(text), 200) + 1))
        start = int(random.integers(0, len(text) - size + 1))
        rows.append((transcript, start, 0, size, 2 * (INWARD if paired else SINGLE), reverse))
        ends = plain_weight(bias, text, 0, start), plain_weight(bias, text, 1, start + size)
        expected.append(ends[0] * ends[1] if paired else ends[reverse])
    placements = np.array(rows, PLACEMENT)
    np.testing.assert_allclose(bias.log_weights(placements), np.log(expected), atol=1e-4)
    observation = Observation(placements, sequences, bias.weights, SERIAL)
    found = observation.log_weights(bias.weights, slice(100, 500))
    np.testing.assert_allclose(found, np.log(expected)[100:500], atol=1e-4)


@pytest.mark.parametrize("paired", [True, False])
def test_normalisers_sum_over_every_start_and_length(sequences, paired):
    bias = random_bias(sequences, paired)
    moments = bias.moments(np.arange(5), SERIAL)
    # Blocks blur the steep tail of the lengths, which is all that the shortest transcripts hold.
    for text, found, tolerance in zip(
        TEXTS, moments, [1e-4, 0.03, 0.005, 0.002, 0.001], strict=True
    ):
        left, right, places = plain_masses(bias, text)
        mass = right if paired else left + right
        assert found[0] == pytest.approx(mass.sum() / places, rel=tolerance)
        along = np.average(np.linspace(-0.5, 0.5, len(mass)), weights=mass)
        assert found[1] / found[0] == pytest.approx(along, abs=0.01)


@pytest.mark.parametrize("paired", [True, False])
def test_the_sampled_expectation_is_close_to_the_plain_sum(sequences, paired):
    bias, text = random_bias(sequences, paired), TEXTS[3]
    panel = choose_panel(np.array([0, 0, 0, 1.0, 0]), np.arange(5))
    expectation = Expectation(panel, sequences, LENGTHS, bias.weights, SERIAL)
    expectation.set_slopes(bias.weights.slopes)
    found, _ = expectation.count(np.log(bias.weights.of_cells, dtype=np.float64), np.ones(1), False)
    expected = np.zeros(features.CELLS)
    for end, masses in enumerate(plain_masses(bias, text)[:2]):
        for edge, mass in enumerate(masses):
            expected[plain_cells(text, end, edge)] += mass
    expected *= found.sum() / expected.sum()
    assert np.abs(found.sum(axis=0) - expected).sum() < 0.04 * expected.sum()


def test_collecting_is_the_transpose_of_expanding():
    random = np.random.default_rng(0)
    counts = random.gamma(1, 10, features.CELLS)
    for term in make_terms(False, counts):
        values, own = random.normal(size=len(term.groups)), counts[term.cells]
        assert term.expand(values) @ own == pytest.approx(values @ term.collect(own))


def test_shrinkage_has_no_cliff_as_the_evidence_grows():
    random, information = np.random.default_rng(0), np.full((16, 18), 100.0)
    noise, truth = random.normal(0, 10, information.shape), random.normal(0, 1, 18)
    kept = []
    for size in np.linspace(0, 0.2, 400):
        scores = noise + size * truth * information
        precision = prior_precisions(
            Priors(np.zeros(18, int), np.ones(18)), scores, information, 1600, 1
        )[0]
        kept.append(1600 / (1600 + precision))
    assert kept[0] == 0
    assert kept[-1] > 0.95
    assert np.abs(np.diff(kept)).max() < 0.05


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
    plain = quant(bam, "--fragment-sd", 0, "--no-bias", transcripts=fasta)
    assert output.effective_lengths == pytest.approx(plain.effective_lengths, rel=0.003)
    assert list(output.tpm.values()) == pytest.approx([200_000] * 5, rel=0.01)


def test_fragments_that_pile_up_at_the_ends_do_not_inflate_short_transcripts(quant, tmp_path):
    random, records = np.random.default_rng(0), []
    sequences = {f"t{number}": random_bases(300 + 40 * number, number) for number in range(30)}
    for name, bases in sequences.items():
        # Each molecule has one fragment at its 5' end, and one in every 200 other places.
        places = len(bases) - 199
        starts = [0] * 100 + random.integers(0, places, places // 2).tolist()
        for number, start in enumerate(starts):
            records += pair(f"{name}.{number}", sequences, name, start)
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    fasta = write_fasta(tmp_path / "t.fa", sequences)
    corrected, plain = (
        quant(bam, *options, transcripts=fasta).tpm for options in ([], ["--no-bias"])
    )
    assert plain["t0"] > 2 * plain["t29"]
    assert max(corrected.values()) < 1.2 * min(corrected.values())


@pytest.mark.parametrize("sites_compete", [True, False])
def test_favoured_sites_raise_the_yield_only_if_they_add_fragments(quant, tmp_path, sites_compete):
    """Reads start four times as often at an A, and the share of A varies by stretch and by gene."""
    random, sequences, records = np.random.default_rng(0), {}, []
    for number in range(30):
        shares = np.repeat(random.uniform(0, 0.25, 8) + number / 120, 250)
        draws = random.random(2000)
        letters = np.where(draws < shares, "A", np.array(list("TTCG"))[(4 * draws).astype(int)])
        sequences[name := f"t{number}"] = "".join(letters)
        rates = np.where(letters == "A", 4.0, 1.0)
        rates /= np.convolve(rates, np.ones(41) / 41, "same") if sites_compete else 1.75
        for read, start in enumerate(np.repeat(range(1801), random.poisson(rates[:1801] / 2))):
            records.append(single(f"{name}.{read}", sequences, name, int(start)))
    bam = write_bam(tmp_path / "a.bam", sequences, records)
    output = quant(bam, "--fragment-sd", 0, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    damping = output.meta["library"]["bias"]["hexamer_damping"]
    assert damping == pytest.approx(float(sites_compete), abs=0.2)
    assert np.std(np.log(list(output.tpm.values()))) < 0.05


def test_a_steep_decay_from_the_3_end_leaves_tpm_right(quant, tmp_path):
    bam, fasta, _, _ = simulate(
        tmp_path, lambda _, to_end: math.exp((150 - to_end) / 300), tries=2000
    )
    output = quant(bam, transcripts=fasta)
    genes = [output.tpm[f"long{gene}"] + output.tpm[f"tail{gene}"] for gene in range(24)]
    assert np.std(np.log(genes)) < 0.06


def test_a_subsampled_bias_model_ignores_record_order_and_threads(quant, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "PLACEMENTS_FOR_BIAS", 8_000)
    monkeypatch.setattr(training, "_FEWEST_IN_PART", 1_000)
    bam, fasta, _, (sequences, records) = simulate(tmp_path, decay_and_priming, tries=400)
    assert len(records) > 3 * 8_000
    shuffled = [records[index] for index in np.random.default_rng(0).permutation(len(records))]
    first = quant(bam, "-p", 1, transcripts=fasta)
    second = quant(write_bam(tmp_path / "b.bam", sequences, shuffled), "-p", 3, transcripts=fasta)
    assert first.meta["library"]["bias"]
    assert first.quant_sf == second.quant_sf
