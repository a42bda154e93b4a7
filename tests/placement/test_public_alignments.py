"""Alignments that other people made, as they are, against samtools' counts of them."""

import pytest
from support import needs, tool


def names(path, *selection):
    return {line.split("\t")[0] for line in tool("samtools", "view", *selection, path).splitlines()}


@needs("samtools")
@pytest.mark.parametrize("sample", ["ref1", "ref2", "etoh60_1"])
def test_yeast_sorted_by_position_clipped_and_without_qualities(
    quant, public_data, sample, tmp_path
):
    bam = public_data / f"yeast/bams/{sample}.bam"
    fasta = public_data / "yeast/transcripts.fa.gz"
    output = quant(bam, "--no-bias", transcripts=fasta)
    ledger, every, aligned = output.ledger, names(bam), names(bam, "-F", 4)
    assert ledger["total"] == len(every)
    assert ledger["unaligned"] == len(every - aligned)
    kept_or_not = sum(ledger[key] for key in ("assigned", "noise", "wrong_strand", "discordant"))
    assert kept_or_not == pytest.approx(len(aligned))
    # In ISR, read 1 is reversed (flags 64 and 16) and read 2 is not (128 without 16).
    right_strand = names(bam, "-F", 4, "-f", 64 + 16) | names(bam, "-F", 4 + 16, "-f", 128)
    rate = output.meta["library"]["strand_rate"]
    leaked = len(right_strand) * (1 - rate) / rate
    assert ledger["wrong_strand"] + leaked == pytest.approx(len(aligned - right_strand), rel=0.05)
    (tmp_path / "names").write_text("\n".join(right_strand))
    tool("samtools", "view", "-N", tmp_path / "names", "-o", tmp_path / "right.bam", bam)
    right = quant(tmp_path / "right.bam", "--no-bias", transcripts=fasta).ledger
    assert right["noise"] + right["discordant"] < 0.01 * len(aligned)
    assert sum(output.counts.values()) == pytest.approx(ledger["assigned"], abs=1)
    assert output.meta["library_types"] == ["ISR"]


@needs("samtools")
def test_bitseqs_example_whose_extra_hits_are_not_flagged(quant, public_data):
    sam = public_data / "bitseq-example/data-c0b0.sam.gz"
    ledger = quant(sam, transcripts=public_data / "bitseq-example/ensSelect1.fasta").ledger
    assert ledger["total"] == len(names(sam))
    assert ledger["assigned"] + ledger["noise"] == pytest.approx(len(names(sam, "-F", 4)))
