"""Time and memory for one sample in each of the forms that users bring it in."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.processes import Cost, quoted, run
from benchmarks.tables import markdown
from benchmarks.tools import Sample
from benchmarks.workspace import cached


class Case(NamedTuple):
    """Shell commands, in which {bam}, {fasta} and {input} stand for files."""

    ours: str = "{quant} {input}"
    prepare: str = "ln -s {bam} {input}"
    salmon: bool = False
    """salmon reads this input too, and counts it rightly."""
    suffix: str = "bam"


CASES = {
    "defaults": Case(salmon=True),
    "no-bias": Case("{quant} {input} --no-bias"),
    "one-thread": Case("{quant} {input} -p 1"),
    "no-bias-one-thread": Case("{quant} {input} --no-bias -p 1"),
    "samples": Case("{quant} {input} --samples 100"),
    "pipe": Case("cat {input} | {quant} -"),
    "sorted": Case(prepare="samtools sort -@ 2 -m 2G -o {input} {bam}"),
    "sam": Case(prepare="samtools view -h -o {input} {bam}", salmon=True, suffix="sam"),
    "cram": Case(prepare="samtools view -@ 2 -C -T {fasta} -o {input} {bam}", suffix="cram"),
    "tenth": Case(prepare="samtools view -@ 2 -b -s 0.1 -o {input} {bam}"),
    # Names are scoped to their file, so copies count as lanes of new reads.
    "ten-lanes": Case("{quant} {input}.*", "for n in $(seq 10); do cp {bam} {input}.$n; done"),
    "first-run": Case("rm -rf empty; NUMBA_CACHE_DIR=empty {quant} {input}"),
    "help": Case("bitseq-vb --help"),
}


def speed_table(sample: Sample, cases: Sequence[str], repeats: int, with_salmon: bool) -> str:
    """Ours is the median of `repeats` runs. salmon runs once, with its defaults."""
    workspace, rows = sample.reference.workspace, []
    names = {"bam": quoted(sample.alignments), "fasta": quoted(sample.reference.fasta)}
    common = f"-t {names['fasta']} -p {workspace.threads}"
    for name in cases:
        case = CASES[name]
        names |= {"input": f"input.{case.suffix}", "quant": f"bitseq-vb quant {common} -o out"}

        def prepare(draft: Path, command: str = case.prepare.format(**names)) -> None:
            run(command, draft)

        folder = cached(workspace.root / "forms" / sample.name / name, prepare)
        runs = [run(case.ours.format(**names), folder) for _ in range(repeats)]
        ours = Cost(*map(statistics.median, zip(*runs, strict=True)))
        row = [name, *cells(ours), "", "", "", ""]
        if case.salmon and with_salmon:
            theirs = run(f"salmon quant -l A -a {names['input']} {common} -o salmon", folder)
            row[4:] = *cells(theirs), f"{theirs.wall_seconds / ours.wall_seconds:.1f}x"
        rows.append(row)
    costs = ["Wall", "CPU", "Peak memory"]
    return markdown([sample.name, *costs, *(f"salmon: {cost}" for cost in costs), "Speed-up"], rows)


def cells(cost: Cost) -> list[str]:
    return [
        f"{cost.wall_seconds:.2f} s",
        f"{cost.cpu_seconds:.1f} s",
        f"{cost.peak_gigabytes:.2f} GB",
    ]
