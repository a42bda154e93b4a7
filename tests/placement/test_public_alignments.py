"""Alignments that other people made, as they are, against samtools' counts of them."""

import pytest
from support import needs, tool


def names(path, *selection):
    return {line.split("\t")[0] for line in tool("samtools", "view", *selection, path).splitlines()}


@needs("samtools")
@pytest.mark.parametrize("sample", ["ref1", "ref2", "etoh60_1"])
def test_yeast_sorted_by_position_clipped_and_without_qualities(quant, public_data, sample):
    bam = public_data / f"yeast/bams/{sample}.bam"
    output = quant(bam, "--no-bias", transcripts=public_data / "yeast/transcripts.fa.gz")
    ledger, every, aligned = output.ledger, names(bam), names(bam, "-F", 4)
    assert ledger["total"] == len(every)
    assert ledger["unaligned"] == len(every - aligned)
    kept_or_not = sum(ledger[key] for key in ("assigned", "noise", "wrong_strand", "discordant"))
    assert kept_or_not == pytest.approx(len(aligned))
    assert ledger["noise"] + ledger["discordant"] < 0.01 * len(aligned)
    # In ISR, read 1 is reversed (flags 64 and 16) and read 2 is not (128 without 16).
    right_strand = names(bam, "-F", 4, "-f", 64 + 16) | names(bam, "-F", 4 + 16, "-f", 128)
    wrong_strand = len(aligned - right_strand)
    assert ledger["wrong_strand"] == pytest.approx(wrong_strand, abs=ledger["discordant"])
    assert sum(output.counts.values()) == pytest.approx(ledger["assigned"], abs=1)
    assert output.meta["library_types"] == ["ISR"]


@needs("samtools")
def test_bitseqs_example_whose_extra_hits_are_not_flagged(quant, public_data):
    sam = public_data / "bitseq-example/data-c0b0.sam.gz"
    ledger = quant(sam, transcripts=public_data / "bitseq-example/ensSelect1.fasta").ledger
    assert ledger["total"] == len(names(sam))
    assert ledger["assigned"] + ledger["noise"] == pytest.approx(len(names(sam, "-F", 4)))
