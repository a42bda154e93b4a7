"""What many tests need: the sample's paths, a reader of results, and builders of small inputs."""

import csv
import json
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pysam
import pytest

TEST_DATA = Path(__file__).parent.parent / "test_data"
TRANSCRIPTS, SAMPLE = TEST_DATA / "transcripts.fa", TEST_DATA / "sample.bam"
READS = TEST_DATA / "reads_1.fq.gz", TEST_DATA / "reads_2.fq.gz"
TRUTH = TEST_DATA / "truth.tsv"

COMMAND = (sys.executable, "-m", "bitseq_vb")
"""For the few tests that need a process of its own: pipes, signals and terminals."""

PAIRED, PROPER, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE = 1, 2, 4, 8, 16, 32
FIRST, SECOND, SECONDARY, QC_FAILED, DUPLICATE, SUPPLEMENTARY = 64, 128, 256, 512, 1024, 2048


def needs(*programs):
    """A mark that skips the test unless these programs are installed."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def tool(*arguments, **options):
    """Run another program, which must succeed, and return what it printed."""
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def read_table(path):
    """A tab-separated file with a header line, as a list of dicts of text."""
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def true_counts():
    return {row["transcript"]: int(row["fragments"]) for row in read_table(TRUTH)}


@dataclass
class Output:
    """An output folder. Columns of quant.sf are dicts by transcript, in the file's order."""

    folder: Path
    stderr: str = ""

    @cached_property
    def quant_sf(self):
        return (self.folder / "quant.sf").read_bytes()

    @cached_property
    def meta(self):
        return json.loads((self.folder / "aux_info/meta_info.json").read_text())

    def column(self, name):
        return {row["Name"]: float(row[name]) for row in read_table(self.folder / "quant.sf")}

    @cached_property
    def counts(self):
        return self.column("NumReads")

    @cached_property
    def tpm(self):
        return self.column("TPM")

    @cached_property
    def effective_lengths(self):
        return self.column("EffectiveLength")

    @property
    def ledger(self):
        return self.meta["ledger"]


def random_bases(length, seed):
    return "".join(random.Random(seed).choices("ACGT", k=length))


def reverse_complement(bases):
    return bases.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def write_fasta(path, sequences):
    """`sequences` maps each title to its bases."""
    path.write_text("".join(f">{title}\n{bases}\n" for title, bases in sequences.items()))
    return path


def read_sequences(path=TRANSCRIPTS):
    with pysam.FastxFile(str(path)) as file:
        return {entry.name: entry.sequence for entry in file}


@dataclass(frozen=True)
class Record:
    """A line of SAM, with positions counted from 0."""

    name: str
    flag: int = UNMAPPED
    transcript: str = "*"
    start: int = -1
    cigar: str = "*"
    bases: str = "*"
    qualities: str = "*"
    tags: tuple[str, ...] = ()
    mate_transcript: str = "*"
    mate_start: int = -1
    span: int = 0

    def but(self, **changes):
        return replace(self, **changes)

    def flagged(self, bits):
        return self.but(flag=self.flag | bits)

    def __str__(self):
        where = self.transcript, self.start + 1, 255, self.cigar
        mate = self.mate_transcript, self.mate_start + 1, self.span
        fields = self.name, self.flag, *where, *mate, self.bases, self.qualities, *self.tags
        return "\t".join(map(str, fields))


def single(name, sequences, transcript, start, length=50, flag=0):
    """A read that matches `sequences[transcript]` perfectly, at quality 40."""
    bases = sequences[transcript][start : start + length]
    assert len(bases) == length
    return Record(name, flag, transcript, start, f"{length}M", bases, "I" * length)


def pair(name, sequences, transcript, start, span=200, length=50, flag=0):
    """Two perfect mates that face each other, with read 1 on the transcript's strand (ISF)."""
    end, flag = start + span - length, flag | PAIRED | PROPER
    first = single(name, sequences, transcript, start, length, flag | FIRST | MATE_REVERSE)
    second = single(name, sequences, transcript, end, length, flag | SECOND | REVERSE)
    return [
        first.but(mate_transcript="=", mate_start=end, span=span),
        second.but(mate_transcript="=", mate_start=start, span=-span),
    ]


def write_sam(path, sequences, records, first_line="@HD\tVN:1.6"):
    header = [f"@SQ\tSN:{name}\tLN:{len(bases)}" for name, bases in sequences.items()]
    path.write_text("".join(f"{line}\n" for line in (first_line, *header, *records) if line))
    return path


def write_bam(path, sequences, records, first_line="@HD\tVN:1.6"):
    """Quicker to quantify than SAM, which is converted in another process."""
    text = write_sam(path, sequences, [], first_line).read_text()
    with pysam.AlignmentFile(str(path), "wb", header=pysam.AlignmentHeader.from_text(text)) as bam:
        for record in records:
            bam.write(pysam.AlignedSegment.fromstring(str(record), bam.header))
    return path


def read_records(path=SAMPLE):
    """The records of a SAM or BAM file, to be changed and written again."""

    def parse(line):
        name, flag, target, start, _, cigar, mate, mate_start, span, *rest = line.split("\t")
        own = name, int(flag), target, int(start) - 1, cigar, rest[0], rest[1], tuple(rest[2:])
        return Record(*own, mate, int(mate_start) - 1, int(span))

    with pysam.AlignmentFile(str(path)) as file:
        return [parse(record.to_string()) for record in file]
