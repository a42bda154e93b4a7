"""`quant --assignments`, through every door."""

import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from random import Random

import numpy as np
import pysam
import pytest
from assigned import assert_sums_match, mismatches, records_of, source_of
from genomes import Rna, World
from support import (
    COMMAND,
    FIRST,
    PAIRED,
    READS,
    REVERSE,
    SAMPLE,
    SECOND,
    SECONDARY,
    SUPPLEMENTARY,
    TRANSCRIPTS,
    Output,
    Record,
    pair,
    random_bases,
    read_records,
    read_sequences,
    reverse_complement,
    single,
    tool,
    write_bam,
    write_fasta,
)

import bitseq_vb
from bitseq_vb.assignments.bam import staged_bam, write_sorted

SEQUENCES = read_sequences()
ADAPTER = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC"


@pytest.fixture(scope="module")
def assign(quant, tmp_path_factory):
    """Gives the output folder, and the path of the assignments."""

    def assign(*arguments, **options):
        path = tmp_path_factory.mktemp("assignments") / "out.bam"
        return quant(*arguments, "--assignments", path, **options), path

    return assign


@pytest.fixture(scope="module")
def sample(assign):
    return assign(SAMPLE, "-p", 1)


def write_fastq(path, reads):
    path.write_text("".join(f"@{name}\n{bases}\n+\n{'I' * len(bases)}\n" for name, bases in reads))
    return path


def test_sums_match_the_counts_which_do_not_change(sample, sample_output):
    output, path = sample
    assert output.quant_sf == sample_output.quant_sf
    assert_sums_match(records_of(path), output)


def test_records_are_the_aligners_own(sample):
    def essence(record):
        where = record.reference_name, record.reference_start, record.cigarstring
        return record.query_name, record.is_read2, record.is_reverse, *where

    with pysam.AlignmentFile(str(SAMPLE)) as bam:
        given = [record for record in bam if not record.is_unmapped]
    reads = {(r.query_name, r.is_read2): r for r in given if not r.is_secondary}
    written = records_of(sample[1])
    assert set(map(essence, written)) <= set(map(essence, given))
    assert {(r.query_name, r.is_read2) for r in written} == reads.keys()
    for record in written:
        read = reads[record.query_name, record.is_read2]
        assert record.get_forward_sequence() == read.get_forward_sequence()
        assert record.get_forward_qualities() == read.get_forward_qualities()


def test_mates_agree_and_the_likeliest_placement_is_primary(sample):
    by_name = defaultdict(dict)
    for record in records_of(sample[1]):
        by_name[record.query_name][record.get_tag("HI"), record.is_read2] = record
    for own in by_name.values():
        firsts = [own[rank + 1, False] for rank in range(len(own) // 2)]
        posteriors = [record.get_tag("ZW") for record in firsts]
        assert posteriors == sorted(posteriors, reverse=True)
        assert sum(posteriors) == pytest.approx(1, abs=1e-4)
        for rank, first in enumerate(firsts, 1):
            second = own[rank, True]
            assert first.tags == second.tags
            assert (first.get_tag("NH"), first.is_secondary) == (len(firsts), rank > 1)
            assert first.next_reference_start == second.reference_start
            assert first.mate_is_reverse == second.is_reverse
            ends = [end for r in (first, second) for end in (r.reference_start, r.reference_end)]
            assert first.template_length == -second.template_length
            assert abs(first.template_length) == max(ends) - min(ends)


def test_same_bytes_for_any_threads_order_and_memory(sample, assign, tmp_path, monkeypatch):
    records = read_records()
    Random(1).shuffle(records)
    monkeypatch.setattr("bitseq_vb.assignments.records.LARGEST_SHARE", 6_000)
    _, path = assign(write_bam(tmp_path / "shuffled.bam", SEQUENCES, records), "-p", 3)
    for name in ("out.bam", "out.bam.bai"):
        assert path.with_name(name).read_bytes() == sample[1].with_name(name).read_bytes()


def test_a_pipe_gives_the_same_file(sample, tmp_path):
    options = "-t", TRANSCRIPTS, "-o", tmp_path, "--assignments", tmp_path / "out.bam", "-q"
    subprocess.run([*COMMAND, "quant", "-", *options], input=SAMPLE.read_bytes(), check=True)
    assert (tmp_path / "out.bam").read_bytes() == sample[1].read_bytes()


def test_nothing_is_imported_unless_asked_for():
    code = (
        "import sys, bitseq_vb; bitseq_vb.quant(*sys.argv[1:]);"
        "print([name for name in sys.modules if 'assignments' in name])"
    )
    assert tool(sys.executable, "-c", code, SAMPLE, TRANSCRIPTS).strip() == "[]"


def test_posteriors_follow_abundance_and_identical_transcripts_share(assign, tmp_path):
    shared, twins = random_bases(500, 1), random_bases(1000, 4)
    sequences = {"a": shared + random_bases(500, 2), "b": shared + random_bases(500, 3)}
    sequences |= {"twin1": twins, "twin2": twins}
    records = [single(f"a{n}", sequences, "a", 500 + n) for n in range(300)]
    records += [single(f"b{n}", sequences, "b", 500 + n) for n in range(100)]
    records += [single(f"t{n}", sequences, "twin2", n) for n in range(20)]
    records += [single("both", sequences, name, 100, flag=SECONDARY) for name in "ab"]
    bam = write_bam(tmp_path / "in.bam", sequences, records)
    output, path = assign(bam, "--no-bias", transcripts=write_fasta(tmp_path / "t.fa", sequences))
    written = records_of(path)
    assert_sums_match(written, output)
    posteriors = {(r.query_name, r.reference_name): r.get_tag("ZW") for r in written}
    assert posteriors["both", "a"] == pytest.approx(0.75, abs=0.005)
    assert posteriors["t3", "twin1"] == posteriors["t3", "twin2"] == pytest.approx(0.5)


def test_lanes_may_reuse_names_and_records_may_be_odd(assign, tmp_path):
    sequences = {"a": random_bases(900, 1), "b": random_bases(900, 2)}
    lanes = {
        name: [r for n in range(60) for r in pair(f"r{n}", sequences, name, 10 * n)]
        for name in sequences
    }
    first, second = pair("suffixed", sequences, "a", 7)
    lanes["a"] += [first.but(name="suffixed/1"), second.but(name="suffixed/2")]
    lanes["a"] += [single("orphan", sequences, "a", 300, flag=PAIRED | SECOND | REVERSE)]
    first, second = pair("clipped", sequences, "a", 9)
    lanes["a"] += [first.but(cigar="5H50M"), second.but(bases="*", qualities="*")]
    files = [write_bam(tmp_path / f"{name}.bam", sequences, lanes[name]) for name in lanes]
    output, path = assign(*files, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    written = records_of(path)
    assert_sums_match(written, output)
    assert not any(mismatches(r, sequences) for r in written if r.query_sequence)
    odd = [(r.query_name, r.flag, r.cigarstring) for r in written if r.query_name[0] != "r"]
    assert sorted(odd) == [
        ("clipped", 99, "5H50M"),
        ("clipped", 147, "50M"),
        ("orphan", 153, "50M"),
        ("suffixed", 99, "50M"),
        ("suffixed", 147, "50M"),
    ]


def test_completed_hits_are_fitted(assign, tmp_path):
    primaries = [record for record in read_records() if not record.flag & SECONDARY]
    output, path = assign(write_bam(tmp_path / "in.bam", SEQUENCES, primaries), "--complete", "yes")
    written = records_of(path)
    assert_sums_match(written, output)
    assert len(written) > 1.5 * len(primaries)
    assert sum(mismatches(record, SEQUENCES) for record in written) < 0.3 * len(written)


def test_fastq_gets_its_names_bases_and_cigars(assign, tmp_path):
    bases = SEQUENCES[name := max(SEQUENCES, key=lambda name: len(SEQUENCES[name]))]
    other = "".join(base for base in "ACGT" if base not in bases[139:141])[:1]
    insert = bases[400:450]
    added = [
        ("deleted", bases[100:140] + bases[143:180], reverse_complement(bases[250:325])),
        (
            "inserted",
            bases[100:140] + 2 * other + bases[140:175],
            reverse_complement(bases[250:325]),
        ),
        ("adapter", insert + ADAPTER, reverse_complement(insert) + ADAPTER),
    ]
    mates = [[(read.name, read.sequence) for read in pysam.FastxFile(str(p))] for p in READS]
    # The library is reverse-stranded.
    mates = [own + [(each[0], each[2 - mate]) for each in added] for mate, own in enumerate(mates)]
    files = [write_fastq(tmp_path / f"{mate}.fq", own) for mate, own in enumerate(mates)]
    output, path = assign("-1", files[0], "-2", files[1], "-p", 2)
    written, given = records_of(path), [{n.partition("/")[0]: b for n, b in own} for own in mates]
    assert_sums_match(written, output)
    assert all(r.get_forward_sequence() == given[r.is_read2][r.query_name] for r in written)
    assert sum(mismatches(record, SEQUENCES) for record in written) < 0.3 * len(written)
    own = {(r.query_name, r.is_reverse): r for r in written if not r.is_secondary}
    assert name in {r.reference_name for r in written if r.query_name == "deleted"}
    for read, operation, size in (("deleted", pysam.CDEL, 3), ("inserted", pysam.CINS, 2)):
        record = own[read, False]
        assert [each for each in record.cigartuples if each[0]] == [(operation, size)]
        assert mismatches(record, SEQUENCES) == 0
    for reverse in (False, True):
        assert 50 <= own["adapter", reverse].query_alignment_length <= 53


def test_reads_that_all_have_one_name_keep_their_own_bases(assign, tmp_path):
    reads = [("same", read.sequence) for read in pysam.FastxFile(str(READS[0]))]
    output, path = assign("-r", write_fastq(tmp_path / "in.fq", reads))
    written = records_of(path)
    assert_sums_match(written, output)
    assert sum(mismatches(record, SEQUENCES) for record in written) < 0.3 * len(written)
    primaries = Counter(r.get_forward_sequence() for r in written if not r.is_secondary)
    assert primaries <= Counter(bases for _, bases in reads)


@pytest.mark.parametrize("door", ["alignments", "reads"])
def test_a_genome_run_is_in_genome_coordinates(door, tmp_path):
    world = World(tmp_path)
    long = Rna("long", [(2000, 2400), (4000, 4150), (6000, 6500)], "-", "g")
    short = long.but(name="short", exons=[long.exons[0], long.exons[2]])
    forward = Rna("forward", [(20_000, 20_300), (21_000, 21_600)])
    unknown = Rna("unknown", [(30_000, 31_000)], ".")
    for rna, count in ((long, 300), (short, 100), (forward, 200), (long.unspliced, 300)):
        world.sequence(rna, count)
    world.sequence(unknown.but(strand="-"), 50)
    world.dna(100)
    source = world.bam()
    if door == "reads":
        mates = [
            [
                (r.name, reverse_complement(r.bases) if r.flag & REVERSE else r.bases)
                for r in world.records
                if r.flag & mate
            ]
            for mate in (FIRST, SECOND)
        ]
        source = bitseq_vb.ReadFiles(*(write_fastq(tmp_path / f"{n}.fq", mates[n]) for n in (0, 1)))
    path = tmp_path / "assigned.bam"
    output = world.quant([long, short, forward, unknown], source, assignments=path)
    written = records_of(path)
    assert_sums_match(written, output)
    assert {"long", "short", "forward", "unknown", "unspliced"} <= set(map(source_of, written))
    assert {r.get_tag("ZG") for r in written if source_of(r) == "unspliced"} <= {"g", "gforward"}

    made = {(r.name, bool(r.flag & SECOND)): r for r in world.records}
    truthful = [r for r in written if source_of(r) == r.query_name.partition(":")[0]]
    assert len(truthful) > 1200
    for record in truthful:
        read = made[record.query_name, record.is_read2]
        found = record.reference_start, record.cigarstring, record.query_sequence, record.is_reverse
        assert found == (read.start, read.cigar, read.bases, bool(read.flag & REVERSE))
    for record in written:
        if record.has_tag("ZB") and record.get_tag("ZW") > 0.5:
            assert mismatches(record, world.genome) <= 3
            assert record.query_alignment_length >= 30


def test_long_reads_keep_their_cigars_and_parts(assign, tmp_path):
    sequences = {"a": random_bases(1500, 1), "b": random_bases(1200, 2)}
    a, b = sequences.values()
    records = [
        Record(f"r{n}", 0, "a", n, f"{700 - n}M2D798M", a[n:700] + a[702:]) for n in range(30)
    ]
    records += [
        Record("fused", 0, "a", 0, "1500M1200S", a + b),
        Record("fused", SUPPLEMENTARY, "b", 0, "1500H1200M", b),
    ]
    bam = write_bam(tmp_path / "in.bam", sequences, records)
    output, path = assign(bam, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    written = records_of(path)
    assert_sums_match(written, output)
    assert output.counts["b"] == pytest.approx(1, abs=0.1)
    cigars = {(r.query_name, r.reference_name): r.cigarstring for r in written}
    assert cigars == {(r.name, r.transcript): r.cigar.replace("H", "S") for r in records}
    assert not any(mismatches(record, sequences) for record in written)


def test_long_reads_that_we_map_get_minimap2s_cigars(assign, tmp_path):
    pytest.importorskip("mappy")
    sequences = {"a": (bases := random_bases(1500, 1))}
    reads = [(f"r{n}", reverse_complement(bases[n:700] + bases[705:])) for n in range(30)]
    fastq = write_fastq(tmp_path / "in.fq", reads)
    output, path = assign("-r", fastq, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    written = records_of(path)
    assert_sums_match(written, output)
    assert {(r.query_name, r.get_forward_sequence()) for r in written} == set(reads)
    assert all("5D" in r.cigarstring and not mismatches(r, sequences) for r in written)


@pytest.mark.parametrize("reads", [0, 50])
def test_a_sample_of_which_nothing_maps_has_an_empty_file(assign, reads, tmp_path):
    foreign = [(f"r{n}", random_bases(75, 1000 + n)) for n in range(reads)]
    output, path = assign("-r", write_fastq(tmp_path / "in.fq", foreign), "--allow-unmapped")
    assert records_of(path) == []
    assert not bitseq_vb.view(output.folder, "GENE01").samples[0].assigned.any()


def test_a_contig_too_long_for_a_bai_gets_a_csi_in_its_place(tmp_path):
    path = tmp_path / "out.bam"
    for length, index in ((1000, "out.bam.bai"), (800_000_000, "out.bam.csi")):
        with staged_bam(path, [], None) as stage:
            write_sorted(stage, ["chr1"], np.array([length]), "stamp", [], 1, None)
        assert sorted(file.name for file in tmp_path.iterdir()) == ["out.bam", index]
        assert records_of(path) == []


def test_a_failure_of_the_sort_is_one_error_and_keeps_the_earlier_file(sample, tmp_path):
    path = shutil.copy(sample[1], tmp_path / "out.bam")
    no_records = [np.full(1 << 20, 0xFF, np.uint8)] * 4
    with (
        pytest.raises(bitseq_vb.InputError, match=r"out\.bam: sorting and writing failed"),
        staged_bam(path, [], None) as stage,
    ):
        write_sorted(stage, ["chr1"], np.array([1000]), "stamp", no_records, 1, tmp_path)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == sample[1].read_bytes()


def test_python_needs_no_output_folder(sample, tmp_path):
    bitseq_vb.quant(SAMPLE, TRANSCRIPTS, assignments=tmp_path / "new" / "out.bam")
    assert (tmp_path / "new/out.bam").read_bytes() == sample[1].read_bytes()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["new", "out.bam", "out.bam.bai"]


def test_bad_paths_are_refused(refused, run, tmp_path):
    theirs = tmp_path / "theirs.bam"
    theirs.write_bytes(SAMPLE.read_bytes())
    assert "overwrite this input" in refused(theirs, "--assignments", theirs)
    assert "did not write" in refused(SAMPLE, "--assignments", theirs)
    assert "End the name in .bam" in refused(SAMPLE, "--assignments", tmp_path / "out.sam")
    assert "theirs.bam" in refused(SAMPLE, "--assignments", theirs / "out.bam")
    both = "-o", tmp_path / "x.bam", "--assignments", tmp_path / "x.bam"
    assert "output folder" in run("quant", SAMPLE, "-t", TRANSCRIPTS, *both, status=1).output
    assert list(tmp_path.iterdir()) == [theirs]
    assert theirs.read_bytes() == SAMPLE.read_bytes()


def test_a_failed_run_keeps_the_earlier_file_and_a_good_one_replaces_it(run, tmp_path):
    folder = tmp_path / "out"
    options = "-t", TRANSCRIPTS, "-o", folder, "--assignments", folder / "out.bam"
    run("quant", SAMPLE, *options)
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    run("quant", SAMPLE, *options, "-l", "ISF", status=1)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before
    run("quant", write_bam(tmp_path / "few.bam", SEQUENCES, read_records()[:900]), *options)
    assert_sums_match(records_of(folder / "out.bam"), Output(folder))
