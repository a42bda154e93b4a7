"""The index against a plain list of every window's minimizer."""

from collections import defaultdict

import numba
import numpy as np
import pytest
from support import random_bases, reverse_complement, write_fasta

from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.runtime.workers import SERIAL, Workers
from bitseq_vb.targets.seeds.index import SEED, build_index, look_up, unpack

SHARED = random_bases(300, 1)
SEQUENCES = {
    "several_blocks": random_bases(5_000, 2) + SHARED,
    "opposite": reverse_complement(SHARED) + random_bases(101, 3),
    "repeats": "CAG" * 40 + random_bases(50, 4) + "A" * 60,
    "one_window": random_bases(32, 5),
    "too_short": random_bases(31, 6),
}


def canonical(bases):
    strands = bases, reverse_complement(bases)
    return min(int(strand.translate(str.maketrans("ACGT", "0123")), 4) for strand in strands)


def plain_index():
    places = defaultdict(set)
    for target, bases in enumerate(SEQUENCES.values()):
        cores = [canonical(bases[at + 2 : at + 17]) for at in range(len(bases) - 18)]
        ranks = [(core + 1) * 0xF5A3C9B7 % 2**32 >> 12 for core in cores]
        for start in range(len(bases) - 31):
            at = min(range(start, start + 14), key=ranks.__getitem__)
            kmer = bases[at : at + 19]
            if canonical(kmer):  # Poly(A) is left out.
                key = canonical(kmer) * 0x9E3779B97F4A7C15 % 2**64 >> 34
                places[key].add((target, at, reverse_complement(kmer) < kmer))
    return places


@numba.njit
def find(index, seeds):
    look_up(index, seeds)


@pytest.mark.parametrize("threads", [1, 3])
def test_every_minimizer_is_found_at_all_its_places_and_no_others(tmp_path, threads):
    sequences = read_fasta(write_fasta(tmp_path / "t.fa", SEQUENCES), SERIAL).sequences
    with Workers(threads) as workers:
        index = build_index(sequences, np.arange(len(SEQUENCES)), workers)
    expected = plain_index()
    assert len(index.entries) == sum(map(len, expected.values()))

    seeds = np.zeros(len(expected) + 2, SEED)
    seeds["key"] = [*expected, 0, 2**30 - 1]
    find(index, seeds)
    for key, first, count in seeds[["key", "first", "count"]].tolist():
        entries = index.entries[first : first + count].tolist()
        assert set(map(unpack.py_func, entries)) == expected[key]
