"""Transcripts and tiles from an annotation and a genome, however the annotation is written."""

import gzip

import numpy as np
import pysam
import pytest
from genomes import Rna, World, line
from support import random_bases, reverse_complement

from bitseq_vb import InputError
from bitseq_vb.runtime.workers import SERIAL
from bitseq_vb.targets.genome.contigs import Contigs
from bitseq_vb.targets.genome.reference import read_genome
from bitseq_vb.targets.genome.tiles import BIN_BASES, NOT_BINNED, TILE_BASES, cut_tiles

EXONS = [(1_000, 1_301), (2_000, 2_150), (4_000, 4_777)]
FORWARD, BACKWARD = Rna("T", EXONS, gene="G"), Rna("T", EXONS, "-", gene="G")
IDS = 'gene_id "G"; transcript_id "T";'


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


def read(world, annotation):
    return read_genome(*world.files(annotation).values(), SERIAL)


def sequences(genome):
    found = genome.transcriptome
    return {name: found.sequences.letters(n).decode() for n, name in enumerate(found.names)}


def spliced(world, rna):
    bases = "".join(world.genome[rna.contig][start:stop] for start, stop in rna.exons).upper()
    return reverse_complement(bases) if rna.strand == "-" else bases


def parts(kind, attributes, exons=EXONS, strand="-"):
    return "".join(line(kind, *exon, attributes, strand) for exon in exons)


def whole(kind, attributes, strand="-"):
    return line(kind, 1_000, 4_777, attributes, strand)


SAME_TRANSCRIPT = {
    "GTF": BACKWARD.gtf(),
    "any order": parts("exon", IDS, [EXONS[1], EXONS[2], EXONS[0]]),
    "abutting": parts("exon", IDS, [(1_000, 1_100), (1_100, 1_301), *EXONS[1:]]),
    "with a CDS": BACKWARD.gtf() + line("CDS", 1_100, 1_301, IDS, "-") + whole("transcript", IDS),
    "only CDS": parts("CDS", IDS, [(1_003, 1_301), *EXONS[1:]])
    + line("stop_codon", 1_000, 1_003, IDS, "-"),
    "1 for chr1": BACKWARD.but(contig="1").gtf(),
    "a gene's line": whole("gene", 'gene_id "G"; transcript_id "";') + BACKWARD.gtf(),
    "strand ?": whole("transcript", IDS, "?") + BACKWARD.gtf(),
    "CRLF": BACKWARD.gtf().replace("\n", "\r\n"),
    "GFF3": whole("gene", "ID=G") + whole("mRNA", "ID=T;Parent=G") + parts("exon", "Parent=T"),
    "GFF3, children first": parts("exon", "Parent=transcript:T")
    + whole("mRNA", "ID=transcript:T;Parent=gene:G")
    + "##FASTA\n>chr1\nACGT\n",
    "GFF3, TAIR's proteins": whole("mRNA", "ID=T;Parent=G")
    + whole("protein", "ID=T-Protein;Derives_from=T")
    + parts("CDS", "Parent=T,T-Protein"),
}


@pytest.mark.parametrize("text", SAME_TRANSCRIPT.values(), ids=SAME_TRANSCRIPT)
def test_the_same_transcript_however_it_is_written(world, text):
    genome = read(world, text)
    assert sequences(genome) == {"T": spliced(world, BACKWARD)}
    assert (genome.labels[0].gene, genome.warnings, len(genome.exons.table)) == ("G", [], 3)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (whole("mRNA", "ID=T") + parts("exon", "Parent=T"), "T"),
        (parts("exon", 'transcript_id "T";'), "T"),
        (whole("gene", "ID=G") + parts("exon", "Parent=G"), "G"),
        (parts("exon", 'gene_id "G"; transcript_id "";'), "G"),
        (parts("CDS", "ID=C;locus_tag=C"), "C"),
    ],
)
def test_a_missing_level_is_filled_from_the_other(world, text, name):
    genome = read(world, text)
    assert sequences(genome) == {name: spliced(world, BACKWARD)}
    assert genome.labels[0].gene == name


def test_random_transcripts_have_their_bases_and_positions(world):
    world.genome["chr2"] = random_bases(3_001, 2).lower()
    rnas = []
    for number in range(60):
        contig = world.random.choice(list(world.genome))
        ends = sorted(world.random.sample(range(len(world.genome[contig]) + 1), 6))
        exons = list(zip(ends[::2], ends[1::2], strict=True))
        rnas.append(Rna(f"t{number}", exons, world.random.choice("+-"), contig=contig))
    genome = read(world, rnas)
    assert sequences(genome) == {rna.name: spliced(world, rna) for rna in rnas}
    for number, rna in enumerate(rnas):
        blocks = sorted(genome.exons.to_genome(number, 1, len(rna.positions) - 1))
        assert [at for block in blocks for at in range(*block[1:3])] == rna.positions[1:-1]


def test_exons_that_overlap_are_merged_and_named(world):
    genome = read(world, FORWARD.gtf() + parts("exon", IDS, [(4_100, 4_200), EXONS[0]], "+"))
    assert sequences(genome) == {"T": spliced(world, FORWARD)}
    assert "exons overlap, and were merged, in T." in genome.warnings[0]


def test_exons_past_a_contigs_end_are_clipped_and_named(world):
    genome = read(world, [Rna("T", [(59_000, 60_014)])])
    assert sequences(genome) == {"T": world.genome["chr1"][59_000:]}
    assert "were clipped, in T." in genome.warnings[0]
    with pytest.raises(InputError, match="another assembly"):
        read(world, [FORWARD, FORWARD.moved(70_000, name="beyond")])


def _numbered(rna):
    return "".join(
        line("exon", *exon, f"{IDS} exon_number {number};")
        for number, exon in enumerate(rna.exons, 1)
    )


@pytest.mark.parametrize(
    "write",
    [Rna.gtf, _numbered, lambda rna: rna.unspliced.but(name="T").gtf("transcript") + rna.gtf()],
)
@pytest.mark.parametrize("exons", [EXONS, EXONS[:1]])
def test_copies_on_one_chromosome_are_not_chained(world, write, exons):
    world.copy(1_000, 4_777, to=6_000)
    rna = FORWARD.but(exons=exons)
    genome = read(world, write(rna) + write(rna.moved(5_000)))
    assert sequences(genome) == {"T": spliced(world, rna)}
    assert len(genome.chains) == 2


def test_exons_of_one_size_are_not_taken_for_copies(world):
    rna = Rna("T", [(start, start + 300) for start in range(1_000, 9_000, 2_000)])
    assert sequences(read(world, [rna])) == {"T": spliced(world, rna)}


def test_a_trans_spliced_rna_is_joined_in_the_order_of_its_lines(world):
    first, rest = Rna("T", [(30_000, 30_114)], "-"), Rna("T", EXONS[1:])
    text = line("mRNA", 2_000, 30_114, "ID=T", "?") + parts("exon", "Parent=T", first.exons)
    text += parts("exon", "Parent=T", rest.exons, "+")
    assert sequences(read(world, text)) == {"T": spliced(world, first) + spliced(world, rest)}


def test_haplotypes_and_masking_are_reported(world):
    world.genome["chr1_KI270762v1_alt"] = "N" * 1_100 + world.genome["chr1"][1_100:5_000]
    copy = FORWARD.but(name="U", gene="HLA", contig="chr1_KI270762v1_alt")
    masked, haplotypes = read(world, [FORWARD, copy]).warnings
    assert "4.1% of the exons' bases are N" in masked
    assert "share the reads of HLA" in haplotypes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("T\tG\n", "not a GTF or a GFF3"),
        (whole("region", "ID=chr1"), "it has no transcripts"),
        (FORWARD.gtf() + "chr1\ttest\texon\t500", "cut short"),
        (FORWARD.gtf() + line("exon", 900, 800, IDS), "impossible coordinates"),
        (FORWARD.but(contig="NC_1").gtf(), "none of its contigs"),
    ],
)
def test_a_bad_annotation_is_refused(world, text, cause):
    with pytest.raises(InputError, match=cause):
        read(world, text)


def test_a_genome_may_be_bgzipped_but_not_cut_short(world):
    annotation, fasta = world.files([FORWARD]).values()
    pysam.tabix_compress(str(fasta), str(bgzipped := world.folder / "genome.fa.gz"))
    assert sequences(read_genome(annotation, bgzipped, SERIAL)) == {"T": spliced(world, FORWARD)}
    bgzipped.write_bytes(gzip.compress(fasta.read_bytes())[:-5_000])
    with pytest.raises(InputError, match="truncated"):
        read_genome(annotation, bgzipped, SERIAL)
    with pytest.raises(InputError, match="not a FASTA"):
        read_genome(annotation, annotation, SERIAL)


def test_contigs_match_by_either_spelling_and_lie_beyond_32_bits():
    contigs = Contigs(None, ["1", "MT", "KI270302.1", "chr1"], np.full(4, 2_000_000_000))
    assert contigs.find(["chr1", "chrM", "chrUn_KI270302v1", "2"]).tolist() == [3, 1, 2, -1]
    assert contigs.origins[3] > 6e9


def test_tiles_end_with_genes_and_bin_every_base_outside_exons(world):
    rnas = [FORWARD, Rna("U", [(4_500, 5_000), (25_000, 26_000)], "-"), Rna("V", [(9_000, 9_100)])]
    tiles = cut_tiles(read(world, rnas), reach=None)
    pieces = tiles.map.pieces
    piece_at = np.searchsorted(pieces["start"], np.arange(60_000), "right") - 1
    exonic = sorted({at for rna in rnas for at in rna.positions})
    assert np.flatnonzero(pieces["binned_at"][piece_at] == NOT_BINNED).tolist() == exonic
    cuts = np.flatnonzero(np.diff(pieces["tile"][piece_at])) + 1
    assert {1_000, 4_500, 4_777, 9_000, 9_100, 26_000} <= set(cuts.tolist())
    assert tiles.bases.sum() == 60_000 - len(exonic)
    assert tiles.bases.max() < 1.5 * TILE_BASES
    assert np.all(np.diff(tiles.bin_edges) == -(-tiles.bases // BIN_BASES))
    owners = tiles.genes[pieces["tile"][piece_at[[500, 3_000, 4_600, 9_050]]]]
    assert owners.tolist() == [[-1, -1], [0, -1], [0, 1], [-1, 1]]
