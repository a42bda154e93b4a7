"""Files of reads as people save them give one result, and broken ones one error."""

import bz2
import gzip
import json
import os
import random
import sys
import threading
from pathlib import Path

import pysam
import pytest
from reads import fastq, mates_of, sheared, substituted, unrelated, write_reads
from support import (
    FIRST,
    PAIRED,
    QC_FAILED,
    READS,
    SECOND,
    TRANSCRIPTS,
    UNMAPPED,
    Record,
    read_sequences,
    tool,
    write_bam,
    write_fasta,
)

import bitseq_vb
from bitseq_vb.formats.fastq import text

MATES = [
    [substituted(bases, 40) if number % 5 == 0 else bases for number, bases in enumerate(reads)]
    for reads in mates_of(sheared(read_sequences(), 15))
]
COUNT = len(MATES[0])


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(text, "PIECE", 10_000)


@pytest.fixture(scope="module")
def expected(quant, tmp_path_factory):
    output = quant(*write_reads(tmp_path_factory.mktemp("plain"), *MATES, quality="D"))
    assert output.ledger["total"] == COUNT
    assert output.ledger["assigned"] == pytest.approx(COUNT, abs=1)
    return output.quant_sf


def texts(title="r{}", mate_title=None, quality="D"):
    return [fastq(MATES[0], title, quality), fastq(MATES[1], mate_title or title, quality)]


def saved(folder, first, second):
    paths = folder / "a", folder / "b"
    for path, data in zip(paths, (first, second), strict=True):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    return "-1", paths[0], "-2", paths[1]


def records(data):
    lines = data.splitlines(keepends=True)
    return ["".join(lines[at : at + 4]) for at in range(0, len(lines), 4)]


def bgzipped(folder, data):
    with pysam.BGZFile(str(folder / "part"), "wb") as file:
        file.write(data.encode())
    return (folder / "part").read_bytes()


def wrapped(data):
    lines = data.splitlines()
    return "".join(f"{line[at : at + 60]}\n" for line in lines for at in range(0, len(line), 60))


STYLES = {
    "gzip": lambda data: gzip.compress(data.encode()),
    "joined gzip": lambda data: b"".join(gzip.compress(each.encode()) for each in records(data)),
    "windows": lambda data: "\ufeff" + data.replace("\n", "\r\n"),
    "no last line end": str.rstrip,
    "blank lines": lambda data: "\n".join(records(data)) + "\n\n",
    "wrapped": wrapped,
    "lower case and U": lambda data: data.translate(str.maketrans("ACGT", "acgU")),
    "Phred+64": lambda data: data.replace("D", chr(ord("D") + 31)),
    "another order": lambda data: "".join(random.Random(1).sample(records(data), COUNT)),
}


@pytest.mark.parametrize("style", STYLES)
def test_styles_of_file(quant, expected, tmp_path, style):
    assert quant(*saved(tmp_path, *map(STYLES[style], texts())), "-p", 3).quant_sf == expected


@pytest.mark.parametrize("threads", [1, 16])
def test_lanes_joined_with_end_markers_between_them(quant, expected, tmp_path, threads):
    halves = [("".join(records(data)[:200]), "".join(records(data)[200:])) for data in texts()]
    files = [bgzipped(tmp_path, one) + bgzipped(tmp_path, other) for one, other in halves]
    assert quant(*saved(tmp_path, *files), "-p", threads).quant_sf == expected


@pytest.mark.parametrize("threads", [1, 16])
def test_bgzf_without_an_end_marker_as_bcl2fastq_writes_it(quant, expected, tmp_path, threads):
    files = [bgzipped(tmp_path, data)[:-28] for data in texts()]
    assert quant(*saved(tmp_path, *files), "-p", threads).quant_sf == expected


def test_bgzf_joined_to_ordinary_gzip(quant, expected, tmp_path):
    halves = [("".join(records(data)[:200]), "".join(records(data)[200:])) for data in texts()]
    files = [bgzipped(tmp_path, one) + gzip.compress(other.encode()) for one, other in halves]
    assert quant(*saved(tmp_path, *files)).quant_sf == expected


@pytest.mark.parametrize(
    "ends", [("/1", "/2"), (".1 x", ".2 x"), (" 1:N:0:AC", " 2:N:0:AC"), ("_R1", "_R2")]
)
def test_mate_suffixes_in_two_files_or_interleaved(quant, expected, tmp_path, ends):
    first, second = texts("r{}" + ends[0], "r{}" + ends[1])
    assert quant(*saved(tmp_path, first, second)).quant_sf == expected
    both = tmp_path / "both.fq"
    both.write_text("".join(map(str.__add__, records(first), records(second))))
    assert quant("-r", both, "-p", 3).quant_sf == expected


@pytest.mark.parametrize("title", ["SRR1.{}", "read{}", "same"])
def test_single_reads_are_not_taken_for_interleaved(quant, tmp_path, title):
    assert quant(*write_reads(tmp_path, MATES[0], title=title)).ledger["total"] == COUNT


def test_lanes_by_spaces_commas_or_repeats(quant, tmp_path):
    one = write_reads(tmp_path, MATES[0][:200], MATES[1][:200], name="one")[1::2]
    two = write_reads(tmp_path, MATES[0][200:], MATES[1][200:], name="two")[1::2]
    spaced = quant("-1", one[0], two[0], "-2", one[1], two[1])
    assert spaced.ledger["total"] == COUNT
    assert quant("-1", f"{one[0]},{two[0]}", "-2", one[1], "-2", two[1]).quant_sf == spaced.quant_sf
    result = bitseq_vb.quant(bitseq_vb.ReadFiles(*zip(one, two, strict=True)), TRANSCRIPTS)
    assert result.ledger["total"] == COUNT


def test_one_program_may_write_both_pipes(quant, tmp_path):
    """It opens the second first, and writes far more than a pipe holds."""
    pipes = tmp_path / "first", tmp_path / "second"
    for pipe in pipes:
        os.mkfifo(pipe)

    def write():
        with pipes[1].open("w") as second, pipes[0].open("w") as first:
            for own, mates in zip(*(records(data * 20) for data in texts()), strict=True):
                first.write(own)
                second.write(mates)

    threading.Thread(target=write, daemon=True).start()
    assert quant("-1", pipes[0], "-2", pipes[1]).ledger["total"] == 20 * COUNT


def test_fasta_reads_are_taken_as_q20(quant, tmp_path):
    files = ["".join(f">r{n}\n{bases}\n" for n, bases in enumerate(reads)) for reads in MATES]
    from_fasta = quant(*saved(tmp_path, *map(wrapped, files))).quant_sf
    assert from_fasta == quant(*saved(tmp_path, *texts(quality="5"))).quant_sf


def test_unaligned_bam(quant, expected, tmp_path):
    reads = [
        Record(f"r{number}", PAIRED | UNMAPPED | mate, bases=bases, qualities="D" * len(bases))
        for number, mates in enumerate(zip(*MATES, strict=True))
        for mate, bases in zip((FIRST, SECOND), mates, strict=True)
    ]
    failed = reads[0].but(name="failed").flagged(QC_FAILED)
    output = quant("-r", write_bam(tmp_path / "reads.bam", {}, [*reads, failed]))
    assert (output.quant_sf, output.ledger["qc_failed"]) == (expected, 1)


def test_the_mate_of_an_empty_read_maps_alone(quant, tmp_path):
    first = ["" if number % 4 == 0 else bases for number, bases in enumerate(MATES[0])]
    ledger = quant(*write_reads(tmp_path, [*first, ""], [*MATES[1], ""])).ledger
    assert (ledger["total"], ledger["unaligned"]) == (COUNT + 1, 1)


@pytest.mark.parametrize("title", ["r{}/2", "r{} 2:N:0:AC", "SRR1.{}"])
@pytest.mark.parametrize("library", ["A", "ISF"])
def test_leftover_second_reads_lie_on_the_other_strand(quant, tmp_path, title, library):
    pairs = write_reads(tmp_path, MATES[0][150:], MATES[1][150:])
    output = quant(*pairs, *write_reads(tmp_path, MATES[1][:150], title=title), "-l", library)
    assert output.ledger["assigned"] == pytest.approx(COUNT, abs=1)


DAMAGE = {
    "out of step: read 101 is named": lambda data: "".join(
        records(data)[:100] + records(data)[101:]
    ),
    "it ends after 300 reads": lambda data: "".join(records(data)[:300]),
    "it ends after 0 reads": lambda data: "",
    f"it ends inside read {COUNT}": lambda data: data[:-20],
    "gzip data are truncated": lambda data: gzip.compress(data.encode())[:-100],
    "truncated or corrupt": lambda data: gzip.compress(data.encode())[:-8] + bytes(8),
    "read 8 does not begin with '@'": lambda data: data.replace("@r7\n", "r7\n"),
    "read 1 does not have a quality for each": lambda data: data.replace("D", "DD", 1),
    "read 1 has a letter that is no base": lambda data: data.replace("A", "3", 1),
    "read 1 has a letter that is no quality": lambda data: data.replace("D", " ", 1),
    "compressed with bzip2": lambda data: bz2.compress(data.encode()),
    "not FASTQ or FASTA": lambda data: "name,count\n",
}


@pytest.mark.parametrize("message", DAMAGE)
@pytest.mark.parametrize("mate", [0, 1])
def test_damaged_files(refused, tmp_path, message, mate):
    files = texts()
    files[mate] = DAMAGE[message](files[mate])
    assert message in refused(*saved(tmp_path, *files), "-p", 1 + 2 * mate)


@pytest.mark.parametrize("threads", [1, 16])
def test_bgzf_cut_between_blocks_or_with_a_wrong_checksum(refused, tmp_path, threads):
    path, data = tmp_path / "reads.fq.gz", texts()[0]
    reads_that_fill_a_block = fastq(["ACGT" * 31] * 255, "rr")
    path.write_bytes(bgzipped(tmp_path, reads_that_fill_a_block)[:-28])
    assert "no end-of-file block" in refused("-r", path, "-p", threads)
    path.write_bytes(DAMAGE["truncated or corrupt"](data))
    assert "truncated or corrupt" in refused("-r", path, "-p", threads)


def test_the_same_reads_as_both_mates(refused, tmp_path):
    assert "given twice" in refused("-1", READS[0], "-2", READS[0])
    assert "the same as their mates" in refused(*write_reads(tmp_path, MATES[0], MATES[0]))


@pytest.mark.parametrize(
    "titles",
    [
        ("r{}/1", "r{}/2"),
        ("SRR1.{} length=75", None),
        ("SRR1.{}.1", "SRR1.{}.2"),
        ("A01:7:HX-2:1:1101:{}:9", None),
    ],
)
def test_mates_given_as_single_reads(refused, tmp_path, titles):
    files = saved(tmp_path, *texts(*titles))[1::2]
    assert "with -1 and -2" in refused("-r", *files)


def test_mates_out_of_step_under_matching_names(refused, tmp_path):
    sequences = unrelated(20)
    first, second = mates_of(sheared(sequences, 10))
    options = write_reads(tmp_path, first[1:], second[:-1])
    fasta = write_fasta(tmp_path / "t.fa", sequences)
    assert "out of step" in refused(*options, transcripts=fasta)


@pytest.mark.parametrize("options", [[], ["-1", READS[0]], [TRANSCRIPTS, "-r", READS[0]]])
def test_wrong_command_lines(run, tmp_path, options):
    assert "-1 and -2" in run("quant", *options, "-t", TRANSCRIPTS, "-o", tmp_path, status=2).output


def test_mutated_files_are_read_or_refused_without_reading_out_of_bounds():
    script = Path(__file__).parent.parent / "mutated_reads.py"
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    outcomes = json.loads(tool(sys.executable, script, env=checked))
    assert min(outcomes["read"], outcomes["refused"]) > 300
