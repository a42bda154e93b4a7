"""Run each quantifier on a sample, and read its estimates."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam

from benchmarks.inputs import Inputs, Sample
from benchmarks.processes import Cost, quoted, run
from benchmarks.references import rsem_index
from benchmarks.sequences import read_fasta, write_fasta
from benchmarks.tables import Abundances, read_abundances, read_quant_sf
from benchmarks.workspace import cached

OURS = "bitseq-vb"

# Commands are templates, whose fields inputs.py fills.
QUANT = "bitseq-vb quant -o out -p {threads} {our_lengths}"
OUR_INPUTS = {
    OURS: "{bam} -t {fasta}",
    f"{OURS}-genome": "{sorted_genome_bam} --annotation {gtf} --genome {genome}",
    f"{OURS}-fastq": "{reads} -t {fasta}",
    f"{OURS}-fastq-genome": "{reads} --annotation {gtf} --genome {genome}",
}
SALMON_1 = "{salmon} quant -l A -o out -p {threads} {salmon_layout}"
SALMON_2 = "{salmon2} quant -l A -o out -p {threads} {salmon_layout}"
SALMON_BIAS = " --seqBias --gcBias --posBias"
PEER_COMMANDS = {
    "salmon": SALMON_1 + " -a {bam} -t {fasta}",
    "salmon-bias": SALMON_1 + " -a {bam} -t {fasta}" + SALMON_BIAS,
    "salmon-fastq": SALMON_1 + " -i {salmon_index} {reads}",
    "salmon-decoys": SALMON_1 + " -i {salmon_decoy_index} {reads}",
    "salmon2": SALMON_2 + " -a {bam} -t {fasta}",
    "salmon2-bias": SALMON_2 + " -a {bam} -t {fasta}" + SALMON_BIAS,
    "salmon2-genome": SALMON_2 + " -a {genome_bam} --annotation {gtf}",
    "salmon2-fastq": SALMON_2 + " -i {salmon2_index} {reads}",
    "salmon2-sketch": SALMON_2 + " -i {salmon2_index} {reads} --sketch",
    "salmon2-decoys": SALMON_2 + " -i {salmon2_decoy_index} {reads}",
    "kallisto": "{kallisto} quant -i {kallisto_index} -o out -t {threads} --plaintext "
    "{kallisto_reads}",
    "rigel": "{rigel} quant --bam {genome_bam} --index {rigel_index} -o out --threads {threads} "
    "--tsv --seed 1 --assignment-mode fractional",
}
# Each kind of input, with our tool for it and its peers.
DOORS = {
    "bam": (OURS, f"{OURS}-no-bias", "salmon2", "salmon2-bias", "salmon"),
    "genome": (f"{OURS}-genome", "salmon2-genome", "rigel", "salmon2-decoys", "kallisto", "salmon"),
    "fastq": (f"{OURS}-fastq", OURS, "salmon2-fastq", "salmon2-sketch", "kallisto"),
    "fastq-genome": (f"{OURS}-fastq-genome", "salmon2-decoys"),
}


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


def ours(name: str, options: str = "", inputs: str = OUR_INPUTS[OURS]) -> Tool:
    return from_template(name, f"{QUANT} {inputs}", options)._replace(is_peer=False)


def salmon(name: str, options: str = "") -> Tool:
    return from_template(name, PEER_COMMANDS["salmon"], options)


def from_template(name: str, command: str, options: str = "") -> Tool:
    def run_on(sample: Sample, folder: Path) -> Cost:
        return run(f"{Inputs(sample).fill(command)} {shlex.join(shlex.split(options))}", folder)

    readers = {"kallisto": read_kallisto, "rigel": read_rigel}
    return Tool(name, run_on, readers.get(name, read_out_folder))


def read_kallisto(folder: Path) -> Abundances:
    return read_abundances(folder / "out" / "abundance.tsv", "target_id", "est_counts")


def read_rigel(folder: Path) -> Abundances:
    return read_abundances(folder / "out" / "quant.tsv", "transcript_id")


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
        pysam.AlignmentFile(str(sample.aligned()), threads=2) as records,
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
    with pysam.AlignmentFile(str(sample.aligned())) as alignments:
        write_fasta(folder / "x.fa", ((name, sequences[name]) for name in alignments.references))
    threads = sample.reference.workspace.threads
    cost = run(
        f"parseAlignment {quoted(sample.aligned())} -o x.prob -s x.fa -t x.tr --uniform "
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


def all_tools(our_options: str = "") -> dict[str, Tool]:
    tools = [
        *(ours(name, our_options, inputs) for name, inputs in OUR_INPUTS.items()),
        ours(f"{OURS}-no-bias", f"--no-bias {our_options}"),
        *(
            from_template(name, command)._replace(takes_long_reads=name == "salmon")
            for name, command in PEER_COMMANDS.items()
        ),
        RSEM,
        Tool("bitseq", run_bitseq, read_bitseq, takes_long_reads=False),
    ]
    return {tool.name: tool for tool in tools}
