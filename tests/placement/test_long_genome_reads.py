"""Long reads, from spliced alignments to a genome."""

from random import Random

import pytest
from genomes import Rna, World, genes_column
from long_molecules import align, noisy, write_reads
from support import REVERSE, SUPPLEMENTARY, Record, needs, read_records, reverse_complement

from bitseq_vb import Reading

INCLUDED = Rna("included", [(1000, 1400), (2000, 2009), (3000, 3500)], gene="g")
SKIPPED = Rna("skipped", [(1000, 1400), (3000, 3500)], gene="g")
WHOLE = [Rna(f"t{n}", [(10_000 + 2000 * n, 10_600 + 2000 * n)]) for n in range(15)]


def bases_of(world, *exons):
    return "".join(world.genome["chr1"][start:stop] for start, stop in exons)


def add(world, count, start, cigar, bases, flag=0):
    for _ in range(count):
        world.made += 1
        world.records.append(Record(f"r{world.made}", flag, "chr1", start, cigar, bases))


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    for rna in WHOLE:
        add(world, 5, rna.exons[0][0], "600M", bases_of(world, *rna.exons))
    return world


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(
    ("rna", "cigar"),
    [
        (INCLUDED, "400M600N9M991N500M"),
        (INCLUDED, "400M9I1600N500M"),  # The small exon is missed,
        (INCLUDED, "409M1591N500M"),  # or run into the intron,
        (INCLUDED, "400M509S"),  # or clipped with all that follows.
        (SKIPPED, "400M1600N500M"),
        (SKIPPED, "405M1600N495M"),  # The junction is misplaced,
        (SKIPPED, "400M600N4M1000N496M"),  # or the small exon is made up.
    ],
)
def test_the_bases_decide_and_not_the_aligners_junctions(world, rna, cigar, strand):
    add(world, 10, 1000, cigar, bases_of(world, *rna.exons), REVERSE * (strand == "-"))
    output = world.quant([INCLUDED.but(strand=strand), SKIPPED.but(strand=strand), *WHOLE])
    assert output.counts[rna.name] == pytest.approx(10, abs=0.1)
    assert output.ledger["novel"] < 0.1


@pytest.mark.parametrize(
    ("exons", "outcome"),
    [
        ([(1000, 1400), (2400, 2500), (3000, 3500)], "novel"),
        ([(1000, 1300), (3000, 3500)], "novel"),
        ([(200, 400), (1000, 1400), (3000, 3500)], "novel"),
        ([(50_000, 50_400), (51_000, 51_400)], "novel"),
        ([(700, 1400), (3000, 4200)], "assigned"),
        ([(1200, 1400), (3000, 3200)], "assigned"),
        ([(1100, 2900)], "unspliced"),
        ([(45_000, 58_000)], "intergenic"),
    ],
)
def test_where_a_read_is_counted(world, exons, outcome):
    add(world, 10, 1000, "400M1600N500M", bases_of(world, *SKIPPED.exons))
    before = world.quant([SKIPPED, *WHOLE]).ledger
    world.records += [world.read(f"x{n}", "chr1", Rna("x", exons).positions) for n in range(10)]
    output = world.quant([SKIPPED, *WHOLE])
    assert output.ledger[outcome] - before[outcome] == pytest.approx(10, abs=0.3)
    in_gene = 10 * (outcome == "novel" and exons[0][0] < 3500)
    assert genes_column(output, "novel")["g"] == pytest.approx(in_gene, abs=0.3)


@pytest.mark.parametrize("strand", "+-")
def test_running_past_a_short_isoform_does_not_hide_a_reads_errors(world, strand):
    true = Rna("true", [(1000, 1400), (2000, 3500), (4000, 4100)], strand, gene="g")
    short = Rna("short", [(1000, 1400), (2000, 2100)], strand, gene="g")
    furthest = Rna("furthest", [(1000, 1400), (4000, 4110)], strand, gene="g")
    bases = noisy(bases_of(world, *true.exons, (4100, 4110)), Random(1), 0.05, 0, 0)
    add(world, 10, 1000, "400M600N1500M500N110M", bases)
    output = world.quant([true, short, furthest, *WHOLE], reading=Reading(library="U"))
    assert output.counts["true"] == pytest.approx(10, abs=0.1)


def test_one_alignment_over_an_operon_counts_for_each_gene(world):
    genes = [Rna(f"op{n}", [(5000 + 700 * n, 5650 + 700 * n)]) for n in range(3)]
    add(world, 10, 4900, "2300M", bases_of(world, (4900, 7200)))
    output = world.quant([*genes, *WHOLE])
    assert [output.counts[rna.name] for rna in genes] == pytest.approx([10] * 3, abs=0.1)
    assert output.ledger["extra_parts"] == 20


@pytest.mark.parametrize("strand", "+-")
def test_a_hard_clipped_supplementary_record_is_a_part_of_its_own(world, strand):
    first, second = bases_of(world, *WHOLE[0].exons), bases_of(world, *SKIPPED.exons)
    for name in "abc":
        world.records += [
            Record(name, 0, "chr1", 10_000, "600M900H", first),
            Record(name, SUPPLEMENTARY, "chr1", 1000, "600H400M1600N500M", second),
        ]
    output = world.quant([SKIPPED.but(strand=strand), *WHOLE], reading=Reading(library="U"))
    assert [output.counts["t0"], output.counts["skipped"]] == pytest.approx([8, 3], abs=0.1)


@needs("minimap2", "samtools")
def test_noisy_reads_aligned_by_minimap2_in_any_order(world):
    isoforms = [INCLUDED] * 30 + [SKIPPED] * 15 + WHOLE * 5
    molecules = [bases_of(world, *rna.exons) for rna in isoforms]
    molecules[::2] = map(reverse_complement, molecules[::2])
    bam, _ = align(write_reads(world.folder / "reads.fq", molecules), world.genome, "-x splice")
    annotation = [INCLUDED, SKIPPED, *WHOLE]
    output = world.quant(annotation, bam)
    assert [output.counts["included"], output.counts["skipped"]] == pytest.approx([30, 15], abs=1)
    unsorted, world.records = output.quant_sf, read_records(bam)
    assert world.quant(annotation, threads=2).quant_sf == unsorted
