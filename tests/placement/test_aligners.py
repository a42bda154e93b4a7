"""What real aligners write for the sample's reads, with the settings in docs/inputs.md."""

import gzip
import random
import shutil
from collections import Counter
from itertools import pairwise

import pytest
from support import (
    READS,
    SAMPLE,
    TRANSCRIPTS,
    TRUTH,
    needs,
    random_bases,
    read_records,
    read_sequences,
    read_table,
    reverse_complement,
    tool,
    true_counts,
    write_fasta,
)

ONE_HIT = "only one hit per read"
# The commands that make the index, and those that align.
INDEXES = {
    "bowtie2": "bowtie2-build -q t.fa bowtie2",
    "bowtie": "bowtie-build -q t.fa bowtie",
    "hisat2": "hisat2-build -q t.fa hisat2",
    "bwa": "bwa index t.fa",
    "minimap2": "true",
}
PAIRED = [
    "bowtie2 -k 100 -X 1000 -x bowtie2 -1 1.fq -2 2.fq",
    "bowtie2 -k 100 -X 1000 --local --omit-sec-seq --xeq -x bowtie2 -1 1.fq -2 2.fq",
    "bowtie -a -X 1000 -S -x bowtie -1 1.fq -2 2.fq",
    "hisat2 -k 100 -X 1000 --no-spliced-alignment -x hisat2 -1 1.fq -2 2.fq",
    "bwa mem -h 200 t.fa 1.fq 2.fq",
    "minimap2 -a -x sr --secondary=yes -N 100 t.fa 1.fq 2.fq",
]
SINGLE = ["bowtie -a -S -x bowtie 1.fq", "bwa mem -a t.fa 1.fq", "bwa mem -h 200 t.fa 1.fq"]


def commands(lines):
    return [pytest.param(line, marks=needs(line.split()[0])) for line in lines]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligners")
    shutil.copy(TRANSCRIPTS, folder / "t.fa")
    for number, path in enumerate(READS, start=1):
        (folder / f"{number}.fq").write_bytes(gzip.decompress(path.read_bytes()))
    return folder


@pytest.fixture(scope="module")
def align(folder):
    waiting = INDEXES.copy()

    def align(command):
        if index := waiting.pop(command.split()[0], None):
            tool(*index.split(), cwd=folder)
        (folder / "out.sam").write_text(tool(*command.split(), cwd=folder))
        return folder / "out.sam"

    return align


def misplaced(counts, expected):
    return sum(abs(counts[name] - count) for name, count in expected.items()) / 2


def by_gene(counts):
    totals = Counter()
    for row in read_table(TRUTH):
        totals[row["gene"]] += counts[row["transcript"]]
    return totals


def assert_genes_are_right(output):
    """Genes share no sequence, so a gene may lack the reads that did not align, but gain none."""
    ledger, found, truth = output.ledger, by_gene(output.counts), by_gene(true_counts())
    assert all(found[gene] < count + 0.01 for gene, count in truth.items())
    aligned = ledger["total"] - ledger["unaligned"]
    assert aligned > 0.97 * 3_900
    assert ledger["assigned"] > 0.998 * aligned
    assert output.meta["warnings"] == []


@pytest.fixture(scope="module")
def assert_like_the_sample(quant):
    """With a flat prior there is one optimum, so like alignments must give like counts."""
    expected = quant(SAMPLE, "--prior", 1).counts

    def assert_like_the_sample(alignments, **options):
        output = quant(alignments, "--prior", 1, **options)
        assert_genes_are_right(output)
        assert output.meta["library_types"] == ["ISR"]
        assert misplaced(output.counts, expected) < 0.02 * 3_900
        return output

    return assert_like_the_sample


@pytest.mark.parametrize("command", commands(PAIRED))
def test_pairs(align, assert_like_the_sample, command):
    assert assert_like_the_sample(align(command)).ledger["total"] == 4_000


@pytest.mark.parametrize("command", commands(SINGLE))
def test_single_reads(align, quant, command):
    output = quant(align(command), "--fragment-sd", 30, "--prior", 1)
    assert_genes_are_right(output)
    assert (output.ledger["total"], output.meta["library_types"]) == (4_000, ["SR"])
    assert misplaced(output.counts, true_counts()) < 0.15 * 3_900


@pytest.mark.parametrize(
    "command", commands(["bowtie2 -x bowtie2 -1 1.fq -2 2.fq", "minimap2 -a -x sr t.fa 1.fq"])
)
def test_default_settings_that_report_one_hit_are_completed(align, quant, command):
    output = quant(align(command), "--quiet")
    assert output.stderr.count(ONE_HIT) == 1
    left = quant(align(command), "--complete", "no")
    assert misplaced(output.counts, true_counts()) < misplaced(left.counts, true_counts()) / 2


@needs("bwa")
def test_hits_that_bwa_leaves_out_of_its_xa_tags_are_completed(align, quant):
    output = quant(align("bwa mem -h 2 t.fa 1.fq 2.fq"), "--prior", 1)
    assert "found several equal hits but reported one" in output.stderr
    assert misplaced(output.counts, quant(SAMPLE, "--prior", 1).counts) < 0.02 * 3_900


@needs("bowtie2")
def test_both_mates_aligned_as_single_reads_under_one_name_are_refused(align, refused):
    assert "shared by different reads" in refused(align("bowtie2 -x bowtie2 -U 1.fq,2.fq"))


@needs("minimap2")
def test_noisy_long_reads(align, quant, folder):
    rng, reads, truth = random.Random(1), {}, {}
    sequences = read_sequences()
    for number, (name, bases) in enumerate(sequences.items()):
        truth[name] = number % 7
        for copy in range(truth[name]):
            errors = (rng.choices([b, "", b + "A", "C"], [94, 2, 2, 2])[0] for b in bases)
            read = random_bases(30, copy) + "".join(errors) + "A" * 20
            reads[f"{name}-{copy}"] = reverse_complement(read) if copy % 2 else read
    write_fasta(folder / "long.fa", reads)
    output = quant(align("minimap2 -a -x map-ont -N 100 t.fa long.fa"))
    assert output.meta["library"]["long_reads"]
    for name, bases in sequences.items():
        # A read of a nested isoform might be a short read of the longer one, so a little is shared.
        nests = sum(bases in other or other in bases for other in sequences.values()) > 1
        assert output.counts[name] == pytest.approx(truth[name], abs=0.05 if nests else 0.01)


def write_genome(folder):
    """A genome and a GTF of the sample's transcripts, with every other gene on the minus strand."""
    genome, lines, sequences = {}, [], read_sequences()
    genes = {}
    for row in read_table(TRUTH):
        genes.setdefault(row["gene"], []).append(row["transcript"])
    for number, (gene, names) in enumerate(genes.items()):
        # A gene's first isoform has all its exons, and each other lacks one stretch.
        whole, gaps = sequences[names[0]], {}
        for name in names:
            bases = sequences[name]
            start = next((at for at, b in enumerate(bases) if b != whole[at]), len(bases))
            gaps[name] = start, start + len(whole) - len(bases)
        cuts = sorted({0, len(whole), *(at for gap in gaps.values() for at in gap)})
        contig, exons = "", []
        for start, stop in pairwise(cuts):
            contig += "GT" + random_bases(96, f"{gene}{start}") + "AG"
            exons.append((start, len(contig), len(contig) + stop - start))
            contig += whole[start:stop]
        contig += "GT" + random_bases(98, gene)
        minus = number % 2
        genome[f"chr{number}"] = reverse_complement(contig) if minus else contig
        for name, (gap_start, gap_stop) in gaps.items():
            for at, start, stop in exons:
                if not gap_start <= at < gap_stop:
                    span = (len(contig) - stop, len(contig) - start) if minus else (start, stop)
                    where = f"chr{number}\t.\texon\t{span[0] + 1}\t{span[1]}\t.\t{'+-'[minus]}\t."
                    lines.append(f'{where}\tgene_id "{gene}"; transcript_id "{name}";\n')
    write_fasta(folder / "genome.fa", genome)
    (folder / "genes.gtf").write_text("".join(lines))


@needs("STAR", "gffread", "samtools")
def test_star(folder, assert_like_the_sample, quant, refused):
    write_genome(folder)
    for command in (
        "gffread -w gffread.fa -g genome.fa genes.gtf",
        "STAR --runMode genomeGenerate --genomeDir star --genomeFastaFiles genome.fa"
        " --sjdbGTFfile genes.gtf --sjdbOverhang 74 --genomeSAindexNbases 5 --genomeChrBinNbits 12",
        "STAR --genomeDir star --readFilesIn 1.fq 2.fq --quantMode TranscriptomeSAM",
        "samtools sort -n -o by_name.bam Aligned.toTranscriptome.out.bam",
    ):
        tool(*command.split(), cwd=folder)
    bam, fasta = folder / "Aligned.toTranscriptome.out.bam", folder / "gffread.fa"
    assert read_sequences(fasta) == read_sequences()
    output = assert_like_the_sample(bam, transcripts=fasta)
    assert output.ledger["total"] == len({record.name for record in read_records(bam)})
    by_name = quant(folder / "by_name.bam", "--prior", 1, transcripts=fasta)
    assert by_name.quant_sf == output.quant_sf

    for wrong in (fasta, folder / "genome.fa"):
        assert "to a genome" in refused(folder / "Aligned.out.sam", transcripts=wrong)
