"""The kernels for long reads, against plain references."""

from functools import cache
from random import Random

import numba
import numpy as np
import pytest
from long_molecules import noisy
from support import random_bases, reverse_complement

from bitseq_vb.formats.bam.records import ABSENT, Cigar
from bitseq_vb.formats.bases import CODES
from bitseq_vb.library.read_ends import EndFitter, classes_of, multiply_by_chances
from bitseq_vb.placement.extension import Span
from bitseq_vb.placement.long.errors import SPANS, ErrorRates, count_errors
from bitseq_vb.placement.long.realignment import UNALIGNED, Run, new_table, realign
from bitseq_vb.placement.long.records import COUNTS, DELETION_SPANS, DELETIONS
from bitseq_vb.placement.placements import PLACEMENT
from bitseq_vb.placement.scoring import Read


def packed(bases):
    codes = CODES[np.frombuffer(f"{bases}{'N' * (40 + len(bases) % 2)}".encode(), np.uint8)]
    return codes[::2] << 4 | codes[1::2]


@numba.njit
def _count(data, read, cigar, target, length, first, last, counts):
    count_errors(data, read, cigar, target, (0, length), (first, last), 1000, counts)


@numba.njit
def _realign(data, read, target, run, table, places):
    realign(data, read, target, run, table, places)


@pytest.mark.parametrize("flipped", [False, True])
def test_errors_are_counted_as_base_by_base(flipped):
    for seed in range(50):
        random, target = Random(seed), random_bases(2000, seed)
        read, at, words, errors = random_bases(7, seed), 0, [7 << 4 | 4], []
        for _ in range(20):
            size, gap, is_insertion = (
                random.randint(1, 40),
                random.randint(1, 9),
                random.random() < 0.5,
            )
            for base in target[at : at + size]:
                called = random.choices([base, "A", "N"], [18, 1, 1])[0]
                errors.append(
                    (len(read), len(read) + 1, [called not in (base, "N"), 0, 0, 0, 0, 0])
                )
                read += called
            kinds = [0, gap, 1, SPANS[gap], 0, 0] if is_insertion else [0, 0, 0, 0, 1, SPANS[gap]]
            errors.append((len(read), len(read) + gap * is_insertion, kinds))
            read, at = read + "C" * gap * is_insertion, at + size + gap * (not is_insertion)
            words += [size << 4, gap << 4 | (1 if is_insertion else 2)]
        first, last = sorted(random.sample(range(len(read) + 1), 2))
        expected = sum(np.array(kinds) * (first <= a and b <= last) for a, b, kinds in errors)

        cigar = Cigar(np.array(words, np.uint32).view(np.uint8), 0, len(words))
        data, counts = packed(reverse_complement(read) if flipped else read), np.zeros(COUNTS, int)
        stored = Read(0, ABSENT, len(read), flipped, False)
        _count(data, stored, cigar, packed(target), at, first, last, counts)
        assert counts.tolist() == expected.tolist()


def best_score(read, target):
    @cache
    def best(i, j, gap):
        options = [0] if (i, j) == (len(read), len(target)) else []
        if i < len(read) and j < len(target):
            options.append((2 if read[i] == target[j] else -4) + best(i + 1, j + 1, ""))
        if i < len(read):
            options.append(-2 - 4 * (gap != "I") + best(i + 1, j, "I"))
        if j < len(target):
            options.append(-2 - 4 * (gap != "D") + best(i, j + 1, "D"))
        return max(options)

    return best(0, 0, "")


@pytest.mark.parametrize("step", [1, -1])
def test_realignment_finds_the_best_score(step):
    for seed in range(40):
        inner = random_bases(30, seed)
        read = f"A{noisy(inner[: 10 + seed % 5] + inner[14:], Random(seed), 0.1, 0.1, 0.1)}A"
        target, places = f"A{inner}A", np.full(len(read), 7, np.int32)
        places[[0, -1]] = 0, len(target) - 1
        run = Run(0 if step > 0 else len(read) - 1, step, len(read) - 2, len(inner), False)
        stored, span = (
            Read(0, ABSENT, len(read), False, False),
            Span(packed(target), 0, len(target)),
        )
        _realign(packed(read), stored, span, run, new_table(), places)

        bases = np.flatnonzero(places != UNALIGNED)
        gaps = np.append(np.diff(bases), np.diff(places[bases])) - 1
        assert gaps.min() >= 0
        score = sum(2 if read[base] == target[places[base]] else -4 for base in bases[1:-1])
        assert score - (4 * (gaps > 0) + 2 * gaps).sum() == best_score(read[1:-1], inner)


def test_the_prices_of_gaps_are_those_of_a_distribution_with_the_learned_rate_and_span():
    prices = ErrorRates(0.02, 0.01, 0.03, 3.0, 7.0).prices()
    chances = np.exp(-prices[DELETIONS] - prices[DELETION_SPANS] * SPANS[1:])
    assert chances.sum() == pytest.approx(0.03)
    assert chances @ SPANS[1:] / chances.sum() == pytest.approx(7, rel=0.03)


def test_a_transcripts_ends_are_a_distribution_that_has_its_site():
    lengths, reads = np.array([3000] * 31), np.zeros(620, PLACEMENT)
    reads["transcript"] = np.arange(620) // 20
    reads["start"] = np.arange(620) % 5 + 1000 * (reads["transcript"] == 0)
    fitter, ones = EndFitter(0, reads, lengths), np.ones(620)
    end = fitter.with_sites(fitter.without_sites(ones, np.full(31, 20.0)), ones, ones, 0 * ones)
    for transcript, at_site in ((0, 0.63), (1, 0)):
        every = np.zeros(4096 + 3000, PLACEMENT)
        every["transcript"], every["start"] = transcript, np.arange(-4096, 3000)
        chances = np.ones(len(every))
        multiply_by_chances(end, every, lengths, classes_of(lengths), chances)
        assert chances.sum() == pytest.approx(1, abs=0.001)
        assert chances[4096 + 980 : 4096 + 1020].sum() == pytest.approx(at_site, abs=0.03)
