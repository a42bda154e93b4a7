"""Small genomes given as transcripts, and other assemblies' annotations, with no spliced read."""

import os

import pysam
import pytest
from genomes import Rna, World
from support import random_bases, write_fasta

import bitseq_vb
from bitseq_vb import InputError


def world_of(folder, length, name="chr1"):
    return World(folder, {name: random_bases(length, 1)})


def as_transcripts(world, title=""):
    [(name, bases)] = world.genome.items()
    fasta = write_fasta(world.folder / "t.fa", {f"{name} {title}".strip(): bases})
    return bitseq_vb.quant(world.bam(), fasta)


@pytest.mark.parametrize(
    ("length", "title", "strands", "sense_share"),
    [
        (48_000, "", "+", 1),
        (48_000, "", "+-", 0.5),
        (9_000, "", "+-", 0),
        (800_000, "", "+-", 0),
        (5_400, "Escherichia phage T, complete genome", "+", 0.5),
    ],
)
def test_a_small_genome_given_as_transcripts_is_refused(
    tmp_path, length, title, strands, sense_share
):
    world = world_of(tmp_path, length, "x")
    for n in range(4):
        gene = Rna(f"g{n}", [(200, 1_200)], strands[n % len(strands)], contig="x")
        world.sequence(gene.moved(n * length // 4), 200, sense_share=sense_share)
    with pytest.raises(InputError, match=r"aligned to a genome.*--annotation genes\.gtf"):
        as_transcripts(world, title)


@pytest.mark.parametrize(
    ("length", "title", "paired", "sense_share"),
    [
        (40_000, "", True, 0),
        (40_000, "titin, mRNA", True, 0.5),
        (10_000, "Dengue virus 2, complete genome", True, 0.5),
        (3_500, "Escherichia phage MS2, complete genome", True, 1),
        (4_000, "", False, 0.5),
    ],
)
def test_one_long_rna_is_counted(tmp_path, length, title, paired, sense_share):
    world = world_of(tmp_path, length, "x")
    world.sequence(Rna("x", [(0, length)], contig="x"), 2_000, paired, sense_share)
    assert as_transcripts(world, title).counts == pytest.approx([2_000], abs=1)


def scattered(world, count, spacing):
    """Genes of one exon, at uneven distances."""
    starts = [n * spacing + world.random.randrange(spacing - 900) for n in range(count)]
    strands = world.random.choices("+-", k=count)
    return [Rna(f"t{n}", [(at, at + 900)], strands[n]) for n, at in enumerate(starts)]


@pytest.mark.parametrize(
    ("count", "spacing", "sense_share", "sign"),
    [(30, 6_000, 0.5, "its exons are"), (90, 1_000, 0, "the reads are stranded")],
)
def test_coverage_shows_an_annotation_of_another_assembly(
    tmp_path, count, spacing, sense_share, sign
):
    world = world_of(tmp_path, (count + 4) * spacing)
    genes = scattered(world, count, spacing)
    for gene in genes:
        world.sequence(gene, 60, sense_share=sense_share)
    world.dna(100)
    assert not world.quant(genes).meta["warnings"]
    assert world.quant(genes[:3]).counts["t0"] == pytest.approx(60, abs=3)
    with pytest.raises(InputError, match=f"of another assembly.*{sign}"):
        world.quant([gene.moved(2 * spacing + spacing // 4) for gene in genes])


def test_piles_beside_faint_genes_are_not_another_assembly(tmp_path):
    world = world_of(tmp_path, 130_000)
    genes = scattered(world, 20, 6_000)
    for gene in genes:
        world.sequence(gene, 10)
        world.sequence(Rna("pile", [(3_000, 3_220)]).moved(gene.exons[0][0]), 100)
    assert sum(world.quant(genes).counts.values()) >= 0.98 * 200


def test_tags_past_annotated_ends_are_not_another_assembly(tmp_path):
    world = world_of(tmp_path, 100_000)
    genes = [Rna(f"t{n}", [(1_000, 2_800)]).moved(4_000 * n) for n in range(24)]
    for gene in genes:
        world.tags(gene, 100)
        world.tags(gene.moved(600), 200)
    assert min(world.quant(genes).counts.values()) >= 98


def test_an_annotation_that_fits_only_in_part_is_reported(tmp_path):
    world = World(tmp_path)
    genes = [Rna(f"t{n}", [(0, 300), (900, 1_200)]).moved(5_000 * n) for n in range(10)]
    for gene in genes:
        world.sequence(gene, 100)
    [warning] = world.quant(genes[:4] + [g.moved(2_000) for g in genes[4:]]).meta["warnings"]
    assert "partly of another assembly" in warning


def test_a_genomes_index_changes_nothing_even_if_it_is_stale(tmp_path):
    world, gene = World(tmp_path), Rna("t", [(5_000, 5_600), (59_000, 60_000)])
    world.sequence(gene, 100)
    files = world.files([gene])
    expected = world.quant(None, files=files).tpm, world.quant(None, files=files).counts
    pysam.faidx(str(files["genome"]))
    for title in ("chr1", "chr1 with a longer title"):
        write_fasta(files["genome"], {title: world.genome["chr1"]})
        os.utime(f"{files['genome']}.fai")
        output = world.quant(None, files=files)
        assert (output.tpm, output.counts) == expected
