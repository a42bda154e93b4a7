"""salmon's library codes, detected and declared."""

import random

import pytest
from support import (
    FIRST,
    PAIRED,
    REVERSE,
    SAMPLE,
    SECOND,
    SECONDARY,
    random_bases,
    reverse_complement,
    single,
    write_bam,
    write_fasta,
)

SEQUENCES = {"t": random_bases(1_000, seed=1)}
# The flags of the reads, from left to right along the transcript.
LAYOUTS = {
    "ISF": (PAIRED | FIRST, PAIRED | SECOND | REVERSE),
    "ISR": (PAIRED | SECOND, PAIRED | FIRST | REVERSE),
    "OSF": (PAIRED | SECOND | REVERSE, PAIRED | FIRST),
    "OSR": (PAIRED | FIRST | REVERSE, PAIRED | SECOND),
    "MSF": (PAIRED | FIRST, PAIRED | SECOND),
    "MSR": (PAIRED | SECOND | REVERSE, PAIRED | FIRST | REVERSE),
    "SF": (0,),
    "SR": (REVERSE,),
}
LIBRARIES = {code: {code: 100} for code in LAYOUTS} | {
    f"{layout}U": {f"{layout}SF": 48, f"{layout}SR": 52} for layout in ("I", "O", "M", "")
}


def records_of(**counts):
    rng = random.Random(1)
    for code, count in counts.items():
        for number in range(count):
            starts = (start := rng.randrange(700)), start + rng.randint(120, 180)
            for flag, at in zip(LAYOUTS[code], starts, strict=False):
                yield single(f"{code}{number}", SEQUENCES, "t", at, flag=flag)


@pytest.fixture
def library(tmp_path):
    """Write a BAM with so many fragments of each stranded code."""
    return lambda **counts: write_bam(tmp_path / "in.bam", SEQUENCES, records_of(**counts))


@pytest.fixture
def fasta(tmp_path):
    return write_fasta(tmp_path / "t.fa", SEQUENCES)


@pytest.mark.parametrize("code", LIBRARIES)
def test_each_code_is_detected_and_declaring_it_changes_nothing(quant, library, fasta, code):
    bam = library(**LIBRARIES[code])
    detected = quant(bam, transcripts=fasta)
    declared = quant(bam, "-l", code.lower(), transcripts=fasta)
    assert detected.meta["library_types"] == declared.meta["library_types"] == [code]
    assert detected.counts == {"t": 100}
    assert detected.quant_sf == declared.quant_sf
    assert detected.meta["bound"] == declared.meta["bound"]


def test_detection_equals_declaring_on_the_sample(quant, sample_output):
    assert quant(SAMPLE, "-l", "ISR").quant_sf == sample_output.quant_sf


def test_a_stranded_library_counts_its_leak_and_leaves_out_other_layouts(quant, library, fasta):
    output = quant(library(ISR=190, ISF=7, OSR=2, MSF=1), transcripts=fasta)
    assert output.counts == {"t": 197}
    assert (output.ledger["wrong_strand"], output.ledger["discordant"]) == (0, 3)
    assert output.meta["library"]["strand_rate"] == pytest.approx(190 / 197, abs=0.002)


def test_a_handful_of_reads_does_not_make_a_library_stranded(quant, library, fasta):
    assert quant(library(SF=9, SR=1), transcripts=fasta).counts == {"t": 10}


def test_a_strand_declared_for_an_unstranded_library_warns(quant, library, fasta):
    output = quant(library(ISF=50, ISR=50), "-l", "ISR", "--quiet", transcripts=fasta)
    assert output.counts == {"t": 100}
    assert "50% of fragments are on the wrong strand" in output.stderr


@pytest.mark.parametrize("declared", ["ISF", "SF", "OU", "MSR"])
def test_a_declared_type_that_discards_most_reads_is_refused(refused, declared):
    message = refused(SAMPLE, "-l", declared)
    assert f"library type {declared} would discard 100%" in message
    assert "They look like ISR" in message


def test_strand_tells_a_transcript_from_its_antisense(quant, tmp_path):
    sequences = SEQUENCES | {"antisense": reverse_complement(SEQUENCES["t"])}
    reads = list(records_of(SF=60))
    mirrored = [
        single(read.name, sequences, "antisense", 950 - read.start, flag=SECONDARY | REVERSE)
        for read in reads
    ]
    bam = write_bam(tmp_path / "in.bam", sequences, reads + mirrored)
    fasta = write_fasta(tmp_path / "t.fa", sequences)
    assert quant(bam, "-l", "SF", transcripts=fasta).counts == {"t": 60, "antisense": 0}
    assert quant(bam, "-l", "SR", transcripts=fasta).counts == {"t": 0, "antisense": 60}
