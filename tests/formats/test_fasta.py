"""The FASTA reader and the comparison of packed bases, against plain text."""

import gzip
import hashlib
import random

import numpy as np
import pytest
from support import random_bases

from bitseq_vb.formats import fasta
from bitseq_vb.formats.bases import skip_equal_bases
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \t\n\n"])
def test_a_file_of_many_chunks_that_outgrows_its_room(tmp_path, monkeypatch, threads, line_end):
    monkeypatch.setattr(fasta, "_CHUNK", 1_000)
    rng, bases = random.Random(0), random_bases(900, 0)
    sequences = {f"t{number}": bases[: rng.randrange(900)] for number in range(600)}
    lines = []
    for name, letters in sequences.items():
        width = rng.choice([1, 60, 63, 64, 65, 1_000])
        lines += [f">{name}", *(letters[at : at + width] for at in range(0, len(letters), width))]
    path = tmp_path / "t.fa.gz"
    path.write_bytes(gzip.compress(line_end.join(lines).encode()))
    with Workers(threads) as workers:
        found = fasta.read_fasta(path, workers)
    assert len(found.sequences.packed) > 4 * path.stat().st_size
    assert found.names == list(sequences)
    assert [found.sequences.letters(n).decode() for n in range(600)] == list(sequences.values())
    assert found.sequence_hash == hashlib.sha256("".join(sequences.values()).encode()).hexdigest()


@kernel
def skip(one, at, other, other_at):
    return skip_equal_bases(one, at, other, other_at)


def test_skipping_stops_at_the_pair_of_bases_that_differs():
    rng = np.random.default_rng(0)
    for _ in range(500):
        (at, other_at), equal = rng.integers(0, 9, 2), rng.integers(0, 140)
        one, other = 1 << rng.integers(0, 4, (2, 160), np.uint8)
        other[other_at:][:equal] = one[at:][:equal]
        other[other_at + equal] = one[at + equal] ^ 15
        one, other = (bases[::2] << 4 | bases[1::2] for bases in (one, other))
        assert skip(one, at, other, other_at) == min(equal - equal % 2, 128)
        assert skip(one[: at // 2 + 64], at, other, other_at) == 0
