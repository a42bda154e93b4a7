"""Time and memory for one sample in each of the forms that users bring it in."""

import shutil
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.inputs import Inputs, Sample
from benchmarks.processes import Cost, run
from benchmarks.tables import markdown
from benchmarks.tools import OUR_INPUTS, PEER_COMMANDS, QUANT

COST_COLUMNS = ["Wall", "CPU", "Peak memory"]


class Case(NamedTuple):
    """Our command, and by name those of the peers that do the same job: templates for Inputs."""

    ours: str
    peers: dict[str, str]


def case(ours: str, *peers: str, **other_inputs: str) -> Case:
    """`other_inputs` swaps a field for another, in every command."""

    def swapped(command: str) -> str:
        for field, other in other_inputs.items():
            command = command.replace(f"{{{field}}}", f"{{{other}}}")
        return command

    return Case(swapped(ours), {peer: swapped(PEER_COMMANDS[peer]) for peer in peers})


def first_run(command: str) -> Case:
    return case(f"NUMBA_CACHE_DIR=empty {command}")


def from_python(arguments: str, files: str) -> Case:
    """In the arguments, the files are `a[1]`, `a[2]` and so on."""
    call = f'bitseq_vb.quant({arguments}, output="out", threads={{threads}})'
    return case(f"python -c 'import bitseq_vb; from sys import argv as a; {call}' {files}")


BAM, GENOME, FASTQ, FASTQ_GENOME = (f"{QUANT} {inputs}" for inputs in OUR_INPUTS.values())
SALMON_GIBBS = PEER_COMMANDS["salmon2-bias"] + " --numGibbsSamples 100"
CASES = {
    "bam": case(BAM, "salmon2-bias", "salmon2"),
    "bam-no-bias": case(f"{BAM} --no-bias", "salmon2"),
    "bam-salmon1": case(f"{BAM} --no-bias", "salmon"),
    "bam-samples": Case(f"{BAM} --samples 100", {"salmon2-bias, Gibbs": SALMON_GIBBS}),
    "bam-assignments": case(f"{BAM} --assignments reads.bam"),
    "bam-pipe": case(f"cat {{bam}} | {QUANT} - -t {{fasta}}"),
    "bam-sorted": case(BAM, bam="sorted_bam"),
    "sam": case(BAM, "salmon2-bias", "salmon2", bam="sam"),
    "cram": case(BAM, bam="cram"),
    "bam-python": from_python("a[1], a[2]", "{bam} {fasta}"),
    "bam-first-run": first_run(BAM),
    "genome": case(GENOME, "salmon2-genome"),
    "genome-assignments": case(f"{GENOME} --assignments reads.bam"),
    "genome-by-name": case(GENOME, "salmon2-genome", sorted_genome_bam="genome_bam"),
    "genome-cram": case(GENOME, sorted_genome_bam="genome_cram"),
    "genome-pipe": case(
        f"cat {{sorted_genome_bam}} | {QUANT} - --annotation {{gtf}} --genome {{genome}}"
    ),
    "genome-python": from_python(
        "a[1], annotation=a[2], genome=a[3]", "{sorted_genome_bam} {gtf} {genome}"
    ),
    "genome-first-run": first_run(GENOME),
    "fastq": case(FASTQ, "salmon2-fastq", "salmon2-sketch"),
    "fastq-kallisto": case(FASTQ, "kallisto"),
    "fastq-plain": case(FASTQ, "salmon2-fastq", reads="plain_reads"),
    "fastq-pipe": case(FASTQ, reads="piped_reads"),
    "fastq-python": from_python(
        "bitseq_vb.ReadFiles(a[1], a[2]), a[3]", "{gzipped_1} {gzipped_2} {fasta}"
    ),
    "fastq-first-run": first_run(FASTQ),
    "fastq-genome": case(FASTQ_GENOME, "salmon2-decoys"),
    "fastq-genome-first-run": first_run(FASTQ_GENOME),
    "merge": case("bitseq-vb merge {hundred_results}/* -o out"),
    "view": case('bitseq-vb view {assigned} --gene "$(cat {assigned}/../gene)" -o gene.svg'),
    "help": case("bitseq-vb --help"),
}


def speed_table(sample: Sample, cases: Sequence[str], repeats: int, peer_repeats: int) -> str:
    """A peer's command that is in several cases is measured once."""
    runs = {CASES[name].ours: repeats for name in cases}
    runs |= {command: peer_repeats for name in cases for command in CASES[name].peers.values()}
    costs, rows = median_costs(sample, runs), []
    for name in cases:
        ours = costs[CASES[name].ours]
        rows.append([name, "bitseq-vb", *cost_cells(ours), ""])
        for peer, command in CASES[name].peers.items() if peer_repeats else ():
            theirs = costs[command]
            speed_up = theirs.wall_seconds / ours.wall_seconds
            rows.append(["", peer, *cost_cells(theirs), f"{speed_up:.2f}x"])
    return markdown([sample.name, "Tool", *COST_COLUMNS, "Our speed-up"], rows)


def serial_table(sample: Sample, cases: Sequence[str], repeats: int) -> str:
    """The share of one thread's time that more cannot shorten, by Amdahl's law."""
    threads, rows = sample.reference.workspace.threads, []
    for name in cases:
        commands = CASES[name].ours, CASES[name].ours.replace("{threads}", "1")
        costs = median_costs(sample, dict.fromkeys(commands, repeats))
        many, one = (costs[command].wall_seconds for command in commands)
        serial = (threads * many / one - 1) / (threads - 1)
        rows.append([name, f"{one:.2f} s", f"{many:.2f} s", f"{serial:.0%}"])
    return markdown([sample.name, "One thread", f"{threads} threads", "Serial share"], rows)


def median_costs(sample: Sample, runs: dict[str, int]) -> dict[str, Cost]:
    """Of each template, over so many runs. They take turns, as a shared machine's speed drifts."""
    inputs = Inputs(sample)
    commands = {template: inputs.fill(template) for template, count in runs.items() if count}
    for path in inputs.used:
        read_into_page_cache(path)
    costs: dict[str, list[Cost]] = {template: [] for template in commands}
    for turn in range(max(runs.values())):
        for template in (template for template in commands if turn < runs[template]):
            # Not removed after a failure, whose message points to the log there.
            folder = Path(tempfile.mkdtemp(prefix="timing", dir=sample.reference.workspace.root))
            costs[template].append(run(commands[template], folder))
            shutil.rmtree(folder)
    return {
        template: Cost(*map(statistics.median, zip(*each, strict=True)))
        for template, each in costs.items()
    }


def read_into_page_cache(path: Path) -> None:
    """So that the tool that happens to run first does not pay for the disk."""
    for file in filter(Path.is_file, [path, *path.rglob("*")]):
        with file.open("rb") as data:
            while data.read(1 << 24):
                pass


def cost_cells(cost: Cost) -> list[str]:
    return [
        f"{cost.wall_seconds:.2f} s",
        f"{cost.cpu_seconds:.1f} s",
        f"{cost.peak_gigabytes:.2f} GB",
    ]
