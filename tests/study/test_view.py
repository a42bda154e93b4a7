import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from genomes import Rna, World
from support import (
    SAMPLE,
    TRANSCRIPTS,
    Output,
    read_table,
    reverse_complement,
    single,
    write_bam,
    write_fasta,
)

import bitseq_vb

LONG = Rna("long", [(2000, 2600), (4000, 4300), (9000, 9600)], "-", "G0001.4")
SHORT = LONG.but(name="short", exons=[LONG.exons[0], LONG.exons[2]])
SILENT = LONG.but(name="silent", exons=[(1900, 2100), (7000, 7400)])
NEIGHBOUR = Rna("neighbour", [(5000, 5800)])
OTHERS = [Rna(f"t{n}", [(n * 10_000, n * 10_000 + 900)], gene=f"G000{n}") for n in (2, 3)]
ANNOTATION = "".join(
    rna.gtf().replace(";\n", f'; gene_name "{symbol}";\n')
    for rnas, symbol in (([LONG, SHORT, SILENT], "Myo$1$"), ([NEIGHBOUR], "N.1"), (OTHERS, "Twice"))
    for rna in rnas
)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    def quantified(name, long, short):
        world = World(tmp_path_factory.mktemp(name))
        for rna, count in ((LONG, long), (SHORT, short), (LONG.unspliced, 400), (NEIGHBOUR, 100)):
            world.sequence(rna, count)
        folder = world.folder / name
        files = world.files(ANNOTATION)
        bitseq_vb.quant(world.bam(), output=folder, **files, assignments=folder / "reads.bam")
        return folder

    return quantified("control", 3000, 300), quantified("treated", 300, 3000)


def depth_at(picture, track, position):
    return track[np.searchsorted(picture.axis.points, position)]


def test_tracks_show_what_was_sequenced(folders):
    picture = bitseq_vb.view(folders, "Myo$1$")
    assert [isoform.name for isoform in picture.isoforms] == ["long", "short", "silent"]
    for sample, folder in zip(picture.samples, folders, strict=True):
        assert list(sample.counts) == list(Output(folder).counts.values())[:3]
        assert (sample.low <= sample.counts).all() and (sample.counts <= sample.high).all()
        assert sample.low[0] < sample.high[0]
        assert depth_at(picture, sample.assigned[1], 4150) == 0
        assert depth_at(picture, sample.background["other genes"], 5400) > 20
        unspliced = depth_at(picture, sample.background["unspliced"], np.arange(6000, 9000, 100))
        assert unspliced.mean() == pytest.approx(400 * 200 / 7400, rel=0.25)
    control = picture.samples[0]
    # 3,000 fragments of 200 bases have 1,300 places.
    for track in (control.assigned[0], control.expected[0]):
        assert depth_at(picture, track, 4150) == pytest.approx(3000 * 200 / 1300, rel=0.12)
        assert depth_at(picture, track, 9550) == pytest.approx(3000 * 50 / 1300, rel=0.25)


def test_tags_are_expected_at_the_3_end(tmp_path):
    world, rnas = World(tmp_path), [Rna(f"t{n}", [(n * 3000, n * 3000 + 2000)]) for n in (1, 2, 3)]
    for rna in rnas:
        world.tags(rna, 300)
    reading = bitseq_vb.Reading(protocol="tags")
    output = world.quant(rnas, reading=reading, assignments=tmp_path / "reads.bam")
    picture = bitseq_vb.view(output.folder, "gt1")
    [assigned], [expected] = picture.samples[0].assigned, picture.samples[0].expected
    assert depth_at(picture, expected, 4880) == pytest.approx(
        depth_at(picture, assigned, 4880), 0.3
    )
    assert depth_at(picture, expected, 3500) < 2


def test_a_gene_map_gives_exons_to_a_run_on_transcripts(tmp_path):
    world = World(tmp_path)
    sequences = {
        rna.name: reverse_complement("".join(world.genome["chr1"][at] for at in rna.positions))
        for rna in (LONG, SHORT)
    }
    records = [single(f"r{n}", sequences, "long", 700) for n in range(10)]
    inputs = (
        write_bam(tmp_path / "in.bam", sequences, records),
        write_fasta(tmp_path / "t.fa", sequences),
    )
    gene_map = world.files(ANNOTATION)["annotation"]
    bitseq_vb.quant(*inputs, tmp_path / "out", gene_map=gene_map, assignments=tmp_path / "out.bam")
    picture = bitseq_vb.view(tmp_path / "out", "G0001")
    covered = picture.axis.points[picture.samples[0].assigned[0] > 9.9]
    assert 4150 <= covered.min() < 4155 and 4195 < covered.max() < 4200

    bitseq_vb.quant(*inputs, tmp_path / "plain", assignments=tmp_path / "plain.bam")
    plain, mapped = bitseq_vb.view([tmp_path / "plain", tmp_path / "out"], "Myo$1$").samples
    assert np.array_equal(plain.assigned, mapped.assigned)


def test_long_names_keep_the_ends_that_tell_them_apart(folders, tmp_path):
    names = [f"airway_smooth_muscle_dexamethasone_18_hours_rep{n}" for n in (1, 2)]
    bitseq_vb.view(folders, "long", tmp_path / "gene.svg", names=names)
    assert all(f"hours_rep{n}<" in (tmp_path / "gene.svg").read_text() for n in (1, 2))


def test_transcripts_without_exons_are_drawn_from_their_5_ends(quant, tmp_path):
    output = quant(SAMPLE, "--samples", 20, "--assignments", tmp_path / "reads.bam")
    rows = read_table(output.folder / "transcripts.tsv")
    gene = max(rows, key=lambda row: float(row["count"]))["gene"]
    picture = bitseq_vb.view(output.folder, gene, tmp_path / "gene.svg")
    [sample], rows = picture.samples, [row for row in rows if row["gene"] == gene]
    assert list(sample.high) == pytest.approx([float(row["count_high"]) for row in rows], abs=1e-3)
    assert sample.assigned.sum() == pytest.approx(np.nansum(sample.expected), rel=0.05)
    assert "Bases from the 5′ end" in (tmp_path / "gene.svg").read_text()


def test_each_format_is_written(run, folders, tmp_path):
    for ending, magic in (("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")):
        run("view", *folders, "--gene", "myo$1$", "-o", tmp_path / f"gene.{ending}")
        assert (tmp_path / f"gene.{ending}").read_bytes().startswith(magic)
    texts = set(ElementTree.parse(tmp_path / "gene.svg").getroot().itertext())
    assert {"Myo$1$", "control", "treated", "long", "silent", "Background", "Unspliced"} <= texts
    run("view", *folders, "--gene", "short", "-o", tmp_path / "again.svg")
    assert (tmp_path / "again.svg").read_bytes() == (tmp_path / "gene.svg").read_bytes()


def test_many_samples_are_pooled_and_a_gene_may_have_no_reads(run, folders, tmp_path):
    copies = [shutil.copytree(folders[n % 2], tmp_path / f"s{n}") for n in range(7)]
    for gene in ("G0001.4", "G0002"):
        run("view", *copies, "--gene", gene, "-o", tmp_path / "gene.svg")
        assert "All 7 samples" in (tmp_path / "gene.svg").read_text()


@pytest.fixture
def complaint(run, tmp_path):
    def complaint(folder, gene="N.1", name="gene.svg"):
        result = run("view", folder, "--gene", gene, "-o", tmp_path / name, "-q", status=1)
        assert not (tmp_path / name).exists()
        [line] = result.output.splitlines()
        return line

    return complaint


def test_mistakes_are_explained(complaint, folders, sample_output):
    assert "Similar names are Myo$1$" in complaint(folders[0], "Myo1")
    assert "Similar names are N.1" in complaint(folders[0], "N.2")
    assert "G0002, G0003" in complaint(folders[0], "Twice")
    with pytest.raises(bitseq_vb.InputError, match="only one was quantified with a genome"):
        bitseq_vb.view([folders[0], sample_output.folder], "long")
    assert "End it in .svg" in complaint(folders[0], name="gene.jpg")
    assert "adding `--assignments FILE.bam`" in complaint(sample_output.folder)


def test_assignments_are_followed_or_missed(complaint, folders, tmp_path):
    folder, bam = tmp_path / "old" / "out", tmp_path / "old" / "reads.bam"
    gene = bitseq_vb.quant(SAMPLE, TRANSCRIPTS, folder, assignments=bam).genes[0]
    folder = folder.rename(tmp_path / "alone")
    assert bitseq_vb.view(folder, gene).gene == gene
    folder.rename(tmp_path / "old" / "out")
    folder = (tmp_path / "old").rename(tmp_path / "new") / "out"
    assert bitseq_vb.view(folder, gene).gene == gene

    bam = tmp_path / "new" / "reads.bam"
    bam.with_name("reads.bam.bai").unlink()
    assert "samtools index" in complaint(folder, gene)
    shutil.copy(folders[0] / "reads.bam", bam)
    assert "has been replaced" in complaint(folder, gene)
    bam.unlink()
    assert "no longer at" in complaint(folder, gene)
    (folder / "aux_info/assignments.npz").write_bytes(b"PK")
    assert "damaged" in complaint(folder, gene)
