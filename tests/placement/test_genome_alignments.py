"""Alignments to a genome: their projection, their forms, and references that do not fit them."""

import gzip
import subprocess

import pysam
import pytest
from genomes import Rna, World, line
from support import (
    COMMAND,
    DUPLICATE,
    FIRST,
    PAIRED,
    REVERSE,
    SECOND,
    SECONDARY,
    SUPPLEMENTARY,
    Output,
    Record,
    random_bases,
    write_bam,
    write_fasta,
    write_sam,
)

import bitseq_vb
from bitseq_vb import InputError
from bitseq_vb.formats.bam import windows
from bitseq_vb.targets.genome.reference import WINDOW_BITS

LONG = Rna("long", [(5_000, 5_600), (7_000, 7_200), (10_000, 10_800)], gene="G")
SKIPPED = Rna("skipped", [(5_000, 5_600), (10_000, 10_800)], gene="G")
BACKWARD = Rna("backward", [(20_000, 20_700), (24_000, 24_900)], "-")
ALL = [LONG, SKIPPED, BACKWARD]


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def sample(world):
    """With two loci of one sequence, some background, and reads that did not align."""
    world.copy(20_000, 24_900, to=40_000)
    world.sequence(LONG, 300)
    world.sequence(SKIPPED, 200)
    world.sequence(LONG.unspliced, 200)
    world.sequence(BACKWARD, 200, also_at=[20_000])
    world.records += [Record("none", 4 | PAIRED | mate) for mate in (FIRST, SECOND)]
    return world


def gap(record):
    """The matches before a spliced record's one gap, the gap, and the matches after it."""
    return map(int, record.cigar.replace("N", "M").split("M")[:-1])


def clipped(record):
    before, skip, after = gap(record)
    if after < before:
        return record.but(cigar=f"{before}M{after}S")
    return record.but(cigar=f"{before}S{after}M", start=record.start + before + skip)


def run_into_the_intron(record):
    before, skip, after = gap(record)
    return record.but(cigar="50M", start=record.start + skip * (after >= before))


@pytest.mark.parametrize("spoil", [clipped, run_into_the_intron])
def test_the_bases_show_a_junction_that_the_aligner_missed(sample, spoil):
    expected = sample.quant(ALL).counts
    sample.records = [spoil(each) if "N" in each.cigar else each for each in sample.records]
    assert sample.quant(ALL).counts == pytest.approx(expected, abs=0.5)


def test_a_read_across_an_unannotated_junction_stays_with_its_gene(world):
    world.sequence(LONG, 500)
    world.sequence(LONG.but(exons=[(5_000, 5_588), *LONG.exons[1:]]), 200)
    assert world.quant([LONG]).counts["long"] == pytest.approx(700, abs=2)


def test_loci_share_their_multi_mappers_by_their_own_reads(world):
    one, other = Rna("one", [(5_000, 7_000)]), Rna("other", [(25_000, 27_000)])
    world.copy(5_000, 6_000, to=25_000)
    world.sequence(one.but(exons=[(5_000, 6_000)]), 400, also_at=[20_000])
    world.sequence(one.but(exons=[(6_000, 7_000)]), 300)
    world.sequence(other.but(exons=[(26_000, 27_000)]), 100)
    counts = world.quant([one, other]).counts
    assert counts == pytest.approx({"one": 600, "other": 200}, abs=10)


def test_mates_pair_across_the_edge_of_a_window(world):
    world.genome = {"chr1": random_bases(10_000, 2) * 60}
    rna = LONG.moved((1 << WINDOW_BITS) - 8_000)
    world.sequence(rna, 100)
    world.sequence(Rna("intron", [((1 << WINDOW_BITS) - 300, (1 << WINDOW_BITS) + 300)]), 100)
    assert world.quant([rna]).ledger["unspliced"] == pytest.approx(100, abs=1)


def _shuffled(world):
    world.random.shuffle(world.records)
    return write_bam(world.folder / "in.bam", world.genome, world.records)


def _cram(world):
    path, reference = world.folder / "in.cram", write_fasta(world.folder / "r.fa", world.genome)
    pysam.view("-C", "-T", str(reference), "-o", str(path), str(world.bam()), catch_stdout=False)
    reference.unlink()
    return path


def _changed(change):
    def write(world):
        world.records = [change(record) for record in world.records]
        return world.bam()

    return write


def _with_supplementary_records(world):
    parts = [each.but(start=55_000, cigar="20H30M") for each in world.records[:40]]
    parts = [each.but(bases=each.bases[20:], qualities="I" * 30) for each in parts]
    world.records += [each.flagged(SUPPLEMENTARY) for each in parts]
    return world.bam()


def _without_chr(world):
    records = [each.but(transcript=each.transcript.removeprefix("chr")) for each in world.records]
    return write_bam(world.folder / "in.bam", {"1": world.genome["chr1"]}, records)


def _two_lanes(world):
    lanes = [[each for each in world.records if (each.name[-1] < "5") == n] for n in (0, 1)]
    return [write_bam(world.folder / f"{n}.bam", world.genome, lanes[n]) for n in (0, 1)]


FORMS = {
    "in read order": lambda world: write_bam(world.folder / "in.bam", world.genome, world.records),
    "shuffled": _shuffled,
    "SAM": lambda world: write_sam(world.folder / "in.sam", world.genome, world.records),
    "CRAM": _cram,
    "two lanes": _two_lanes,
    "1 for chr1": _without_chr,
    "no NH": _changed(lambda record: record.but(tags=())),
    "NH always 1": _changed(lambda record: record.but(tags=("NH:i:1",))),
    "marked duplicates": _changed(lambda record: record.flagged(DUPLICATE)),
    "supplementary records": _with_supplementary_records,
    "bare secondary records": _changed(
        lambda each: each.but(bases="*", qualities="*") if each.flag & SECONDARY else each
    ),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_bytes(sample, form):
    expected = sample.quant(ALL, threads=1)
    expected = expected.quant_sf, expected.ledger
    output = sample.quant(ALL, form(sample), threads=2)
    assert (output.quant_sf, output.ledger) == expected


@pytest.mark.parametrize("bases", ["*", "=" * 50])
def test_records_without_letters_take_the_genomes(sample, bases):
    expected = sample.quant(ALL).counts
    change = {"bases": bases} | ({"qualities": "*"} if bases == "*" else {})
    sample.records = [each.but(**change) if each.cigar != "*" else each for each in sample.records]
    assert sample.quant(ALL).counts == pytest.approx(expected, abs=2)


def test_mates_in_different_batches_are_joined(sample, monkeypatch):
    sample.sequence(LONG, 9_000)
    expected = sample.quant(ALL, FORMS["in read order"](sample)).quant_sf
    monkeypatch.setattr(windows, "_WINDOW", 1)
    assert sample.quant(ALL).quant_sf == expected


def test_the_command_reads_a_pipe_and_gzipped_references(sample):
    expected, files, arguments = sample.quant(ALL).quant_sf, sample.files(ALL), []
    for name, path in files.items():
        path.write_bytes(gzip.compress(path.read_bytes()))
        arguments += [f"--{name}", path]
    bam, before = _shuffled(sample).read_bytes(), set(sample.folder.iterdir())
    command = [*COMMAND, "quant", "-", *arguments, "-o", sample.folder / "piped"]
    done = subprocess.run(command, input=bam, capture_output=True, check=True)
    assert Output(sample.folder / "piped").quant_sf == expected
    assert b"% mature, " in done.stderr
    assert set(sample.folder.iterdir()) - before == {sample.folder / "piped"}  # No index is left.


def test_a_region_without_mates_and_primaries_is_counted(world):
    world.copy(20_000, 24_900, to=40_000)
    world.sequence(BACKWARD, 300, also_at=[20_000])
    copy = BACKWARD.moved(20_000, name="copy")
    world.records = [
        each.but(bases="*", qualities="*")
        for each in world.records
        if 40_000 <= each.start < 44_300
    ]
    names = {record.name for record in world.records}
    assert world.quant([copy]).counts["copy"] == pytest.approx(len(names), abs=0.5)


def test_mates_on_different_contigs_are_discordant_unless_trans_spliced(world):
    world.genome["chr2"] = random_bases(5_000, 2)
    world.sequence(LONG, 100)
    for number in range(20):
        ends = range(10_650 + number, 10_700 + number), range(1_050 + number, 1_100 + number)
        world.records += [
            world.read(f"far{number}", "chr1", ends[0], PAIRED | FIRST),
            world.read(f"far{number}", "chr2", ends[1], PAIRED | SECOND | REVERSE),
        ]
    assert world.quant([LONG]).ledger["discordant"] == 20
    parts = [(*exon, "chr1") for exon in LONG.exons] + [(1_000, 1_500, "chr2")]
    text = "".join(
        line("exon", start, stop, f'transcript_id "joined"; exon_number {number}', contig=contig)
        for number, (start, stop, contig) in enumerate(parts, 1)
    )
    assert world.quant(text).counts == pytest.approx({"joined": 120})


def test_contigs_that_only_one_file_has_are_named(world):
    world.genome |= {"in_header": random_bases(3_000, 2), "in_fasta": random_bases(3_000, 3)}
    world.sequence(LONG, 100)
    world.sequence(Rna("virus", [(0, 3_000)], contig="in_header"), 30)
    header = {name: world.genome[name] for name in ("in_header", "chr1")}
    bam = world.bam(header=header)
    del world.genome["in_header"]
    others = [Rna(name, [(100, 900)], contig=name) for name in ("in_fasta", "in_annotation")]
    output = world.quant([LONG, *others], bam)
    assert output.counts == pytest.approx({"long": 100, "in_fasta": 0, "in_annotation": 0})
    assert output.ledger["intergenic"] == pytest.approx(30)
    for name in ("in_header", "in_fasta", "in_annotation"):
        assert sum(f"({name})" in warning for warning in output.meta["warnings"]) == 1


@pytest.mark.parametrize("sense_share", [0.0, 0.5, 1.0])
def test_a_transcript_of_unknown_strand_takes_either(world, sense_share):
    world.sequence(LONG, 400, sense_share=sense_share)
    world.sequence(BACKWARD, 200, sense_share=sense_share)
    counts = world.quant([LONG, BACKWARD.but(strand=".")]).counts
    assert counts == pytest.approx({"long": 400, "backward": 200}, abs=0.5)


@pytest.mark.parametrize("identical", [True, False])
@pytest.mark.parametrize("contig", ["chr1", "chrY"])
def test_one_transcript_at_two_loci_gets_the_reads_of_both(world, contig, identical):
    world.genome["chrY"] = random_bases(60_000, 2)
    copy = LONG.moved(30_000, contig=contig)
    if identical:
        world.copy(5_000, 10_800, 35_000, contig)
    world.sequence(LONG, 200)
    world.sequence(copy, 100)
    output = world.quant([LONG, copy])
    assert output.counts == pytest.approx({"long": 300})
    assert output.column("Length") == {"long": 1_600}


def test_one_locus_for_each_read_is_reported_if_genes_are_alike(world):
    world.copy(20_000, 24_900, to=40_000)
    world.sequence(BACKWARD, 100)
    assert not world.quant(ALL).meta["warnings"]
    [warning] = world.quant([*ALL, BACKWARD.moved(20_000, name="copy")]).meta["warnings"]
    assert "gene families are unreliable" in warning


def test_odd_alignments_are_all_in_the_ledger(world):
    """Any CIGAR at any place, on transcripts that touch the ends of their contigs."""
    world.genome = {"chr1": random_bases(3_000, 1), "tiny": random_bases(60, 2)}
    rnas = [Rna("a", [(0, 300), (310, 311), (900, 1_200)]), Rna("b", [(1_100, 3_000)], "-")]
    rnas += [Rna("c", [(0, 60)], ".", contig="tiny"), Rna("b", [(5, 20)], contig="tiny")]
    world.sequence(rnas[0], 3_000)
    choose, names = world.random.choice, set()
    for _ in range(1_500):
        sizes = [(choose([1, 7, 40, 150]), choose("MMMIDN=X")) for _ in range(choose([1, 2, 5]))]
        sizes = [(choose([1, 30]), choose("SHM")), *sizes, (choose([1, 30]), choose("SHM"))]
        length = sum(size for size, operation in sizes if operation in "MIS=X")
        contig, name = choose(["chr1", "chr1", "tiny"]), f"odd{world.random.randrange(700)}"
        start = world.random.randrange(len(world.genome[contig]))
        bases = choose(["*", "=" * length, (world.genome[contig][start:] + "N" * 999)[:length]])
        flag = SECONDARY | PAIRED | choose([FIRST, SECOND]) | choose([0, REVERSE])
        cigar = "".join(f"{size}{operation}" for size, operation in sizes)
        world.records.append(Record(name, flag, contig, start, cigar, bases or "*"))
        names.add(name)
    ledger = dict(world.quant(rnas).ledger)
    assert ledger.pop("total") == 3_000 + len(names) == pytest.approx(sum(ledger.values()))
    assert min(ledger.values()) >= 0


def test_few_fragments_on_exons_are_reported(world):
    world.dna(500)
    [warning] = world.quant(ALL).meta["warnings"]
    assert "is of this assembly, and look for rRNA or DNA" in warning


def test_an_annotation_of_another_assembly_is_refused(sample):
    with pytest.raises(InputError, match=r"genes\.txt: it is of another assembly"):
        sample.quant([rna.moved(130) for rna in ALL])
    with pytest.raises(InputError, match=r"genes\.txt: it is of another assembly"):
        sample.quant([rna.moved(27_000) for rna in ALL])


@pytest.mark.parametrize(
    ("genome", "cause"),
    [
        ({"chr1": random_bases(60_000, 9)}, "its bases do not match"),
        ({"chr1": random_bases(61_000, 1)}, "chr1 has 61,000 bases here and 60,000 there"),
        ({"NC_1": random_bases(60_000, 1)}, "none of its contigs"),
    ],
)
def test_a_genome_of_another_assembly_is_refused(sample, genome, cause):
    bam, sample.genome = sample.bam(), genome
    with pytest.raises(InputError, match=cause):
        sample.quant(ALL, bam)
    assert not (sample.folder / "out").exists()


def test_a_cram_is_not_decoded_against_other_bases(sample):
    cram, sample.genome = _cram(sample), {"chr1": random_bases(60_000, 9)}
    with pytest.raises(InputError, match="chr1 has other bases here"):
        sample.quant(ALL, cram)


def test_a_cram_needs_its_genome_as_a_file(sample):
    cram, files = _cram(sample), sample.files(ALL)
    with subprocess.Popen(["cat", files["genome"]], stdout=subprocess.PIPE) as cat:
        files["genome"] = f"/dev/fd/{cat.stdout.fileno()}"
        with pytest.raises(InputError, match="Give the genome as a file"):
            sample.quant(ALL, cram, files=files)


def test_a_contig_past_bams_limit_is_refused(sample):
    path = sample.folder / "in.sam"
    path.write_text(f"@SQ\tSN:chr1\tLN:{1 << 31}\n")
    with pytest.raises(InputError, match="BAM's limit"):
        sample.quant(ALL, path)


def test_each_kind_of_alignments_is_sent_to_its_own_options(sample):
    transcripts = write_fasta(sample.folder / "t.fa", {"long": "ACGT" * 400})
    for fasta in (transcripts, sample.files(ALL)["genome"]):
        with pytest.raises(InputError, match=r"--annotation genes\.gtf --genome genome\.fa"):
            bitseq_vb.quant(sample.bam(), fasta)
    with pytest.raises(InputError, match="Give it with -t"):
        sample.quant(ALL, write_bam(sample.folder / "t.bam", {"long": "ACGT" * 400}, []))
    with pytest.raises(ValueError, match="both an annotation and a genome"):
        bitseq_vb.quant(sample.bam(), genome=sample.folder / "genome.fa")
