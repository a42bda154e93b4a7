"""Real reads through real aligners to a genome, beside STAR's own projection and featureCounts."""

from collections import defaultdict

import numpy as np
import pysam
import pytest
from support import needs, read_table, tool

import bitseq_vb
from bitseq_vb.placement.genome.reader import GenomeReader
from bitseq_vb.placement.placements import Spool
from bitseq_vb.progress import SILENT
from bitseq_vb.runtime.workers import SERIAL
from bitseq_vb.targets.genome.reference import read_genome

PAIRS = 10_000


@pytest.fixture(scope="module")
def files(public_data):
    return {
        "annotation": public_data / "sirv/correct.gtf",
        "genome": public_data / "sirv/genome.fa",
    }


@pytest.fixture(scope="module")
def reads(public_data, tmp_path_factory):
    """Some of a library's pairs, as two FASTQ files."""
    folder = tmp_path_factory.mktemp("reads")
    collated, mates = str(folder / "all.bam"), [folder / "1.fq", folder / "2.fq"]
    pysam.collate("-o", collated, str(public_data / "sirv/mix1_1.bam"))
    pysam.fastq("-1", str(mates[0]), "-2", str(mates[1]), "-s", "/dev/null", collated)
    for path in mates:
        path.write_text("".join(path.read_text().splitlines(keepends=True)[: 4 * PAIRS]))
    return mates


@pytest.fixture(scope="module")
def star(files, reads, tmp_path_factory):
    folder = tmp_path_factory.mktemp("star")
    index = ["--genomeFastaFiles", files["genome"], "--sjdbGTFfile", files["annotation"]]
    index += ["--runMode", "genomeGenerate", "--genomeSAindexNbases", 7]
    tool("STAR", *index, "--genomeDir", "index", cwd=folder)
    outputs = "--outSAMtype", "BAM", "Unsorted", "--quantMode", "TranscriptomeSAM"
    tool("STAR", "--genomeDir", "index", "--readFilesIn", *reads, *outputs, cwd=folder)
    return folder


@needs("STAR")
def test_projection_finds_the_placements_that_star_does(files, star):
    genome, ours = read_genome(*files.values(), SERIAL), set()
    with Spool(None) as spool:
        GenomeReader(genome, spool, SERIAL, None, SILENT).read([str(star / "Aligned.out.bam")])
        for placed in spool.map(lambda placed: placed, SERIAL):
            ours.update(placed.placements[["transcript", "start", "length"]].tolist())

    # STAR extends a clip whatever its bases, so only pairs that it did not clip must agree.
    with pysam.AlignmentFile(str(star / "Aligned.out.bam")) as bam:
        clipped = {record.query_name for record in bam if "S" in record.cigarstring}
    number_of = {name: number for number, name in enumerate(genome.transcriptome.names)}
    with pysam.AlignmentFile(str(star / "Aligned.toTranscriptome.out.bam")) as bam:
        theirs = [
            (number_of[record.reference_name], record.reference_start, record.template_length)
            for record in bam
            if not record.is_reverse and record.query_name not in clipped
        ]
    assert len(theirs) > PAIRS
    assert np.mean([placement in ours for placement in theirs]) > 0.99


@needs("STAR", "featureCounts")
def test_gene_counts_agree_with_featurecounts(files, star):
    bam, options = star / "Aligned.out.bam", ["-p", "--countReadPairs", "-s", 2]
    tool("featureCounts", *options, "-a", files["annotation"], "-o", "counts.tsv", bam, cwd=star)
    (star / "counts.tsv").write_text((star / "counts.tsv").read_text().partition("\n")[2])
    theirs = {row["Geneid"]: float(row[str(bam)]) for row in read_table(star / "counts.tsv")}
    result, ours = bitseq_vb.quant(bam, **files), defaultdict(float)
    for gene, count in zip(result.genes, result.counts, strict=True):
        ours[gene] += count
    assert sum(theirs.values()) > 0.95 * PAIRS
    assert ours == pytest.approx(theirs, rel=0.02, abs=2)


@pytest.mark.parametrize(
    "aligner", [pytest.param(name, marks=needs("STAR", name)) for name in ("hisat2", "minimap2")]
)
def test_other_aligners_agree_with_star(files, reads, star, tmp_path, aligner):
    if aligner == "hisat2":
        tool("hisat2-build", "-q", files["genome"], "index", cwd=tmp_path)
        arguments = "-x", "index", "-1", reads[0], "-2", reads[1]
    else:  # This preset cannot splice, so it clips every read at a junction.
        arguments = "-ax", "sr", "-t", 1, files["genome"], *reads
    (tmp_path / "in.sam").write_text(tool(aligner, *arguments, cwd=tmp_path))
    expected = bitseq_vb.quant(star / "Aligned.out.bam", **files).counts
    counts = bitseq_vb.quant(tmp_path / "in.sam", **files).counts
    assert np.abs(counts - expected).sum() / (2 * PAIRS) < 0.03
