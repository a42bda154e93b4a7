"""Input that cannot give a right answer: one line with the cause, and no result."""

import gzip
import hashlib
import os
import random
import threading
from contextlib import suppress

import pysam
import pytest
from support import (
    READS,
    SAMPLE,
    SECONDARY,
    TRANSCRIPTS,
    Record,
    pair,
    random_bases,
    read_records,
    read_sequences,
    reverse_complement,
    single,
    write_bam,
    write_fasta,
    write_sam,
)

from bitseq_vb.formats.bgzf import END_OF_FILE
from bitseq_vb.limits import (
    LONGEST_READ,
    LONGEST_TRANSCRIPT,
    MOST_ALIGNMENTS_PER_FRAGMENT,
    MOST_TRANSCRIPTS,
)

SEQUENCES = read_sequences()
RECORDS = read_records()[:2_000]
NAME = next(iter(SEQUENCES))
READ = single("r", SEQUENCES, NAME, 100)


def write_cram(path, sequences, records, *options):
    reference = write_fasta(path.with_name("cram.fa"), sequences)
    bam = write_bam(path.with_name("cram.bam"), sequences, records)
    pysam.view("-C", "-T", str(reference), *options, "-o", str(path), str(bam), catch_stdout=False)
    return path


def write_bgzf(path, contents):
    with pysam.BGZFile(str(path), "wb") as file:
        file.write(contents)
    return path


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """The bytes of a whole file of each format."""
    folder = tmp_path_factory.mktemp("whole")
    sam = write_sam(folder / "sam", SEQUENCES, RECORDS).read_bytes()
    return {
        "bam": SAMPLE.read_bytes(),
        "sam": sam,
        "sam.gz": gzip.compress(sam),
        "sam.bgz": write_bgzf(folder / "bgz", sam).read_bytes(),
        "cram": write_cram(folder / "cram", SEQUENCES, RECORDS).read_bytes(),
    }


@pytest.fixture(params=["file", "pipe"])
def given(request, tmp_path):
    """Offer bytes as a file, and as a named pipe."""
    path = tmp_path / "input"

    def write(contents):
        with suppress(BrokenPipeError):
            path.write_bytes(contents)

    def given(contents):
        if request.param == "file":
            write(contents)
        else:
            os.mkfifo(path)
            threading.Thread(target=write, args=[contents], daemon=True).start()
        return path

    return given


@pytest.mark.parametrize("kind", ["bam", "sam", "sam.gz", "sam.bgz", "cram"])
def test_half_a_file(refused, given, whole, kind):
    path = given(whole[kind][: len(whole[kind]) // 2])
    assert refused(path).startswith(f"Error: {path}: the file is truncated")


@pytest.mark.parametrize(
    ("kind", "missing"), [("bam", 28), ("sam.bgz", 28), ("cram", 38), ("sam", 1), ("sam.gz", 4)]
)
def test_only_the_very_end_is_missing(refused, given, whole, kind, missing):
    assert "truncated" in refused(given(whole[kind][:-missing]))


@pytest.mark.parametrize(
    ("kind", "kept"), [("bam", 10), ("bam", 300), ("cram", 40), ("sam.gz", 12)]
)
def test_cut_within_the_header(refused, given, whole, kind, kept):
    assert "truncated" in refused(given(whole[kind][:kept]))


@pytest.mark.parametrize("kind", ["bam", "sam.gz", "sam.bgz", "cram"])
def test_a_changed_byte(refused, tmp_path, whole, kind):
    contents = bytearray(whole[kind])
    contents[len(contents) // 2] ^= 0x10
    (tmp_path / "input").write_bytes(contents)
    assert "corrupt" in refused(tmp_path / "input")


def test_a_block_is_missing_from_the_middle(refused, tmp_path, whole):
    contents = whole["bam"][:100_000] + whole["bam"][200_000:]
    (tmp_path / "in.bam").write_bytes(contents)
    assert "corrupt" in refused(tmp_path / "in.bam")


def test_a_bam_that_ends_inside_a_record(refused, tmp_path, whole):
    path = write_bgzf(tmp_path / "in.bam", gzip.decompress(whole["bam"])[:-10])
    assert path.read_bytes().endswith(END_OF_FILE)
    assert "ends inside a record" in refused(path)


@pytest.mark.parametrize("kind", ["bam", "sam"])
def test_files_joined_with_cat(refused, tmp_path, whole, kind):
    (tmp_path / "input").write_bytes(whole[kind] * 2)
    assert "corrupt" in refused(tmp_path / "input")


def test_a_cut_lane_is_refused_before_the_others_are_read(refused, tmp_path, whole):
    os.mkfifo(tmp_path / "never written")
    (tmp_path / "cut.bam").write_bytes(whole["bam"][:-1])
    assert "cut.bam: the file is truncated" in refused(
        tmp_path / "never written", tmp_path / "cut.bam"
    )


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "the input is empty"),
        (END_OF_FILE, "the input is empty"),
        (READS[0].read_bytes(), "this is a FASTQ file"),
        (gzip.decompress(READS[0].read_bytes()), "this is a FASTQ file"),
        (TRANSCRIPTS.read_bytes(), "this is a FASTA file"),
        (f"{READ}\n".encode(), "samtools view -h"),
        (random.Random(1).randbytes(1_000), "not SAM, BAM or CRAM"),
    ],
    ids=["empty", "empty BGZF", "fq.gz", "fq", "fasta", "headless SAM", "noise"],
)
def test_something_else_given_as_alignments(refused, given, contents, cause):
    assert cause in refused(given(contents))


@pytest.mark.parametrize("write", [write_bam, write_sam])
def test_reads_that_were_never_aligned(refused, tmp_path, write):
    assert "with -1 and -2" in refused(write(tmp_path / "input", {}, [Record("r")]))


@pytest.mark.parametrize("records", [[], [Record("r"), Record("s")]])
def test_nothing_aligned(refused, tmp_path, records):
    message = refused(write_bam(tmp_path / "in.bam", SEQUENCES, records))
    assert f"no fragment is aligned to a transcript ({len(records)} unaligned" in message


def test_a_genome_is_known_by_its_lengths(refused, tmp_path):
    genome = {"chr1": "N" * (LONGEST_TRANSCRIPT + 1)}
    message = refused(write_bam(tmp_path / "in.bam", genome, []))
    assert "aligned to a genome" in message
    assert "--annotation genes.gtf --genome genome.fa" in message


def test_a_small_genome_is_known_by_its_spliced_reads(refused, tmp_path):
    genome = {"contig": (bases := random_bases(5_000, seed=1))}
    reads = [
        Record(f"r{at}", 0, "contig", at, "25M900N25M", bases[at:][:25] + bases[at + 925 :][:25])
        for at in range(20)
    ]
    fasta = write_fasta(tmp_path / "genome.fa", genome)
    message = refused(write_bam(tmp_path / "in.bam", genome, reads), transcripts=fasta)
    assert "aligned to a genome" in message


def each(change):
    return {name: change(bases) for name, bases in SEQUENCES.items()}


WRONG_FASTAS = {
    "none of its names": {f"other_{name}": bases for name, bases in SEQUENCES.items()},
    "none of its names (such as 'TX011.2')": {f"{n[:-1]}2": b for n, b in SEQUENCES.items()},
    f"{NAME} has 1393 bases here and 1394 there": SEQUENCES | {NAME: SEQUENCES[NAME][1:]},
    "its bases do not match 100%": each(reverse_complement),
    "names are repeated": SEQUENCES | {f"{NAME} again": "ACGT"},
    f"aligns to {NAME}, a name that matches nothing": dict(list(SEQUENCES.items())[1:]),
}


@pytest.mark.parametrize("cause", WRONG_FASTAS)
def test_the_wrong_fasta(refused, tmp_path, cause):
    assert cause in refused(SAMPLE, transcripts=write_fasta(tmp_path / "t.fa", WRONG_FASTAS[cause]))


def test_names_that_match_two_ways_are_not_guessed(refused, tmp_path):
    fasta = write_fasta(tmp_path / "t.fa", {"t.1": "ACGT" * 20, "t.2": "ACGT" * 20, "u": "ACGT"})
    header = {"t": "ACGT" * 20, "u": "ACGT"}
    bam = write_bam(tmp_path / "in.bam", header, [single("r", header, "t", 0)])
    assert "aligns to t, a name that matches nothing" in refused(bam, transcripts=fasta)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "not a FASTA"),
        (READS[0].read_bytes(), "not a FASTA"),
        (SAMPLE.read_bytes(), "not a FASTA"),
        (gzip.compress(TRANSCRIPTS.read_bytes())[:-9], "truncated"),
        (TRANSCRIPTS.read_bytes()[:-100], "differ in length"),
    ],
    ids=["empty", "fq.gz", "bam", "cut fa.gz", "cut fa"],
)
def test_a_damaged_fasta(refused, tmp_path, contents, cause):
    (tmp_path / "t.fa").write_bytes(contents)
    message = refused(SAMPLE, transcripts=tmp_path / "t.fa")
    assert message.startswith(f"Error: {tmp_path / 't.fa'}: ")
    assert cause in message


@pytest.mark.parametrize("several_per_slice", [0, 1])
def test_a_cram_is_not_decoded_against_other_bases(refused, tmp_path, several_per_slice):
    option = "--output-fmt-option", f"multi_seq_per_slice={several_per_slice}"
    cram = write_cram(tmp_path / "in.cram", SEQUENCES, RECORDS, *option)
    fasta = write_fasta(tmp_path / "t.fa", SEQUENCES | {NAME: SEQUENCES[NAME][::-1]})
    assert f"{NAME} has other bases" in refused(cram, transcripts=fasta)


def test_a_cram_is_not_decoded_against_references_found_elsewhere(refused, tmp_path, monkeypatch):
    """The missing sequence is both where the header says and where REF_PATH says."""
    cram = write_cram(tmp_path / "in.cram", SEQUENCES, [READ])
    (tmp_path / hashlib.md5(SEQUENCES[NAME].encode()).hexdigest()).write_text(SEQUENCES[NAME])
    monkeypatch.setenv("REF_PATH", str(tmp_path))
    fasta = write_fasta(tmp_path / "t.fa", dict(list(SEQUENCES.items())[1:]))
    assert "the FASTA lacks" in refused(cram, transcripts=fasta)


def test_repeated_names_in_a_sam_header(refused, tmp_path):
    sam = write_sam(tmp_path / "in.sam", SEQUENCES, [READ], f"@SQ\tSN:{NAME}\tLN:1")
    assert "the header has repeated names" in refused(sam)


def test_a_zero_within_a_name_in_a_bam_header(refused, tmp_path):
    name = next(iter(read_sequences())).encode()
    contents = gzip.decompress(SAMPLE.read_bytes()).replace(name + b"\0", b"T\0" + name[1:], 1)
    assert "the header is corrupt" in refused(write_bgzf(tmp_path / "in.bam", contents))


def test_repeated_names_in_a_bam_header(refused, tmp_path, whole):
    contents = gzip.decompress(whole["bam"]).replace(b"TX012.1", b"TX011.1")
    assert "repeated names, such as 'TX011.1'" in refused(write_bgzf(tmp_path / "in.bam", contents))


def test_a_sam_record_on_a_transcript_that_the_header_lacks(refused, tmp_path):
    sam = write_sam(tmp_path / "in.sam", SEQUENCES, [READ, READ.but(name="s", transcript="lost")])
    assert '"lost", which its header does not list' in refused(sam)


def test_an_xa_hit_on_a_transcript_that_the_header_lacks(refused, tmp_path):
    bam = write_bam(tmp_path / "in.bam", SEQUENCES, [READ.but(tags=("XA:Z:lost,+1,50M,0;",))])
    assert "XA tag of read 'r'" in refused(bam)


def test_a_record_outside_its_transcript(refused, tmp_path):
    bam = write_bam(tmp_path / "in.bam", SEQUENCES, [READ.but(start=len(SEQUENCES[NAME]))])
    assert f"read 'r' is outside {NAME}" in refused(bam)


def test_different_reads_with_one_name(refused, tmp_path):
    """As when lanes that each number their reads from 1 are merged into one file."""
    lanes = [pair(f"r{n}", SEQUENCES, NAME, lane + n) for lane in (0, 500) for n in range(20)]
    bam = write_bam(tmp_path / "in.bam", SEQUENCES, [mate for mates in lanes for mate in mates])
    assert "100% of read names are shared by different reads" in refused(bam)


def test_a_file_given_twice(refused, tmp_path):
    (tmp_path / "link.bam").symlink_to(SAMPLE)
    assert "given twice" in refused(SAMPLE, tmp_path / "link.bam")


@pytest.mark.parametrize("header", [SEQUENCES | {"more": "A"}, SEQUENCES | {NAME: "A" * 500}])
def test_lanes_aligned_to_different_references(refused, tmp_path, header):
    lane = write_bam(tmp_path / "2.bam", header, [READ])
    assert "2.bam: its header lists other transcripts" in refused(SAMPLE, lane)


def test_the_longest_transcript_and_read_are_accepted_and_no_longer_read(quant, refused, tmp_path):
    sequences = {"t": random_bases(1_000, seed=1) * (LONGEST_TRANSCRIPT // 1_000)}
    fasta = write_fasta(tmp_path / "t.fa", sequences)
    read = single("r", sequences, "t", 0, LONGEST_READ)
    bam = write_bam(tmp_path / "in.bam", sequences, [read])
    assert quant(bam, transcripts=fasta).counts == {"t": 1}
    write_bam(bam, sequences, [read.but(cigar=f"{read.cigar}1H")])
    assert f"longer than the limit of {LONGEST_READ:,} bases" in refused(bam, transcripts=fasta)


@pytest.mark.parametrize("claim", ["", "@HD\tVN:1.6\tSO:coordinate"])
def test_the_limit_on_alignments_of_one_fragment(quant, refused, tmp_path, claim):
    def contents_with(*records):
        return gzip.decompress(
            write_bam(tmp_path / "in.bam", SEQUENCES, records, claim).read_bytes()
        )

    start = contents_with(READ)
    secondary = contents_with(READ, READ.but(flag=SECONDARY, bases="*", qualities="*"))[
        len(start) :
    ]
    most = start + secondary * (MOST_ALIGNMENTS_PER_FRAGMENT - 1)
    assert quant(write_bgzf(tmp_path / "in.bam", most)).counts[NAME] == 1
    message = refused(write_bgzf(tmp_path / "in.bam", most + secondary))
    assert f"more than {MOST_ALIGNMENTS_PER_FRAGMENT:,} alignments" in message


def test_the_limit_on_transcripts(refused, tmp_path):
    header = b"BAM\1\0\0\0\0" + (MOST_TRANSCRIPTS + 1).to_bytes(4, "little")
    assert f"the limit is {MOST_TRANSCRIPTS:,}" in refused(write_bgzf(tmp_path / "in.bam", header))
