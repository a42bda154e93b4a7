"""The same alignments give the same bytes of quant.sf, however they are stored."""

import gzip
import os
import random
import re
import subprocess
import threading
from itertools import groupby

import numpy as np
import pysam
import pytest
from support import (
    COMMAND,
    FIRST,
    SAMPLE,
    SECOND,
    SECONDARY,
    TRANSCRIPTS,
    UNMAPPED,
    Output,
    Record,
    needs,
    random_bases,
    read_records,
    read_sequences,
    tool,
    write_bam,
    write_fasta,
    write_sam,
)

from bitseq_vb.formats import bgzf
from bitseq_vb.formats.bam import regroup
from bitseq_vb.placement.alignments import source
from bitseq_vb.runtime.workers import SERIAL

SEQUENCES = read_sequences()
RECORDS = read_records()
SHUFFLED = random.Random(1).sample(RECORDS, len(RECORDS))


@pytest.fixture
def assert_same(quant, sample_output):
    def assert_same(*arguments, **options):
        output = quant(*arguments, **options)
        assert output.quant_sf == sample_output.quant_sf
        assert output.ledger == sample_output.ledger

    return assert_same


@pytest.fixture
def bam_of(tmp_path):
    return lambda records, *header: write_bam(tmp_path / "in.bam", SEQUENCES, records, *header)


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """The sample in every format and order that the tests below share, by file name."""
    folder = tmp_path_factory.mktemp("stored")
    sam = write_sam(folder / "sam", SEQUENCES, RECORDS)
    (folder / "sam.gz").write_bytes(gzip.compress(sam.read_bytes(), 1))
    (folder / "crlf.sam").write_bytes(sam.read_bytes().replace(b"\n", b"\r\n"))
    pysam.tabix_compress(str(sam), str(folder / "sam.bgz"))
    (folder / "bam").symlink_to(SAMPLE)
    (folder / "regzipped.bam").write_bytes(gzip.compress(gzip.decompress(SAMPLE.read_bytes()), 1))
    write_bam(folder / "shuffled.bam", SEQUENCES, SHUFFLED)
    write_sam(folder / "shuffled.sam", SEQUENCES, SHUFFLED)
    pysam.sort("-o", str(folder / "sorted.bam"), str(SAMPLE))
    reference = write_fasta(folder / "reference.fa", SEQUENCES)
    for name, bam in (("cram", SAMPLE), ("sorted.cram", folder / "sorted.bam")):
        arguments = "-C", "-T", reference, "-o", folder / name, bam
        pysam.view(*map(str, arguments), catch_stdout=False)
    reference.unlink()  # The CRAMs name it, and must be decoded without it.
    return folder


@pytest.fixture
def named_pipe(tmp_path):
    def named_pipe(path):
        pipe = tmp_path / "pipe"
        os.mkfifo(pipe)
        threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
        return pipe

    return named_pipe


@needs("samtools")
@pytest.mark.parametrize(
    "command",
    ["sort -n", "sort", "sort -t XX", "collate", "view -u", "view -h", "view -h -O sam.gz"],
)
def test_after_samtools(assert_same, tmp_path, command):
    tool("samtools", *command.split(), "-o", tmp_path / "out", SAMPLE, cwd=tmp_path)
    assert_same(tmp_path / "out")


@pytest.mark.parametrize(
    "claim",
    ["", "@HD\tVN:1.6\tSO:queryname", "@HD\tVN:1.6\tGO:query", "@HD\tVN:1.6\tSO:coordinate"],
)
def test_shuffled_whatever_the_header_claims(assert_same, bam_of, claim):
    assert_same(bam_of(SHUFFLED, claim))


def test_one_record_that_comes_back_at_the_very_end(assert_same, bam_of):
    assert_same(bam_of([*RECORDS[1:], RECORDS[0]]))


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("name", ["bam", "shuffled.bam"])
def test_any_number_of_threads(assert_same, stored, name, threads):
    assert_same(stored / name, "-p", threads)


@pytest.mark.parametrize("name", ["bam", "sorted.bam", "shuffled.bam"])
def test_many_threads_on_small_chunks(assert_same, stored, monkeypatch, name):
    """Threads then wait on each other's chunks, and are still at work when disorder is seen."""
    monkeypatch.setattr(bgzf, "_READ", 5_000)
    monkeypatch.setattr(source, "_PIECE", 5_000)
    monkeypatch.setattr(regroup, "_DEAL", 200_000)
    monkeypatch.setattr(regroup, "NAMES_IN_MEMORY", 64)
    assert_same(stored / name, "-p", 16)


@pytest.mark.parametrize("threads", [1, 3])
def test_buckets_too_large_for_memory_are_split_again(
    assert_same, stored, monkeypatch, tmp_path, threads
):
    monkeypatch.setattr(regroup, "LARGEST_BUCKET", 20_000)  # They average 15,000 bytes here.
    assert_same(stored / "shuffled.bam", "-p", threads, "--temp-dir", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("repeat", [None, 0, 4_321, 9_999])
def test_a_repeated_name_is_seen_however_long_ago_it_was_spilled(monkeypatch, repeat):
    monkeypatch.setattr(regroup, "NAMES_IN_MEMORY", 640)
    hashes = np.random.default_rng(1).integers(-(2**63), 2**63 - 1, 10_000)

    def note_all(hashes):
        with regroup.SeenNames(None) as seen:
            for piece in np.array_split(hashes, 100):
                seen.note(piece)
            assert seen.size > 9_000
            seen.finish(SERIAL)

    if repeat is None:
        note_all(hashes)
    else:
        with pytest.raises(regroup.Disorder):
            note_all(np.append(hashes, hashes[repeat]))


def test_with_the_names_spilled_to_disk(assert_same, bam_of, monkeypatch):
    monkeypatch.setattr(regroup, "NAMES_IN_MEMORY", 64)
    assert_same(SAMPLE)
    assert_same(bam_of([*RECORDS[1:], RECORDS[0]]))


@pytest.mark.parametrize(
    "name",
    [
        "sam",
        "sam.gz",
        "sam.bgz",
        "crlf.sam",
        "shuffled.sam",
        "regzipped.bam",
        "cram",
        "sorted.cram",
    ],
)
def test_any_format(assert_same, stored, name):
    assert_same(stored / name)


@pytest.mark.parametrize("name", ["bam", "sorted.bam", "sam.gz", "cram"])
def test_a_named_pipe(assert_same, stored, named_pipe, name):
    assert_same(named_pipe(stored / name))


def test_a_shuffled_pipe_is_refused_with_the_command_that_mends_it(stored, named_pipe, refused):
    assert "samtools collate -O -u -" in refused(named_pipe(stored / "shuffled.bam"))


@pytest.mark.parametrize(
    "script",
    [
        'cat sam | "$@"',
        '"$@" < shuffled.bam',
        pytest.param('cat shuffled.bam | samtools collate -O -u - | "$@"', marks=needs("samtools")),
    ],
)
def test_standard_input(stored, sample_output, tmp_path, script):
    command = [*COMMAND, "quant", "-", "-t", TRANSCRIPTS, "-o", tmp_path]
    subprocess.run(["sh", "-c", script, "sh", *command], cwd=stored, check=True)
    assert Output(tmp_path).quant_sf == sample_output.quant_sf


def test_lanes_may_differ_in_format_order_and_header_and_reuse_names(assert_same, tmp_path):
    fragments = [list(group) for _, group in groupby(RECORDS, lambda record: record.name)]
    first, second, third = (
        [
            record.but(name=records[0].name if lane else f"read{3 * number + 1}")
            for number, records in enumerate(fragments[lane::3])
            for record in records
        ]
        for lane in range(3)
    )
    assert_same(
        write_bam(tmp_path / "1.bam", SEQUENCES, first),
        write_bam(tmp_path / "empty.bam", SEQUENCES, []),
        write_sam(tmp_path / "2.sam", dict(reversed(SEQUENCES.items())), second),
        write_bam(tmp_path / "3.bam", SEQUENCES, sorted(third, key=lambda record: record.start)),
    )


def with_suffix(record, separator="/"):
    return record.but(name=f"{record.name}{separator}{1 if record.flag & FIRST else 2}")


def with_equals_and_x(record):
    if record.flag & UNMAPPED:
        return record
    pairs = zip(record.bases, SEQUENCES[record.transcript][record.start :], strict=False)
    runs = groupby("=" if called == expected else "X" for called, expected in pairs)
    return record.but(cigar="".join(f"{len(list(run))}{letter}" for letter, run in runs))


def on_secondaries(**changes):
    return lambda record: record.but(**changes) if record.flag & SECONDARY else record


def with_tags(*tags):
    return lambda record: record.but(tags=tags)


RESPELLINGS = {
    "suffixes": with_suffix,
    "=/X": with_equals_and_x,
    "bare secondaries": on_secondaries(bases="*", qualities="*"),
    "secondaries without qualities": on_secondaries(qualities="*"),
    "no secondary flag": lambda record: record.but(flag=record.flag & ~SECONDARY),
    "duplicates": lambda record: record.flagged(1024),
    "no mate fields": lambda record: record.but(mate_transcript="*", mate_start=-1, span=0),
    "tags of every type": with_tags("ZB:B:s,1,-2", "ZF:f:0.5", "ZH:H:1AE3", "XS:A:+", "AS:i:-300"),
    "bowtie's XA": with_tags("XA:i:2"),
    "another program's XA": with_tags("XA:Z:map4-1"),
}


@pytest.mark.parametrize("name", RESPELLINGS)
def test_records_spelled_another_way(assert_same, bam_of, name):
    assert_same(bam_of(map(RESPELLINGS[name], RECORDS)))


@pytest.mark.parametrize(("separator", "records"), [(".", RECORDS), ("_", SHUFFLED)])
def test_other_mate_suffixes(assert_same, bam_of, separator, records):
    assert_same(bam_of(with_suffix(record, separator) for record in records))


def test_reads_that_are_only_numbered_like_mates_stay_apart(assert_same, bam_of):
    numbers = {name: n for n, name in enumerate(dict.fromkeys(record.name for record in RECORDS))}
    names = {name: f"r.{number // 2}.{number % 2 + 1}" for name, number in numbers.items()}
    assert_same(bam_of(record.but(name=names[record.name]) for record in RECORDS))


def test_bare_secondaries_with_suffixes_and_shuffled(assert_same, bam_of):
    bare = RESPELLINGS["bare secondaries"]
    assert_same(bam_of(with_suffix(bare(record)) for record in SHUFFLED))


@needs("samtools")
@pytest.mark.parametrize("flags", ["-b", "-be"], ids=["NM and MD", "bases written as ="])
def test_after_calmd(assert_same, tmp_path, flags):
    reference = write_fasta(tmp_path / "reference.fa", SEQUENCES)
    with (tmp_path / "out.bam").open("wb") as out:
        subprocess.run(["samtools", "calmd", flags, SAMPLE, reference], stdout=out, check=True)
    assert_same(tmp_path / "out.bam")


def test_repeated_read_groups_are_not_repeated_transcripts(assert_same, tmp_path):
    header = "@HD\tVN:1.6\n@RG\tID:lane\n@RG\tID:lane\n@PG\tID:aligner\n@PG\tID:aligner"
    assert_same(write_sam(tmp_path / "in.sam", SEQUENCES, RECORDS, header))


def entries(text):
    return [f">{entry}" for entry in text.split(">")[1:]]


FASTA_EDITS = {
    "lower case": str.lower,
    "RNA": lambda text: re.sub(r"(?m)^[ACGT]+$", lambda line: line[0].replace("T", "U"), text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "unwrapped": lambda text: re.sub(r"(?<=[ACGT])\n(?=[ACGT])", "", text),
    "blank lines and spaces": lambda text: "\n" + text.replace("\n", " \n\n"),
    "no last line end": str.rstrip,
    "byte order mark": lambda text: "\ufeff" + text,
    "extra entries": lambda text: f">other\nACGT\n>empty\n{text}>decoy\n{'ACGT' * 300_000}\n",
    "GENCODE tails": lambda text: re.sub(r" cdna gene:(\S+) .*", r"|\1|-|-|protein_coding|", text),
    "no versions": lambda text: text.replace(".1 cdna", " cdna"),
}


@pytest.mark.parametrize("name", FASTA_EDITS)
def test_the_fasta_written_another_way(assert_same, tmp_path, name):
    (tmp_path / "t.fa").write_bytes(FASTA_EDITS[name](TRANSCRIPTS.read_text()).encode())
    assert_same(SAMPLE, transcripts=tmp_path / "t.fa")


def test_rows_follow_the_fasta_whatever_the_order_of_the_header(
    assert_same, quant, sample_output, tmp_path
):
    assert_same(write_bam(tmp_path / "in.bam", dict(reversed(SEQUENCES.items())), RECORDS))
    (tmp_path / "t.fa").write_text("".join(entries(TRANSCRIPTS.read_text())[::-1]))
    counts = quant(SAMPLE, transcripts=tmp_path / "t.fa").counts
    assert list(counts) == list(SEQUENCES)[::-1]
    assert counts == pytest.approx(sample_output.counts, rel=1e-3, abs=0.1)


def test_qualities_that_count_from_64(assert_same, bam_of):
    def old(qualities):
        return qualities if qualities == "*" else "".join(chr(ord(q) + 31) for q in qualities)

    assert_same(bam_of([record.but(qualities=old(record.qualities)) for record in RECORDS]))


@needs("samtools")
def test_matches_written_as_equals_signs_and_lent_to_bare_secondaries(
    assert_same, bam_of, tmp_path
):
    fasta = write_fasta(tmp_path / "t.fa", SEQUENCES)
    (tmp_path / "e.sam").write_text(tool("samtools", "calmd", "-e", SAMPLE, fasta))
    records = read_records(tmp_path / "e.sam")
    assert sum("=" in record.bases for record in records) > len(records) / 2
    bare = {"bases": "*", "qualities": "*"}
    assert_same(bam_of([r.but(**bare) if r.flag & SECONDARY else r for r in records]))


def test_equals_signs_in_a_read_whose_middle_is_clipped(quant, tmp_path):
    own = random_bases(600, 1)
    other = "".join("AC"[base == "A"] if at % 10 == 0 else base for at, base in enumerate(own))
    sequences, records = {"own": own, "other": other}, []
    for at in range(0, 500, 10):
        bases = random_bases(60, f"clip {at}") + own[at] + "=" * 9
        bases += "".join(own[at + step] + "=" * 9 for step in (10, 20, 30))
        records.append(Record(f"r{at}", 0, "other", at, "60S40M", bases, "I" * 100))
        records.append(Record(f"r{at}", SECONDARY, "own", at, "60S40M", "*", "*"))
        bases = random_bases(60, f"clip {at}") + "=" * 40
        records.append(Record(f"s{at}", 0, "other", at, "60S40M", bases, "I" * 100))
        records.append(Record(f"s{at}", SECONDARY, "own", at, "60S40M", "*", "*"))
    bam = write_bam(tmp_path / "in.bam", sequences, records)
    output = quant(bam, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    assert output.counts == pytest.approx({"own": 50, "other": 50}, abs=1)


def test_hits_listed_for_one_mate_only(quant, sample_output, bam_of):
    kept = [r for r in RECORDS if not (r.flag & SECONDARY and r.flag & SECOND)]
    assert len(kept) < 0.9 * len(RECORDS)
    assert quant(bam_of(kept)).counts == pytest.approx(sample_output.counts, rel=0.02, abs=2)


def test_a_gzipped_fasta_from_a_file_or_a_pipe(assert_same, tmp_path, named_pipe):
    (tmp_path / "t.gz").write_bytes(gzip.compress(TRANSCRIPTS.read_bytes()))
    assert_same(SAMPLE, transcripts=tmp_path / "t.gz")
    assert_same(SAMPLE, transcripts=named_pipe(tmp_path / "t.gz"))


@pytest.mark.parametrize(
    "spell",
    [
        lambda bases: bases.replace("T", "U"),
        lambda bases: bases[:300] + "X" + bases[301:],
        lambda bases: bases[:300].replace("T", "u") + "NxN" + bases[303:],
    ],
    ids=["U", "X", "mixed"],
)
def test_a_cram_made_against_letters_that_bam_lacks(quant, tmp_path, spell):
    first, *_ = SEQUENCES
    spelled = {name: bases if name == first else spell(bases) for name, bases in SEQUENCES.items()}
    fasta, cram = write_fasta(tmp_path / "t.fa", spelled), tmp_path / "in.cram"
    pysam.view("-C", "-T", str(fasta), "-o", str(cram), str(SAMPLE), catch_stdout=False)
    assert quant(cram, transcripts=fasta).quant_sf == quant(SAMPLE, transcripts=fasta).quant_sf


def test_a_cram_without_names_is_refused_and_so_is_a_bam_made_from_it(stored, refused, tmp_path):
    cram, bam, fasta = tmp_path / "in.cram", tmp_path / "in.bam", tmp_path / "t.fa"
    write_fasta(fasta, SEQUENCES)
    for arguments in (
        ("-O", "cram,lossy_names=1", "-o", cram, stored / "sorted.bam"),
        ("-b", "-o", bam, cram),
    ):
        pysam.view("-T", *map(str, (fasta, *arguments)), catch_stdout=False)
    for path in (cram, bam):
        assert "its read names were dropped" in refused(path)


def test_a_cram_against_a_fasta_with_other_spellings(assert_same, stored, tmp_path):
    (tmp_path / "t.fa").write_text(FASTA_EDITS["GENCODE tails"](TRANSCRIPTS.read_text()).lower())
    assert_same(stored / "cram", transcripts=tmp_path / "t.fa")


@pytest.mark.parametrize(
    "rename",
    [lambda name: name[:-2], "{}|GENE|protein_coding|".format, "{} cdna, whole title".format],
    ids=["no versions", "GENCODE tails", "whole titles"],
)
def test_names_come_from_the_header(quant, sample_output, tmp_path, rename):
    renamed = {rename(name): bases for name, bases in SEQUENCES.items()}
    records = (
        record if record.flag & UNMAPPED else record.but(transcript=rename(record.transcript))
        for record in RECORDS
    )
    counts = quant(write_bam(tmp_path / "in.bam", renamed, records)).counts
    assert list(counts.items()) == [(rename(n), c) for n, c in sample_output.counts.items()]


def test_a_header_entry_with_no_sequence_and_no_alignments_gets_a_zero_row(
    quant, sample_output, tmp_path
):
    output = quant(write_bam(tmp_path / "in.bam", {"tiny": "ACGTACGT"} | SEQUENCES, RECORDS))
    assert list(output.counts.items()) == [*sample_output.counts.items(), ("tiny", 0)]
    assert output.effective_lengths["tiny"] > 0
    assert "not in the FASTA" in output.stderr
