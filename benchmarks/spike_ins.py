"""Real reads of Lexogen's SIRV spike-ins, whose molarities are known."""

import csv
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

from benchmarks.processes import quoted, run
from benchmarks.references import ALIGNMENTS, Reference, align, from_fasta
from benchmarks.tables import Abundances, Floats, markdown
from benchmarks.tools import OURS, QUANT, Sample, all_tools, quantify, read_out_folder
from benchmarks.workspace import Workspace, cached

MIXES = {"mix1": "E0", "mix2": "E1", "mix3": "E2"}
ASSUMED_LENGTHS = 200, 80
"""The mean and SD that every tool is told for single reads. They are our defaults."""


@dataclass(frozen=True)
class SpikeIns:
    """One library. Its folder also holds genome.fa, extra.gtf and molarity.tsv."""

    genome_bam: Path
    reference: Reference

    @property
    def name(self) -> str:
        return f"sirv-{self.genome_bam.stem}"

    @property
    def mix(self) -> str:
        return MIXES[self.genome_bam.stem.partition("_")[0]]

    def reads(self, layout: str) -> list[Path]:
        """FASTQ files: both mates if "paired", and read 1 alone if "single"."""
        command = (
            f"samtools collate -Ou {quoted(self.genome_bam)} collating "
            "| samtools fastq -1 reads_1.fq -2 reads_2.fq -s /dev/null"
        )
        folder = cached(self._samples / f"{self.name}-reads", partial(run, command))
        return [folder / "reads_1.fq", folder / "reads_2.fq"][: 2 if layout == "paired" else 1]

    def aligned(self, layout: str) -> Sample:
        name = f"{self.name}-{layout}"
        folder = cached(self._samples / name, partial(align, self.reference, self.reads(layout)))
        return Sample(name, self.reference, folder / ALIGNMENTS, layout, "reverse", ASSUMED_LENGTHS)

    @property
    def _samples(self) -> Path:
        return self.reference.workspace.root / "samples"


Route = Callable[[SpikeIns, str], Abundances]
"""A way from a library, in a layout, to estimates."""


def through_bowtie2(tool: str, library: SpikeIns, layout: str) -> Abundances:
    return quantify(all_tools()[tool], library.aligned(layout)).estimates


def from_reads(tool: str, library: SpikeIns, layout: str) -> Abundances:
    sample = replace(library.aligned(layout), reads=tuple(library.reads(layout)))
    return quantify(all_tools()[tool], sample).estimates


def from_genome_bam(library: SpikeIns, layout: str) -> Abundances:
    """STAR's own BAM, or its first mates as single reads."""
    bam, folder = quoted(library.genome_bam), library.genome_bam.parent
    first_mates = f"samtools view -u -f 64 --remove-flags 235 {bam}"
    quant = QUANT.format(threads=library.reference.workspace.threads, our_lengths="")
    reads = f"{quant} {bam}" if layout == "paired" else f"{first_mates} | {quant} -"
    reference = (
        f"--annotation {quoted(folder / 'extra.gtf')} --genome {quoted(folder / 'genome.fa')}"
    )
    command = f"{reads} {reference}"
    results = library.reference.workspace.root / "results" / f"{library.name}-{layout}"
    return read_out_folder(cached(results / f"{OURS}-genome", partial(run, command), rebuild=True))


ROUTES: dict[str, Route] = {
    f"bowtie2, {tool}": partial(through_bowtie2, tool)
    for tool in (OURS, f"{OURS}-no-bias", "salmon")
} | {tool: partial(from_reads, tool) for tool in (f"{OURS}-fastq", "salmon2-fastq")}
ROUTES[f"STAR, {OURS}-genome"] = from_genome_bam


def find_libraries(workspace: Workspace, folder: Path) -> list[SpikeIns]:
    """The annotation has 31 isoforms that are in no mix."""
    command = (
        f"cp {quoted(folder / 'genome.fa')} .; "
        f"gffread -w transcripts.fa -g genome.fa {quoted(folder / 'extra.gtf')}"
    )
    source = cached(workspace.root / "sources" / "sirv", partial(run, command))
    reference = from_fasta(workspace, "sirv", source / "transcripts.fa")
    return [SpikeIns(path, reference) for path in sorted(folder.glob("mix*.bam"))]


def spike_in_table(workspace: Workspace, folder: Path) -> str:
    libraries = find_libraries(workspace, folder)
    with (folder / "molarity.tsv").open() as lines:
        molarities = {row["name"]: row for row in csv.DictReader(lines, delimiter="\t")}
    rows = []
    for name, route in ROUTES.items():
        rows.append([name])
        for layout in ("paired", "single"):
            errors, by_mix = [], defaultdict(list)
            for library in libraries:
                estimates = route(library, layout)
                estimates = estimates.in_order(sorted(estimates.names))
                truth = [molarities.get(t, {}).get(library.mix, 0) for t in estimates.names]
                errors.append(distance(estimates.tpm, np.array(truth, np.float64)))
                by_mix[library.mix].append(estimates.tpm)
            apart = [distance(*two) for mix in by_mix.values() for two in combinations(mix, 2)]
            rows[-1] += [f"{np.mean(errors):.1%}", f"{np.mean(apart):.1%}"]
    columns = ["Molecules misassigned", "Between replicates"]
    return markdown(["Route", *columns, *(f"{column}, read 1" for column in columns)], rows)


def distance(first: Floats, second: Floats) -> float:
    """The share of molecules that would have to move to turn one profile into the other."""
    return float(np.abs(first / first.sum() - second / second.sum()).sum() / 2)
