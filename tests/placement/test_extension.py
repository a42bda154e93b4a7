"""Aligning a read from one anchored base, against the scorer's cost for the CIGAR it finds."""

import random

import numba
import numpy as np
import pytest
from support import random_bases, reverse_complement

from bitseq_vb.formats.bam.records import Cigar
from bitseq_vb.formats.bases import CODES
from bitseq_vb.placement.extension import MOST_GAPS, Span, fit_read
from bitseq_vb.placement.scoring import Read, score

TARGET = random_bases(400, seed=1)


def packed(text):
    codes = CODES[np.frombuffer(f"{text:N<{len(text) // 2 * 2 + 34}}".encode(), np.uint8)]
    return codes[::2] << 4 | codes[1::2]


@numba.njit
def fit_kernel(data, read, reference, diagonal, anchor, gaps):
    return fit_read(data, read, Span(reference, 2, len(TARGET)), diagonal, anchor, gaps)


@numba.njit
def score_kernel(data, read, cigar, reference, start):
    return score(data, read, cigar, reference, 2, start, len(TARGET))


def fit(text, diagonal, anchor, flipped=False, qualities=None):
    """The start and CIGAR that are found. Their cost must be the scorer's."""
    bases = packed(reverse_complement(text) if flipped else text)
    data = np.concatenate([bases, np.array(qualities or [35] * len(text), np.uint8)])
    read, reference = Read(0, len(bases), len(text), flipped, False), packed("AC" + TARGET)
    gaps = np.zeros((2 * MOST_GAPS, 2), np.int64)
    found, count = fit_kernel(data, read, reference, diagonal, anchor, gaps)
    operations, at = [(found.left_clip, "S")], found.left_clip
    for base, size in sorted(gaps[:count].tolist(), key=lambda gap: (gap[0], -gap[1])):
        operations += [(base - at, "M"), (abs(size), "D" if size > 0 else "I")]
        at = base + max(-size, 0)
    operations += [(len(text) - found.right_clip - at, "M"), (found.right_clip, "S")]
    operations = [(size, letter) for size, letter in operations if size]
    words = np.array([size << 4 | "MIDNS".index(letter) for size, letter in operations], "<u4")
    cigar = Cigar(words.view(np.uint8), 0, len(words))
    assert score_kernel(data, read, cigar, reference, found.start) == found
    return found.start, "".join(f"{size}{letter}" for size, letter in operations)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize(
    ("text", "diagonal", "anchor", "expected"),
    [
        (TARGET[50:126], 50, 30, (50, "76M")),
        (TARGET[50:80] + "N" + TARGET[81:126], 50, 0, (50, "76M")),
        (TARGET[50:90] + TARGET[93:130], 50, 5, (50, "41M3D36M")),  # The same, one base on.
        (TARGET[50:90] + TARGET[93:130], 53, 70, (50, "40M3D37M")),
        (TARGET[50:90] + "NN" + TARGET[90:130], 50, 5, (50, "40M2I40M")),
        (TARGET[50:90] + "NN" + TARGET[90:130], 48, 70, (50, "40M2I40M")),
        ("T" * 20 + TARGET[:50], -20, 0, (0, "20S50M")),
        (TARGET[350:] + "A" * 30, 350, 79, (350, "50M30S")),
    ],
)
def test_gaps_and_overhangs_are_found(text, diagonal, anchor, expected, flipped):
    assert fit(text, diagonal, anchor, flipped) == expected


def test_bases_of_another_exon_are_clipped():
    other = TARGET[110:150].translate(str.maketrans("ACGT", "CGTA"))
    assert fit(TARGET[50:110] + other, 50, 10) == (50, "60M40S")


def test_damaged_reads_cost_what_their_cigars_do():
    rng, gapped = random.Random(1), 0
    for _ in range(500):
        start = rng.randrange(300)

        def damage(bases):
            choices = (rng.choice(["", "A", "N", base + "CG"]) for base in bases)
            return "".join(
                new if rng.random() < 0.03 else old for old, new in zip(bases, choices, strict=True)
            )

        left = damage(TARGET[start : start + 40])
        text = left + TARGET[start + 40 : start + 55] + damage(TARGET[start + 55 : start + 120])
        qualities = rng.choices([2, 20, 40], [1, 3, 9], k=len(text))
        _, cigar = fit(text, start + 40 - len(left), len(left) + 7, rng.random() < 0.5, qualities)
        gapped += "I" in cigar or "D" in cigar
    assert gapped > 250
