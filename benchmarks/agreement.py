"""Real samples have no truth, so tools are compared with each other, and donors with donors."""

import csv
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pysam

from benchmarks.accuracy import ERROR_COLUMNS, error_cells
from benchmarks.inputs import Sample
from benchmarks.metrics import differing_share, errors
from benchmarks.processes import quoted, run
from benchmarks.references import ALIGNMENTS, Reference, bowtie2, from_fasta
from benchmarks.tables import Floats, markdown
from benchmarks.tools import OURS, Tool, drop_gapped, quantify
from benchmarks.workspace import Workspace, cached

GENES_LISTED = 3
# Ensembl's headers say gene:ID; GENCODE's have the gene between the first two bars.
GENE_IN_HEADER = re.compile(r"(?:\sgene:|\|)([^\s|]+)")

Counts = dict[str, dict[str, Floats]]  # by sample, then by tool; in the FASTA's order


def airway_tables(
    workspace: Workspace, folder: Path, tools: list[Tool], rerun_peers: bool, ungapped: bool
) -> str:
    """The folder holds samples.tsv, transcripts.fa.gz and NAME_R1.fastq.gz, NAME_R2.fastq.gz."""
    reference = from_fasta(workspace, "airway", folder / "transcripts.fa.gz")
    counts: Counts = {}
    donors = defaultdict(list)
    with (folder / "samples.tsv").open() as sheet:
        for row in csv.DictReader(sheet, delimiter="\t"):
            name = row["names"]
            reads = [folder / f"{name}_R{mate}.fastq.gz" for mate in (1, 2)]
            sample = real_sample(name, reference, reads)
            if ungapped:
                sample = without_indels(sample)
            counts[sample.name] = count(sample, tools, rerun_peers)
            donors[row["treatment"]].append(sample.name)
    return f"{gene_table(reference, counts)}\n{donor_table(counts, donors)}"


def real_sample(
    name: str, reference: Reference, reads: Sequence[Path], local: bool = False
) -> Sample:
    name += "-local" if local else ""
    folder = reference.workspace.root / "samples" / name
    cached(folder, lambda draft: run(bowtie2(reference, list(map(quoted, reads)), local), draft))
    return Sample(name, reference, folder / ALIGNMENTS, reads=tuple(reads))


def mapping_table(
    reference: Reference, files: Sequence[Path], tools: list[Tool], local: bool
) -> str:
    """The files are pairs of mates. One of the tools must be ours through the aligner."""
    gene_of = np.unique(list(read_genes(reference.fasta).values()), return_inverse=True)[1]
    rows = []
    for reads in zip(files[::2], files[1::2], strict=True):
        name = re.sub(r"_R?1$", "", reads[0].name.partition(".")[0])
        reference.workspace.pin(f"{name}-reads", reads[0])
        with pysam.FastxFile(str(reads[0])) as records:
            fragments = sum(1 for _ in records)
        counts = count(real_sample(name, reference, reads, local), tools, rerun_peers=False)
        by_gene = {tool: np.bincount(gene_of, counts[tool]).astype(np.float64) for tool in counts}
        for tool, genes in by_gene.items():
            scaled = genes * by_gene[OURS].sum() / genes.sum()
            differences = (differing_share(each, by_gene[OURS]) for each in (genes, scaled))
            shares = genes.sum() / fragments, *differences
            rows.append([name, tool, *(f"{share:.2%}" for share in shares)])
    columns = ["Counted", "Differ by gene from ours through bowtie2", "At equal totals"]
    return markdown(["Sample", "Tool", *columns], rows)


def without_indels(sample: Sample) -> Sample:
    name = f"{sample.name}-ungapped"
    folder = sample.reference.workspace.root / "samples" / name
    cached(folder, lambda draft: drop_gapped(sample, draft / ALIGNMENTS))
    return replace(sample, name=name, alignments=folder / ALIGNMENTS)


def alignment_table(
    workspace: Workspace, alignments: Path, fasta: Path, tools: list[Tool], rerun_peers: bool
) -> str:
    name = alignments.name.partition(".")[0]
    workspace.pin(f"{name}-alignments", alignments)
    reference = from_fasta(workspace, name, fasta)
    to_bam = partial(run, f"samtools view -b -o {ALIGNMENTS} {quoted(alignments)}")
    bam = cached(workspace.root / "samples" / name, to_bam) / ALIGNMENTS
    with pysam.AlignmentFile(str(bam)) as records:
        layout = "paired" if next(records).is_paired else "single"
    sample = Sample(name, reference, bam, layout)
    return gene_table(reference, {name: count(sample, tools, rerun_peers)})


def count(sample: Sample, tools: list[Tool], rerun_peers: bool) -> dict[str, Floats]:
    names = list(read_genes(sample.reference.fasta))
    return {
        tool.name: quantify(tool, sample, rerun_peers).estimates.in_order(names).counts
        for tool in tools
    }


def read_genes(fasta: Path) -> dict[str, str]:
    """Map transcripts to genes. One whose header names no gene stands for itself."""
    with fasta.open() as lines:
        headers = {line[1:].split()[0]: line for line in lines if line.startswith(">")}
    return {
        name: found[1] if (found := GENE_IN_HEADER.search(header)) else name
        for name, header in headers.items()
    }


def gene_table(reference: Reference, counts: Counts) -> str:
    """Compare every two tools: the peers' agreement with each other sets the scale for ours."""
    genes, gene_of = np.unique(list(read_genes(reference.fasta).values()), return_inverse=True)
    rows = []
    for sample, by_tool in counts.items():
        for first, second in combinations(by_tool, 2):
            a, b = (
                np.bincount(gene_of, by_tool[tool]).astype(np.float64) for tool in (first, second)
            )
            largest = np.argsort(-np.abs(a - b))[:GENES_LISTED]
            listed = ", ".join(f"{genes[g]} ({a[g]:.0f}, {b[g]:.0f})" for g in largest)
            totals = f"{a.sum():.0f}, {b.sum():.0f}"
            rows.append(
                [sample, f"{first}, {second}", totals, f"{differing_share(a, b):.2%}", listed]
            )
    return markdown(["Sample", "Tools", "Fragments", "Differ by gene", "Differing most"], rows)


def donor_table(counts: Counts, donors: dict[str, list[str]]) -> str:
    """Transcript counts of one donor against another's, treated alike, scaled to the same depth."""
    rows = []
    for treatment, samples in donors.items():
        for first, second in combinations(samples, 2):
            for tool, a in counts[first].items():
                b = counts[second][tool]
                cells = error_cells(errors(a * b.sum() / a.sum(), b))
                rows.append([f"{treatment}: {first}, {second}", tool, *cells])
    return markdown(["Donors", "Tool", *ERROR_COLUMNS], rows)
