"""A sample, and all that a command may ask of it: its files in other forms, indexes, programs.

Commands are templates, such as "{salmon2} quant -i {salmon2_index} {reads}". Whatever a template
names is built the first time that it is asked for, and is never part of a measured time.
"""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import quoted, run
from benchmarks.references import ALIGNMENTS, GENOME_ALIGNMENTS, Reference, align
from benchmarks.workspace import BenchmarkError, cached

# Each is taken from the variable BENCHMARK_<NAME> if that is set, and else from the PATH.
PEER_PROGRAMS = ("salmon", "salmon2", "kallisto", "rigel")

# Each form's file name, and the command that writes it.
FORMS = {
    "sorted_bam": ("sorted.bam", "samtools sort -@ {threads} -m 2G -o sorted.bam {bam}"),
    "sam": ("input.sam", "samtools view -h -o input.sam {bam}"),
    "cram": ("input.cram", "samtools view -@ {threads} -C -T {fasta} -o input.cram {bam}"),
    "sorted_genome_bam": (
        "sorted.bam",
        "samtools sort -@ {threads} -m 2G -o sorted.bam {genome_bam}",
    ),
    "genome_cram": (
        "sorted.cram",
        "samtools view -@ {threads} -C -T {genome} -o sorted.cram {sorted_genome_bam}",
    ),
    "hundred_results": (
        "results",
        "bitseq-vb quant {bam} -t {fasta} -o one; mkdir results; "
        "for n in $(seq 100); do cp -rl one results/sample_$n; done",
    ),
    # A result that `view` can draw, and beside it the name of its most expressed gene.
    "assigned": (
        "result",
        "bitseq-vb quant {sorted_genome_bam} --annotation {gtf} --genome {genome} -o result "
        "--assignments reads.bam; sed 1d result/quant.sf | sort -k5,5g | tail -1 | cut -f1 >top; "
        r"""grep -m1 -wFf top {gtf} | sed -E 's/.*gene_id "([^"]+).*/\1/' >gene""",
    ),
    # Level 4 is what Illumina's bcl2fastq writes.
    "gzipped_1": ("reads_1.fq.gz", "gzip -4 <{fastq_1} >reads_1.fq.gz"),
    "gzipped_2": ("reads_2.fq.gz", "gzip -4 <{fastq_2} >reads_2.fq.gz"),
}

SALMON_INDEX = " index -p {threads} --keepDuplicates -i index -t "
DECOYS = "grep '>' {genome} | cut -c2- | cut -d' ' -f1 >decoys; cat {fasta} {genome} >both.fa; "
INDEXES = {
    "salmon_index": "{salmon}" + SALMON_INDEX + "{fasta}",
    "salmon_decoy_index": DECOYS + "{salmon}" + SALMON_INDEX + "both.fa -d decoys; rm both.fa",
    "salmon2_index": "{salmon2}" + SALMON_INDEX + "{fasta}",
    "salmon2_decoy_index": DECOYS + "{salmon2}" + SALMON_INDEX + "both.fa -d decoys; rm both.fa",
    "kallisto_index": "{kallisto} index -i index {fasta}",
    "rigel_index": "samtools faidx {genome}; {rigel} index --fasta {genome} --gtf {gtf} -o index "
    "--no-mappability --no-tsv --collapse-duplicate-transcripts",
}


@dataclass(frozen=True)
class Sample:
    name: str
    reference: Reference
    alignments: Path  # to transcripts; see `aligned`
    layout: str = "paired"
    strand: str = "unstranded"
    # Mean and SD, where known. Single reads do not reveal them, so the tools are told.
    fragment_lengths: tuple[int, int] | None = None
    reads: tuple[Path, ...] = ()

    def aligned(self) -> Path:
        """Return `alignments`, running the aligner first if it has not run: FASTQ needs none."""

        def build(draft: Path) -> None:
            align(self.reference, list(self.reads), draft, long_reads=self.layout == "long")
            for name in GENOME_ALIGNMENTS, ALIGNMENTS:
                if (draft / name).exists():
                    (draft / name).rename(self.alignments.with_name(name))

        if not self.alignments.exists():
            cached(self.alignments.with_name("aligner"), build)
        return self.alignments

    def length_options(self, mean: str, sd: str) -> str:
        if self.layout != "single" or self.fragment_lengths is None:
            return ""
        return f"{mean} {self.fragment_lengths[0]} {sd} {self.fragment_lengths[1]}"


class Inputs:
    """The fields of a command's template, for one sample."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.used: set[Path] = set()

    def fill(self, template: str) -> str:
        return template.format_map(self)

    def __getitem__(self, field: str) -> str:
        if field in PEER_PROGRAMS:
            return shlex.quote(os.environ.get(f"BENCHMARK_{field.upper()}", field))
        if field in (options := self.options()):
            return self.fill(options[field])
        path = self.path(field)
        self.used.add(path)
        return quoted(path)

    def options(self) -> dict[str, str]:
        sample = self.sample
        paired = sample.layout == "paired"
        kallisto_strand = {"unstranded": "", "forward": "--fr-stranded", "reverse": "--rf-stranded"}
        kallisto_reads = "{gzipped_1} {gzipped_2}" if paired else "--single {gzipped_1}"
        salmon_lengths = sample.length_options("--fldMean", "--fldSD")
        return {
            "threads": str(sample.reference.workspace.threads),
            "reads": "-1 {gzipped_1} -2 {gzipped_2}" if paired else "-r {gzipped_1}",
            "plain_reads": "-1 {fastq_1} -2 {fastq_2}" if paired else "-r {fastq_1}",
            "piped_reads": "-1 <(cat {gzipped_1}) -2 <(cat {gzipped_2})"
            if paired
            else "-r <(cat {gzipped_1})",
            "our_lengths": sample.length_options("--fragment-mean", "--fragment-sd"),
            "salmon_layout": "--ont" if sample.layout == "long" else salmon_lengths,
            "kallisto_reads": f"{kallisto_strand[sample.strand]} "
            f"{sample.length_options('-l', '-s')} {kallisto_reads}",
        }

    def path(self, field: str) -> Path:
        sample, reference = self.sample, self.sample.reference
        if field in ("genome", "genome_bam", "gtf") and not reference.has_genome:
            raise BenchmarkError(f"the {reference.name} set has no genome")
        if field in INDEXES:
            name = field.removesuffix("_index")
            return reference.index(name, Inputs(sample).fill(INDEXES[field])) / "index"
        if field.startswith("gzipped") and (given := self.path(f"fastq{field[-2:]}")).match("*.gz"):
            return given
        if field in FORMS:
            name, command = FORMS[field]
            folder = reference.workspace.root / "forms" / sample.name / field
            return cached(folder, lambda draft: run(Inputs(sample).fill(command), draft)) / name
        if field == "bam":
            return sample.aligned()
        if field == "genome_bam":
            return sample.aligned().with_name(GENOME_ALIGNMENTS)
        files = {
            "fasta": reference.fasta,
            "genome": reference.genome,
            "gtf": reference.annotation,
            **{f"fastq_{mate}": path for mate, path in enumerate(sample.reads, 1)},
        }
        if field not in files:
            raise BenchmarkError(f"{sample.name} has no {field}")
        return files[field]
