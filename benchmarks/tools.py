"""Run each quantifier on a sample, and read its estimates."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from benchmarks.processes import Cost, quoted, run
from benchmarks.references import Reference, rsem_index
from benchmarks.sequences import read_fasta, write_fasta
from benchmarks.tables import Abundances, read_abundances, read_quant_sf
from benchmarks.workspace import cached

OURS = "bitseq-vb"


@dataclass(frozen=True)
class Sample:
    name: str
    reference: Reference
    alignments: Path
    layout: str = "paired"
    strand: str = "unstranded"
    # Mean and SD, where known. Single reads do not reveal them, so the tools are told.
    fragment_lengths: tuple[int, int] | None = None

    def length_options(self, mean: str, sd: str) -> str:
        if self.layout != "single" or self.fragment_lengths is None:
            return ""
        return f"{mean} {self.fragment_lengths[0]} {sd} {self.fragment_lengths[1]}"


class Tool(NamedTuple):
    name: str
    run: Callable[[Sample, Path], Cost]
    read: Callable[[Path], Abundances]
    is_peer: bool = True
    takes_long_reads: bool = True


class Result(NamedTuple):
    tool: str
    folder: Path
    estimates: Abundances
    cost: Cost
    from_cache: bool


def quantify(tool: Tool, sample: Sample, rerun_peers: bool = False) -> Result:
    """A peer's result is taken from the work folder if it is there; ours never is."""
    folder = sample.reference.workspace.root / "results" / sample.name / tool.name
    from_cache = tool.is_peer and not rerun_peers and folder.exists()

    def build(draft: Path) -> None:
        (draft / "cost.json").write_text(json.dumps(tool.run(sample, draft)._asdict()))

    cached(folder, build, rebuild=not from_cache)
    cost = Cost(**json.loads((folder / "cost.json").read_text()))
    return Result(tool.name, folder, tool.read(folder), cost, from_cache)


def ours(name: str, options: str = "") -> Tool:
    return Tool(name, partial(run_ours, options=options), read_out_folder, is_peer=False)


def salmon(name: str, options: str = "") -> Tool:
    return Tool(name, partial(run_salmon, options=options), read_out_folder)


def run_ours(sample: Sample, folder: Path, options: str) -> Cost:
    lengths = sample.length_options("--fragment-mean", "--fragment-sd")
    return run(
        f"bitseq-vb quant {quoted(sample.alignments)} -t {quoted(sample.reference.fasta)} -o out "
        f"-p {sample.reference.workspace.threads} {lengths} {shlex.join(shlex.split(options))}",
        folder,
    )


def run_salmon(sample: Sample, folder: Path, options: str) -> Cost:
    reads = "--ont" if sample.layout == "long" else sample.length_options("--fldMean", "--fldSD")
    return run(
        f"salmon quant -l A -a {quoted(sample.alignments)} -t {quoted(sample.reference.fasta)} "
        f"-o out -p {sample.reference.workspace.threads} {reads} {options}",
        folder,
    )


def read_out_folder(folder: Path) -> Abundances:
    return read_quant_sf(folder / "out" / "quant.sf")


def run_rsem(sample: Sample, folder: Path) -> Cost:
    """RSEM refuses indels. Removing them, and making its index, are not counted in its cost."""
    ungapped = folder / "ungapped.bam"
    paired = sample.layout == "paired"
    drop_gapped(sample, ungapped)
    strand = "none" if sample.strand == "unstranded" else sample.strand
    cost = run(
        f"rsem-calculate-expression -q -p {sample.reference.workspace.threads} --no-bam-output "
        f"--strandedness {strand} --alignments {'--paired-end' if paired else ''} "
        f"{sample.length_options('--fragment-length-mean', '--fragment-length-sd')} "
        f"{ungapped.name} {quoted(rsem_index(sample.reference))} rsem",
        folder,
    )
    ungapped.unlink()
    return cost


def drop_gapped(sample: Sample, target: Path) -> None:
    records_per_placement = 2 if sample.layout == "paired" else 1
    with (
        pysam.AlignmentFile(str(sample.alignments), threads=2) as records,
        pysam.AlignmentFile(str(target), "wbu", template=records) as kept,
    ):
        for mates in zip(*[records] * records_per_placement, strict=True):
            if all(len(mate.cigartuples or ()) <= 1 for mate in mates):
                for mate in mates:
                    kept.write(mate)


def read_rsem(folder: Path) -> Abundances:
    return read_abundances(
        folder / "rsem.isoforms.results", "transcript_id", "expected_count", "TPM"
    )


def run_bitseq(sample: Sample, folder: Path) -> Cost:
    # BitSeq matches sequences to the header by order, not by name.
    sequences = read_fasta(sample.reference.fasta)
    with pysam.AlignmentFile(str(sample.alignments)) as alignments:
        write_fasta(folder / "x.fa", ((name, sequences[name]) for name in alignments.references))
    threads = sample.reference.workspace.threads
    cost = run(
        f"parseAlignment {quoted(sample.alignments)} -o x.prob -s x.fa -t x.tr --uniform "
        f"-P {threads}; estimateVBExpression x.prob -o x -t x.tr -s 1 -P {threads}",
        folder,
    )
    (folder / "x.prob").unlink()
    (folder / "x.fa").unlink()
    return cost


def read_bitseq(folder: Path) -> Abundances:
    names, lengths = np.loadtxt(folder / "x.tr", str, skiprows=1, usecols=(1, 3), unpack=True)
    # The first row is noise, and every alpha includes the prior's 1.
    counts = np.loadtxt(folder / "x.m_alphas", usecols=1)[1:] - 1
    return Abundances.from_counts(names.tolist(), counts, lengths.astype(np.float64))


SALMON = salmon("salmon")
RSEM = Tool("rsem", run_rsem, read_rsem, takes_long_reads=False)
PEERS = [
    SALMON,
    salmon("salmon-bias", "--seqBias --gcBias --posBias")._replace(takes_long_reads=False),
    RSEM,
    Tool("bitseq", run_bitseq, read_bitseq, takes_long_reads=False),
]


def all_tools(our_options: str = "") -> dict[str, Tool]:
    tools = [ours(OURS, our_options), ours(f"{OURS}-no-bias", f"--no-bias {our_options}"), *PEERS]
    return {tool.name: tool for tool in tools}
