"""Long reads whose CIGARs are valid but are like no aligner's. Best run with NUMBA_BOUNDSCHECK."""

from random import Random

import pytest
from genomes import Rna, World
from support import (
    REVERSE,
    SECONDARY,
    SUPPLEMENTARY,
    Record,
    reverse_complement,
    write_bam,
    write_fasta,
)

RNAS = [
    Rna("a", [(100, 400), (600, 610), (900, 1500)], gene="g"),
    Rna("b", [(300, 420), (900, 1200)], "-"),
    Rna("c", [(1600, 2400)], "."),
]


def odd_records(random, name, sequence, spliced):
    """A read that truly lies at the start of chr1, and further alignments of any shape."""
    bases = sequence[100:400] + sequence[900:1200] if spliced else sequence[100:700]
    yield Record(name, 0, "chr1", 100, "300M500N300M" if spliced else "600M", bases)
    for _ in range(random.randrange(4)):
        left, right = (random.choice([0, 3, 250]) for _ in range(2))
        clip, room, middle = random.choice("SH"), 600 - left - right, ""
        while room:
            kind = random.choice("MMM=XIDNP")
            size = min(room, random.choice([0, 1, 8, 40, 300]))
            middle, room = f"{middle}{size}{kind}", room - size * (kind in "M=XI")
        flag = random.choice([SECONDARY, SUPPLEMENTARY]) | random.choice([0, REVERSE])
        stored = reverse_complement(bases) if flag & REVERSE else bases
        stored = stored[left : 600 - right] if clip == "H" else stored
        cigar = f"{left}{clip}{middle}{right}{clip}"
        yield Record(
            name, flag, "chr1", random.randrange(2499), cigar, random.choice([stored, "*"])
        )


@pytest.mark.parametrize("on_genome", [False, True])
def test_every_read_is_counted_and_order_does_not_matter(quant, tmp_path, on_genome):
    world, random = World(tmp_path), Random(1)
    world.genome["chr1"] = sequence = world.genome["chr1"][:2500]
    records = [
        each for n in range(400) for each in odd_records(random, f"r{n}", sequence, on_genome)
    ]
    results = []
    for ordered in (records, random.sample(records, len(records))):
        bam = write_bam(tmp_path / "odd.bam", world.genome, ordered)
        if on_genome:
            output = world.quant(RNAS, bam)
        else:
            output = quant(bam, transcripts=write_fasta(tmp_path / "t.fa", world.genome))
        results.append((output.quant_sf, output.ledger))
    assert results[0] == results[1]
    ledger = dict(output.ledger)
    assert ledger.pop("total") == 400
    extra = ledger.pop("extra_parts")
    assert sum(ledger.values()) == pytest.approx(400 + extra, abs=0.01)
