"""Background takes the reads of unspliced RNA and DNA, and leaves those of transcripts alone."""

import numpy as np
import pytest
from genomes import Rna, World, genes_column

import bitseq_vb

SPLICED = Rna("spliced", [(5_000, 5_600), (9_000, 9_400), (10_000, 10_800)], gene="G")
RETAINED = Rna("retained", [(5_000, 5_600), (9_000, 10_800)], gene="G")
REVERSE = Rna("reverse", [(20_000, 20_700), (24_000, 24_900)], "-")
SINGLE = Rna("single", [(40_000, 41_500)])
ALL = [SPLICED, RETAINED, REVERSE, SINGLE]


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("sense_share", [0.0, 0.5])
def test_clean_reads_are_all_mature(world, paired, sense_share):
    for rna in ALL:
        world.sequence(rna, 500, paired, sense_share)
    output = world.quant(ALL)
    assert output.ledger["assigned"] == pytest.approx(2000, abs=0.5)
    assert output.counts == pytest.approx({rna.name: 500 for rna in ALL}, rel=0.12)
    assert output.counts["single"] == pytest.approx(500)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("sense_share", [0.0, 0.5])
def test_unspliced_rna_does_not_pass_for_a_retained_intron(world, paired, sense_share):
    world.sequence(SPLICED, 1000, paired, sense_share)
    world.sequence(SPLICED.unspliced, 2000, paired, sense_share)
    world.sequence(REVERSE, 500, paired, sense_share)
    output = world.quant(ALL)
    assert output.counts["retained"] < 60
    assert output.counts["spliced"] == pytest.approx(1000, rel=0.06)
    assert genes_column(output, "unspliced") == pytest.approx(
        {"G": 2000, "greverse": 0, "gsingle": 0}, abs=70
    )
    assert sum(output.tpm.values()) == pytest.approx(1e6)
    ledger = dict(output.ledger)
    assert ledger.pop("total") == 3500 == pytest.approx(sum(ledger.values()))


def test_dna_is_not_counted_and_does_not_hide_the_strand(world):
    world.sequence(SPLICED, 600, sense_share=0)
    world.dna(6000)
    output = world.quant(ALL)
    assert max(output.counts["single"], output.counts["reverse"]) < 20  # Of 130 that lie there.
    assert output.counts["spliced"] == pytest.approx(600, rel=0.06)
    assert output.meta["library"]["type"] == "ISR"
    assert output.meta["library"]["strand_rate"] > 0.95
    assert output.meta["library"]["background"]["dna_per_megabase"] == pytest.approx(1e5, rel=0.1)
    assert output.ledger["intergenic"] > 5000


def test_sequence_bias_does_not_switch_on_silent_transcripts(world):
    """Fragments begin far more readily at some bases, in unspliced RNA as in mature."""
    exons = [(0, 400), (1_300, 1_500), (3_100, 3_400)]
    genes = [Rna(f"t{n}", exons).moved(200 + 3_600 * n) for n in range(16)]
    retained = [
        Rna(f"r{n}", [(0, 1_500), exons[2]], gene=f"gt{n}").moved(200 + 3_600 * n)
        for n in range(16)
    ]
    for gene in genes:
        world.sequence(gene, 1_000, paired=False)
        world.sequence(gene.unspliced, 2_000, paired=False)
    chances = {"A": 1, "C": 0.5, "G": 0.2, "T": 0.05}
    world.records = [r for r in world.records if world.random.random() < chances[r.bases[0]]]
    output = world.quant(genes + retained)
    assert output.meta["library"]["bias"]
    assert sum(output.counts[rna.name] for rna in retained) < 300  # Of 6,000 that fit them.


def test_a_pile_in_an_intron_does_not_set_the_level(world):
    world.sequence(SPLICED, 300)
    world.sequence(Rna("snoRNA", [(7_000, 7_220)]), 2000)
    world.sequence(Rna("peak", [(9_550, 9_800)]), 500)
    output = world.quant([SPLICED])
    assert output.counts["spliced"] >= 0.98 * 300
    assert output.ledger["unspliced"] == pytest.approx(2500, abs=6)


@pytest.mark.parametrize("depth", [150, 3000])
def test_unannotated_utrs_do_not_set_the_level(world, depth):
    """One isoform ends inside the gene, and its true end lies far into the other's intron."""
    short = Rna("short", [(5_000, 5_600), (6_000, 6_600)], gene="G")
    whole = Rna("whole", [(5_000, 5_600), (10_000, 10_800)], gene="G")
    world.sequence(short.but(exons=[(4_500, 5_600), (6_000, 8_400)]), depth)
    world.sequence(SINGLE.but(exons=[(39_000, 43_500)]), depth)
    counts = world.quant([short, whole, SINGLE]).counts
    assert counts["short"] + counts["whole"] >= 0.98 * world.within(short)
    assert counts["single"] >= 0.98 * world.within(SINGLE)


def test_a_dense_genome_with_only_coding_sequences_keeps_its_counts(world):
    """Operons cover every base, and the shortest genes are shorter than a fragment."""
    edges = np.cumsum([100, *[900, 150, 1400, 60, 300, 30] * 10]).tolist()
    genes = [Rna(f"cds{n}", [(edges[n], edges[n + 1])]) for n in range(0, len(edges) - 1, 2)]
    world.sequence(Rna("operon", [(0, edges[-1])]), 8000)
    output = world.quant("".join(gene.gtf("CDS") for gene in genes))
    for gene in genes:
        assert output.counts[gene.name] >= 0.98 * world.within(gene)
    by_length = [np.mean([output.tpm[gene.name] for gene in genes[n::3]]) for n in range(3)]
    assert by_length == pytest.approx([1e6 / len(genes)] * 3, rel=0.15)


def test_an_unannotated_copy_does_not_draw_a_genes_reads(world):
    world.copy(39_000, 43_000, to=50_000)
    world.sequence(SINGLE, 500, also_at=[11_000])
    world.sequence(Rna("beside", [(52_700, 52_950)]), 300)
    assert world.quant([SINGLE]).counts["single"] >= 0.98 * 500


def test_tags_keep_their_counts_beside_priming_peaks(world):
    genes = [Rna(f"t{n}", [(0, 500), (1_900, 2_800)]).moved(200 + 2_950 * n) for n in range(20)]
    for gene in genes:
        world.tags(gene, 100)
        world.tags(gene.but(exons=[(gene.exons[0][0], gene.exons[0][0] + 1_300)]), 40)
        world.sequence(gene.unspliced, 25, paired=False)
    output = world.quant(genes)
    assert output.meta["library"]["protocol"] == "tags"
    assert np.mean(list(output.counts.values())) == pytest.approx(100, rel=0.06)


@pytest.mark.parametrize("suffix", [".npz", ".prob"])
def test_a_saved_table_keeps_its_background(world, suffix):
    world.sequence(SPLICED, 500)
    world.sequence(SPLICED.unspliced, 500)
    world.dna(300)
    saved, inference = world.folder / f"table{suffix}", bitseq_vb.Inference(samples=20)
    table = bitseq_vb.likelihoods(world.bam(), output=saved, **world.files(ALL))
    direct, again = (bitseq_vb.infer(each, inference=inference) for each in (table, saved))
    assert again.names == direct.names == [rna.name for rna in ALL]
    assert again.ledger == pytest.approx(direct.ledger, abs=0.1)
    assert again.ledger["total"] == 1300
    assert again.counts == pytest.approx(direct.counts, abs=0.1)
    totals = again.samples.draws.sum(axis=1)
    assert totals.std() > 2  # The background's share is uncertain too.
    assert totals.mean() == pytest.approx(again.counts.sum(), rel=0.05)
    if suffix == ".npz":
        blocks = again.likelihoods.transcripts.exons.to_genome(2, 800, 1_000)
        assert blocks == [("chr1", 24_000, 24_100, True), ("chr1", 20_600, 20_700, True)]


@pytest.mark.parametrize("sense_share", [0.0, 1.0])
def test_a_gene_on_the_other_strand_keeps_its_own_level(world, sense_share):
    """Its unspliced RNA runs over a silent gene's long exon, where no bin shows the level."""
    host = Rna("host", [(2_000, 2_600), (30_000, 30_800)], "-")
    silent = Rna("silent", [(10_000, 12_000), (12_002, 14_000)])
    world.sequence(host, 3000, sense_share=sense_share)
    world.sequence(host.unspliced, 1000, sense_share=sense_share)
    output = world.quant([host, silent])
    assert genes_column(output, "unspliced")["ghost"] == pytest.approx(1000, abs=30)
    assert not output.meta["warnings"]
