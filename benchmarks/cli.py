"""The commands of `python -m benchmarks`. Tables go to stdout, and progress to stderr."""

import logging
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from benchmarks.accuracy import accuracy_table, interval_table
from benchmarks.agreement import airway_tables, alignment_table
from benchmarks.held_out import held_out_table
from benchmarks.priors import prior_table
from benchmarks.references import from_annotation, from_fasta
from benchmarks.same_prob import same_prob_table
from benchmarks.samples import rsem_sample, simulated_sample
from benchmarks.simulator.bias import BIASES, LONGEST_FRAGMENT
from benchmarks.simulator.library import FORWARD_SHARES, Library
from benchmarks.speed import CASES, speed_table
from benchmarks.spike_ins import spike_in_table
from benchmarks.tangle import write_tangle
from benchmarks.tools import OURS, Sample, Tool, all_tools
from benchmarks.workspace import BenchmarkError, Workspace

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
POSITIVE = click.IntRange(min=1)
LENGTH = click.IntRange(20, LONGEST_FRAGMENT)
DEPTHS = {"small": 1_000_000, "human": 5_000_000}
SIMULATORS = {"own": simulated_sample, "rsem": rsem_sample}
REAL_DATA_TOOLS = (OURS, "salmon", "rsem")

tool_option = click.option(
    "--tool", "tool_names", type=click.Choice(list(all_tools())), multiple=True, help="Repeatable."
)
our_options_option = click.option("--our-options", default="", help="Passed to bitseq-vb quant.")
rerun_option = click.option(
    "--rerun-peers", is_flag=True, help="Ignore peers' cached results, to time them beside ours."
)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BenchmarkError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"show_default": True})
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="BENCHMARK_WORK",
    show_envvar=True,
    required=True,
    help="Folder for references, samples and results.",
)
@click.option("-p", "--threads", type=POSITIVE, default=2)
@click.pass_context
def main(context: click.Context, work: Path, threads: int) -> None:
    """Measure bitseq-vb beside salmon, RSEM and BitSeq."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    context.obj = Workspace(work.resolve(), threads)


def with_sample(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that describe a sample, and call it with that sample, built."""

    @click.argument("set_name", type=click.Choice(list(DEPTHS)))
    @click.option("--fasta", type=FILE, envvar="BENCHMARK_FASTA", help="The small set's source.")
    @click.option(
        "--annotation", type=FILE, envvar="BENCHMARK_ANNOTATION", help="The human set's BED12."
    )
    @click.option("--profile", type=FILE, required=True, help="Gzipped lines of name and TPM.")
    @click.option("--simulator", type=click.Choice(list(SIMULATORS)), default="own")
    @click.option("--fragments", type=POSITIVE, help="[default: 1M if small, 5M if human]")
    @click.option("--layout", type=click.Choice(["paired", "single", "long"]), default="paired")
    @click.option("--bias", type=click.Choice(list(BIASES)), default=Library.bias)
    @click.option("--strand", type=click.Choice(list(FORWARD_SHARES)), default=Library.strand)
    @click.option("--read-length", type=LENGTH, default=Library.read_length)
    @click.option("--fragment-mean", type=LENGTH, default=Library.fragment_mean)
    @click.option("--fragment-sd", type=POSITIVE, default=Library.fragment_sd)
    @click.option("--seed", type=click.IntRange(min=0), default=Library.seed)
    @click.option("--keep-reads", is_flag=True, help="Keep the FASTQ files once aligned.")
    @click.pass_obj
    @wraps(command)
    def build_then_call(workspace: Workspace, /, **options: Any) -> None:
        set_name, fasta, annotation = map(options.pop, ("set_name", "fasta", "annotation"))
        simulator, profile, keep_reads = map(options.pop, ("simulator", "profile", "keep_reads"))
        options["fragments"] = options["fragments"] or DEPTHS[set_name]
        library = Library(**{name: options.pop(name) for name in Library.__annotations__})
        if library.bias != "none" and (library.layout == "long" or simulator == "rsem"):
            raise click.UsageError("--bias applies only to our own simulator's short reads")
        if library.layout == "long" and simulator == "rsem":
            raise click.UsageError("RSEM does not simulate long reads")
        if set_name == "small" and fasta:
            reference = from_fasta(workspace, set_name, fasta)
        elif set_name == "human" and annotation:
            reference = from_annotation(workspace, set_name, annotation)
        else:
            raise click.UsageError("the small set needs --fasta, and the human set --annotation")
        command(SIMULATORS[simulator](reference, profile, library, keep_reads), **options)

    return build_then_call


def choose_tools(names: tuple[str, ...], our_options: str) -> list[Tool]:
    tools = all_tools(our_options)
    return [tools[name] for name in names or tools]


@main.command()
@with_sample
def build(sample: Sample) -> None:
    """Simulate and align a sample, and print where it is."""
    click.echo(sample.alignments)


@main.command()
@with_sample
@tool_option
@our_options_option
@rerun_option
def run(sample: Sample, tool_names: tuple[str, ...], our_options: str, rerun_peers: bool) -> None:
    """Print time, memory and accuracy on a simulated sample (by default, of every tool)."""
    tools = choose_tools(tool_names, our_options)
    able = [tool for tool in tools if tool.takes_long_reads or sample.layout != "long"]
    click.echo(accuracy_table(sample, able, rerun_peers))


@main.command()
@with_sample
@click.option("--samples", "draws", type=POSITIVE, default=100, help="Gibbs samples per tool.")
@our_options_option
@rerun_option
def intervals(sample: Sample, draws: int, our_options: str, rerun_peers: bool) -> None:
    """Print how well our 95% intervals, and salmon's, hold the truth."""
    click.echo(interval_table(sample, draws, our_options, rerun_peers))


@main.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--ungapped", is_flag=True, help="Give every tool only what RSEM accepts.")
@tool_option
@our_options_option
@rerun_option
@click.pass_obj
def airway(
    workspace: Workspace,
    folder: Path,
    ungapped: bool,
    tool_names: tuple[str, ...],
    our_options: str,
    rerun_peers: bool,
) -> None:
    """Align the airway samples, and print agreement between tools and between donors."""
    tools = choose_tools(tool_names or REAL_DATA_TOOLS, our_options)
    click.echo(airway_tables(workspace, folder, tools, rerun_peers, ungapped))


@main.command()
@click.argument("files", type=(FILE, FILE), metavar="ALIGNMENTS FASTA")
@tool_option
@our_options_option
@rerun_option
@click.pass_obj
def agreement(
    workspace: Workspace,
    files: tuple[Path, Path],
    tool_names: tuple[str, ...],
    our_options: str,
    rerun_peers: bool,
) -> None:
    """Print gene-level agreement between tools on any file of alignments."""
    tools = choose_tools(tool_names or REAL_DATA_TOOLS, our_options)
    click.echo(alignment_table(workspace, *files, tools, rerun_peers))


@main.command()
@with_sample
@click.option("--case", "cases", type=click.Choice(list(CASES)), multiple=True, help="Repeatable.")
@click.option("--repeats", type=POSITIVE, default=3)
@click.option("--salmon/--no-salmon", default=True, help="Time salmon on the forms that it reads.")
def speed(sample: Sample, cases: tuple[str, ...], repeats: int, salmon: bool) -> None:
    """Print time and memory for each form of one sample: SAM, CRAM, sorted, piped and so on."""
    click.echo(speed_table(sample, cases or list(CASES), repeats, salmon))


@main.command("spike-ins")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_obj
def spike_ins(workspace: Workspace, folder: Path) -> None:
    """Print the error against the SIRV mixes' molarities, and the distance between replicates."""
    click.echo(spike_in_table(workspace, folder))


@main.command("held-out")
@click.argument("fasta", type=FILE)
@click.argument("alignments", type=FILE, nargs=-1, required=True)
def held_out(fasta: Path, alignments: tuple[Path, ...]) -> None:
    """Print the likelihood of half of each sample's fragments, given the other half."""
    click.echo(held_out_table(alignments, fasta))


@main.command()
@click.pass_obj
def priors(workspace: Workspace) -> None:
    """Print the error under several priors and starts, on every sample that has been built."""
    click.echo(prior_table(workspace))


@main.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def tangle(folder: Path) -> None:
    """Write a FASTA of repeats and a profile, for `small` in a work folder of their own."""
    write_tangle(folder)


@main.command("same-prob")
@click.argument("name")
@click.argument("files", type=(FILE, FILE), metavar="ALIGNMENTS FASTA")
@click.pass_obj
def same_prob(workspace: Workspace, name: str, files: tuple[Path, Path]) -> None:
    """Print our counts, bound and time beside BitSeq's, on the .prob that it writes."""
    click.echo(same_prob_table(workspace, name, *files))
