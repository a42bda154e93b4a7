"""Sets of transcripts, each with the aligner that suits it."""

from dataclasses import dataclass
from math import log2
from pathlib import Path

from benchmarks.genome import write_genome
from benchmarks.processes import quoted, run
from benchmarks.workspace import Workspace, cached

ALIGNMENTS = "alignments.bam"
GENOME_ALIGNMENTS = "Aligned.out.bam"  # in the order of the reads


@dataclass(frozen=True)
class Reference:
    workspace: Workspace
    name: str

    @property
    def folder(self) -> Path:
        return self.workspace.root / "references" / self.name

    @property
    def fasta(self) -> Path:
        return self.folder / "transcripts.fa"

    @property
    def genome(self) -> Path:
        return self.folder / "genome.fa"

    @property
    def annotation(self) -> Path:
        return self.folder / "annotation.gtf"

    @property
    def has_genome(self) -> bool:
        return self.genome.exists()

    def index(self, program: str, command: str) -> Path:
        folder = self.workspace.root / "indexes" / f"{self.name}-{program}"
        return cached(folder, lambda draft: run(command, draft))


def from_fasta(workspace: Workspace, name: str, fasta: Path) -> Reference:
    workspace.pin(name, fasta)
    reference = Reference(workspace, name)
    cached(reference.folder, lambda draft: run(f"gzip -cdf {quoted(fasta)} >transcripts.fa", draft))
    return reference


def from_annotation(
    workspace: Workspace, name: str, annotation: Path, shrink: bool = True
) -> Reference:
    workspace.pin(name, annotation)
    reference = Reference(workspace, name)
    cached(reference.folder, lambda draft: write_genome(annotation, draft, shrink))
    return reference


def from_genome(workspace: Workspace, name: str, genome: Path, gtf: Path) -> Reference:
    """A real genome, with the part of a GTF that lies on it. Contigs lose any leading "chr"."""
    workspace.pin(f"{name}-genome", genome)
    workspace.pin(f"{name}-gtf", gtf)
    command = (
        f"gzip -cdf {quoted(genome)} | sed 's/^>chr/>/' >genome.fa; samtools faidx genome.fa; "
        f"gzip -cdf {quoted(gtf)} | sed 's/^chr//' "
        "| awk 'NR == FNR {contigs[$1]; next} $1 in contigs' genome.fa.fai - >annotation.gtf; "
        "gffread -w transcripts.fa -g genome.fa annotation.gtf"
    )
    reference = Reference(workspace, name)
    cached(reference.folder, lambda draft: run(command, draft))
    return reference


def rsem_index(reference: Reference) -> Path:
    return (
        reference.index("rsem", f"rsem-prepare-reference {quoted(reference.fasta)} rsem") / "rsem"
    )


def align(reference: Reference, reads: list[Path], folder: Path, long_reads: bool = False) -> None:
    """Write ALIGNMENTS in the folder: to transcripts, in the aligner's own order."""
    files = [quoted(path) for path in reads]
    if long_reads:
        command = minimap2(reference, files)
    elif reference.has_genome:
        command = star(reference, files)
    else:
        command = bowtie2(reference, files)
    run(command, folder)


def bowtie2(reference: Reference, files: list[str], local: bool = False) -> str:
    """By default, whole pairs only. `local` allows clips, dovetails and mates that align alone."""
    mode = "--local --dovetail" if local else "--no-mixed"
    threads = reference.workspace.threads
    index = reference.index("bowtie2", f"bowtie2-build {quoted(reference.fasta)} index") / "index"
    inputs = f"-1 {files[0]} -2 {files[1]}" if len(files) > 1 else f"-U {files[0]}"
    return (
        f"bowtie2 -p {threads} -k 100 -X 1000 {mode} --no-discordant -x {quoted(index)} "
        f"{inputs} | samtools view -b -o {ALIGNMENTS}"
    )


def star_index(reference: Reference) -> Path:
    seed_length = int(log2(reference.genome.stat().st_size) / 2 - 1)  # the rule in STAR's manual
    # A sparse suffix array builds much faster.
    return reference.index(
        "star",
        f"STAR --runMode genomeGenerate --runThreadN {reference.workspace.threads} --genomeDir . "
        f"--genomeFastaFiles {quoted(reference.genome)} "
        f"--sjdbGTFfile {quoted(reference.annotation)} --sjdbOverhang 75 "
        f"--genomeSAindexNbases {seed_length} --genomeSAsparseD 3",
    )


def star(reference: Reference, files: list[str]) -> str:
    """Writes GENOME_ALIGNMENTS too, with the strand of each junction, which rigel needs."""
    return (
        f"STAR --runThreadN {reference.workspace.threads} --readFilesIn {' '.join(files)} "
        f"--genomeDir {quoted(star_index(reference))} "
        "--outSAMtype BAM Unsorted --outBAMcompression 1 --outSAMstrandField intronMotif "
        "--quantMode TranscriptomeSAM; "
        f"mv Aligned.toTranscriptome.out.bam {ALIGNMENTS}"
    )


def minimap2(reference: Reference, files: list[str]) -> str:
    return (
        f"minimap2 -t {reference.workspace.threads} -ax map-ont -N 100 {quoted(reference.fasta)} "
        f"{files[0]} | samtools view -b -o {ALIGNMENTS}"
    )
