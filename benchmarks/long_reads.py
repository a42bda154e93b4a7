"""Long reads beside oarfish and NanoCount: real spike-ins, simulated platforms, and speed."""

import csv
import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pysam

from benchmarks.metrics import calibration, differing_share
from benchmarks.processes import Cost, quoted, run
from benchmarks.references import Reference
from benchmarks.sequences import read_fasta
from benchmarks.simulator.misannotation import choose_annotated, read_isoforms, true_forms
from benchmarks.simulator.platforms import PLATFORMS
from benchmarks.spike_ins import distance
from benchmarks.tables import Floats, markdown, read_columns, read_profile
from benchmarks.workspace import Workspace, cached

ANNOTATIONS = ("correct", "extra", "missing")
SPEED_READS = 1_000_000
OARFISH, NANOCOUNT = '"${BENCHMARK_OARFISH:-oarfish}"', '"${BENCHMARK_NANOCOUNT:-NanoCount}"'


@dataclass(frozen=True)
class LongSample:
    name: str
    workspace: Workspace
    reads: Path
    annotated: Path
    """A folder with transcripts.fa and annotation.gtf."""
    genome: Path
    accurate: bool = False

    @property
    def fasta(self) -> Path:
        return self.annotated / "transcripts.fa"

    def transcriptome_bam(self) -> Path:
        preset = "map-hifi" if self.accurate else "map-ont"
        return self._aligned("transcriptome", f"-x {preset} -N 100 {quoted(self.fasta)}")

    def genome_bam(self) -> Path:
        preset = "splice:hq" if self.accurate else "splice"
        return self._aligned("genome", f"-x {preset} {quoted(self.genome)}")

    def _aligned(self, to: str, options: str) -> Path:
        command = (
            f"minimap2 -a -t {self.workspace.threads} {options} {quoted(self.reads)} "
            "| samtools view -b -o alignments.bam"
        )
        folder = self.workspace.root / "samples" / f"{self.name}-{to}"
        return cached(folder, partial(run, command)) / "alignments.bam"


def _ours(sample: LongSample, reads: str, on_genome: bool = False) -> str:
    reference = f"-t {quoted(sample.fasta)}"
    if on_genome:
        annotation = sample.annotated / "annotation.gtf"
        reference = f"--annotation {quoted(annotation)} --genome {quoted(sample.genome)}"
    return f"bitseq-vb quant {reads} {reference} -o out -p {sample.workspace.threads}"


def _oarfish(sample: LongSample, bam: Path, options: str) -> str:
    return f"{OARFISH} -a {quoted(bam)} -o out -j {sample.workspace.threads} {options}"


def _nanocount(sample: LongSample, options: str) -> str:
    return (
        f"samtools sort -o sorted.bam {quoted(sample.transcriptome_bam())}; "
        f"samtools index sorted.bam; {NANOCOUNT} -i sorted.bam -o out.tsv {options}; rm sorted.bam*"
    )


Command = Callable[[LongSample], str]
OUR_ROUTES: dict[str, Command] = {
    "transcriptome": lambda sample: _ours(sample, quoted(sample.transcriptome_bam())),
    "genome": lambda sample: _ours(sample, quoted(sample.genome_bam()), on_genome=True),
    "fastq": lambda sample: _ours(sample, f"-r {quoted(sample.reads)}"),
}
OARFISH_SETTINGS = (
    "--filter-group no-filters",
    "--filter-group no-filters --model-truncation",
    "--filter-group no-filters --model-coverage",
    "--filter-group nanocount-filters --model-truncation",
    "--model-truncation",
)
NANOCOUNT_SETTINGS = ("-n", "-n -d -1")
# Each program's table, and its columns of names and counts.
TABLES = {
    "bitseq-vb": ("out/quant.sf", "Name", "NumReads"),
    "oarfish": ("out.quant", "tname", "num_reads"),
    "NanoCount": ("out.tsv", "transcript_name", "est_count"),
}


def _result(sample: LongSample, program: str, label: str, command: str) -> Path:
    """A peer's result is taken from the work folder if it is there; ours never is."""
    folder = (
        sample.workspace.root / "results" / sample.name / f"{program} {label}".replace(" ", "_")
    )
    return cached(folder, partial(run, command), rebuild=program == "bitseq-vb")


def _counts(folder: Path, program: str, names: list[str]) -> Floats:
    table, key, column = TABLES[program]
    found, (counts,) = read_columns(folder / table, key, column)
    by_name = dict(zip(found, counts, strict=True))
    return np.array([by_name.get(name, 0.0) for name in names])


def _errors(
    sample: LongSample, routes: Sequence[str], error: Callable[[Floats], float]
) -> list[str]:
    """Our error by each route, then each peer's at whichever setting does best on this sample."""
    names, bam = list(read_fasta(sample.fasta)), sample.transcriptome_bam()

    def measure(program: str, label: str, command: str) -> float:
        return error(_counts(_result(sample, program, label, command), program, names))

    ours = [measure("bitseq-vb", route, OUR_ROUTES[route](sample)) for route in routes]
    oarfish = min(measure("oarfish", s, _oarfish(sample, bam, s)) for s in OARFISH_SETTINGS)
    nanocount = min(measure("NanoCount", s, _nanocount(sample, s)) for s in NANOCOUNT_SETTINGS)
    cells = [f"{value:.2%} ({value / oarfish:.2f}x)" for value in ours]
    return [*cells, f"{oarfish:.2%}", f"{nanocount:.2%}"]


def _header(title: str, routes: Sequence[str]) -> list[str]:
    return [title, *(f"bitseq-vb, {route}" for route in routes), "oarfish", "NanoCount"]


def spike_in_sample(workspace: Workspace, folder: Path, annotation: str) -> LongSample:
    command = (
        f"cp {quoted(folder / 'genome.fa')} .; cp {quoted(folder / annotation)}.gtf annotation.gtf;"
        " gffread -w transcripts.fa -g genome.fa annotation.gtf"
    )
    name = f"long-sirv-{annotation}"
    annotated = cached(workspace.root / "references" / name, partial(run, command))
    reads = folder / "nanopore.fq.gz"
    return LongSample(name, workspace, reads, annotated, annotated / "genome.fa")


def nanopore_spike_in_table(workspace: Workspace, folder: Path, routes: Sequence[str]) -> str:
    with (folder / "molarity.tsv").open() as lines:
        molarity = {row["name"]: float(row["E2"]) for row in csv.DictReader(lines, delimiter="\t")}
    rows = []
    for annotation in ANNOTATIONS:
        sample = spike_in_sample(workspace, folder, annotation)
        truth = np.array([molarity.get(name, 0.0) for name in read_fasta(sample.fasta)])
        rows.append([annotation, *_errors(sample, routes, partial(distance, truth))])
    return markdown(_header("Spike-ins, molecules misassigned", routes), rows)


def simulated_long_sample(
    reference: Reference, profile: Path, platform: str, reads: int, seed: int, faults: bool = True
) -> LongSample:
    """The seed chooses the annotation's faults as well as the reads."""
    workspace, genome = reference.workspace, reference.genome
    isoforms = read_isoforms(reference.annotation)

    def annotate(folder: Path) -> None:
        names = choose_annotated(isoforms, np.random.default_rng([seed, 0]))
        lines = (line for name in (names if faults else isoforms) for line in isoforms[name].lines)
        (folder / "annotation.gtf").write_text("".join(lines))
        run(f"gffread -w transcripts.fa -g {quoted(genome)} annotation.gtf", folder)

    def simulate(folder: Path) -> None:
        random = np.random.default_rng([seed, 1])
        forms = true_forms(isoforms, genome, faults, random)
        shares = read_profile(profile, [form.isoform for form in forms])
        shares *= [form.share for form in forms]
        counts = random.multinomial(reads, shares / shares.sum())
        made = PLATFORMS[platform].reads([form.bases for form in forms], counts, random)
        truth: Counter[str] = Counter()
        with (folder / "reads.fq").open("w") as fastq:
            for serial, read in enumerate(made):
                sources = [forms[source].isoform for source in read.sources]
                truth.update(sources)
                fastq.write(f"@r{serial}_{'_'.join(sources)}\n{read.bases}\n+\n{read.qualities}\n")
        (folder / "truth.json").write_text(json.dumps(truth))

    name = f"long-{reference.name}-{seed}{'' if faults else '-right'}"
    annotated = cached(workspace.root / "references" / name, annotate)
    name = f"{annotated.name}-{profile.name.partition('.')[0]}-{platform}-{reads}"
    folder = cached(workspace.root / "samples" / name, simulate)
    return LongSample(name, workspace, folder / "reads.fq", annotated, genome, platform == "hifi")


def true_counts(sample: LongSample) -> Floats:
    """Of the annotated isoforms. A read of any other is misassigned if it is given to one."""
    truth = json.loads(sample.reads.with_name("truth.json").read_text())
    return np.array([truth.get(name, 0) for name in read_fasta(sample.fasta)], np.float64)


def aligned_counts(sample: LongSample) -> Floats:
    """Intervals are of the reads that the aligner kept. A read's name lists its sources."""
    with pysam.AlignmentFile(str(sample.transcriptome_bam())) as records:
        names = {str(record.query_name) for record in records if not record.is_unmapped}
    counts = Counter(source for name in names for source in name.split("_")[1:])
    return np.array([counts[name] for name in read_fasta(sample.fasta)], np.float64)


def simulated_table(samples: dict[str, LongSample], routes: Sequence[str]) -> str:
    rows = []
    for platform, sample in samples.items():
        truth = true_counts(sample)
        errors = _errors(sample, routes, partial(differing_share, reference=truth))
        command = f"{OUR_ROUTES['transcriptome'](sample)} --samples 200"
        table = _result(sample, "bitseq-vb", "samples", command) / "out" / "transcripts.tsv"
        _, (low, high) = read_columns(table, "name", "count_low", "count_high")
        held = (calibration(low, high, each).coverage for each in (aligned_counts(sample), truth))
        rows.append([platform, *errors, *(f"{share:.1%}" for share in held)])
    header = _header("Simulated, reads misassigned", routes)
    return markdown([*header, "Interval holds aligned count (10+)", "Holds simulated count"], rows)


def long_speed_table(sample: LongSample, reads: int = SPEED_READS) -> str:
    """The best of three runs, on renamed copies of a sample's aligned reads."""

    def copy(folder: Path) -> None:
        with pysam.AlignmentFile(str(sample.transcriptome_bam())) as source:
            records = [(record.query_name, record) for record in source]
            copies = round(reads / len({name for name, _ in records}))
            path, threads = str(folder / "alignments.bam"), sample.workspace.threads
            with pysam.AlignmentFile(path, "wb", template=source, threads=threads) as target:
                for number in range(copies):
                    for name, record in records:
                        record.query_name = f"{number}_{name}"
                        target.write(record)

    root = sample.workspace.root
    bam = cached(root / "samples" / f"{sample.name}-as-{reads}", copy) / "alignments.bam"
    commands = {"bitseq-vb": _ours(sample, quoted(bam))}
    commands |= {f"oarfish {s}": _oarfish(sample, bam, s) for s in OARFISH_SETTINGS[:2]}
    folder = cached(root / "results" / bam.parent.name, lambda _: None, rebuild=True)
    costs: dict[str, list[Cost]] = {label: [] for label in commands}
    for _ in range(3):
        for label, command in commands.items():
            costs[label].append(run(command, folder))
    rows = [
        [label, f"{wall:.1f} s", f"{cpu:.1f} s", f"{peak:.2f} GB"]
        for label, (wall, cpu, peak) in zip(costs, map(min, costs.values()), strict=True)
    ]
    return markdown([f"{reads:,} long reads", "Wall time", "CPU time", "Peak memory"], rows)
