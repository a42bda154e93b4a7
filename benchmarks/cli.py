"""The commands of `python -m benchmarks`. Tables go to stdout, and progress to stderr.

The few that load bitseq-vb itself do so when called, so that the rest start quickly.
"""

import logging
from pathlib import Path
from typing import Any

import click

from benchmarks import long_reads as long
from benchmarks.accuracy import accuracy_table, background_table, interval_table, score_table
from benchmarks.agreement import airway_tables, alignment_table, mapping_table
from benchmarks.inputs import FORMS, INDEXES, Inputs, Sample
from benchmarks.options import (
    FILE,
    POSITIVE,
    Recipe,
    choose_tools,
    door_option,
    our_options_option,
    profile_option,
    rerun_option,
    source_option,
    tool_option,
    with_recipe,
)
from benchmarks.reading import reading_table
from benchmarks.references import ALIGNMENTS, Reference, from_annotation, from_fasta, from_genome
from benchmarks.scale import scale_table
from benchmarks.simulator.platforms import PLATFORMS
from benchmarks.speed import CASES, serial_table, speed_table
from benchmarks.spike_ins import spike_in_table
from benchmarks.tangle import write_tangle
from benchmarks.tools import DOORS, OURS
from benchmarks.workspace import BenchmarkError, Workspace

REAL_DATA_TOOLS = (OURS, "salmon", "rsem")
FASTQ_TOOLS = (f"{OURS}-fastq", "salmon2-fastq", "salmon-fastq")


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
    """Measure bitseq-vb beside its peers."""
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s", datefmt="%X")
    context.obj = Workspace(work.resolve(), threads)


@main.command()
@with_recipe
@click.option(
    "--form",
    "fields",
    type=click.Choice(["bam", "genome_bam", "reads", "plain_reads", *FORMS, *INDEXES]),
    multiple=True,
    default=["bam"],
    help="Repeatable.",
)
def build(recipe: Recipe, fields: tuple[str, ...]) -> None:
    """Simulate a sample, make these forms of it, and print where they are."""
    inputs = Inputs(recipe.sample())
    for field in fields:
        click.echo(inputs[field])


@main.command()
@with_recipe
@door_option
@tool_option
@our_options_option
@rerun_option
def run(
    recipe: Recipe,
    doors: tuple[str, ...],
    tool_names: tuple[str, ...],
    our_options: str,
    rerun_peers: bool,
) -> None:
    """Print time, memory and accuracy on a simulated sample (by default, from its BAM)."""
    names = tuple(name for door in doors for name in DOORS[door]) + tool_names
    tools = choose_tools(names or DOORS["bam"], our_options)
    able = [tool for tool in tools if tool.takes_long_reads or recipe.library.layout != "long"]
    click.echo(accuracy_table(recipe.sample(), able, rerun_peers))


@main.command()
@click.argument("sample_folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("files", type=FILE, nargs=-1, required=True, metavar="QUANT_SF...")
@click.pass_obj
def score(workspace: Workspace, sample_folder: Path, files: tuple[Path, ...]) -> None:
    """Print the accuracy of results that were made by hand from a simulated sample."""
    name = sample_folder.resolve().name
    reference = Reference(workspace, name.partition("-")[0])
    click.echo(score_table(Sample(name, reference, sample_folder / ALIGNMENTS), files))


@main.command()
@with_recipe
@tool_option
@our_options_option
@rerun_option
def background(
    recipe: Recipe, tool_names: tuple[str, ...], our_options: str, rerun_peers: bool
) -> None:
    """Print how many fragments of unspliced RNA and DNA each tool counts as transcripts'."""
    if not recipe.library.has_background:
        raise click.UsageError("give --unspliced or --dna")
    tools = choose_tools(tool_names or FASTQ_TOOLS, our_options)
    clean = recipe.sample(unspliced=0.0, dna=0.0)
    click.echo(background_table(recipe.sample(), clean, tools, rerun_peers))


@main.command()
@with_recipe
@click.option("--samples", "draws", type=POSITIVE, default=100, help="Gibbs samples per tool.")
@our_options_option
@rerun_option
def intervals(recipe: Recipe, draws: int, our_options: str, rerun_peers: bool) -> None:
    """Print how well our 95% intervals, and salmon's, hold the truth."""
    click.echo(interval_table(recipe.sample(), draws, our_options, rerun_peers))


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


@main.command("real-reads")
@click.argument("name")
@click.argument("files", type=FILE, nargs=-1, metavar="FASTA R1 R2 [R1 R2]...")
@click.option("--local", is_flag=True, help="Let bowtie2 clip reads, and align a mate alone.")
@tool_option
@our_options_option
@click.pass_obj
def real_reads(
    workspace: Workspace,
    name: str,
    files: tuple[Path, ...],
    local: bool,
    tool_names: tuple[str, ...],
    our_options: str,
) -> None:
    """Print mapping rates from FASTQ, and how gene counts differ from those through bowtie2."""
    if len(files) < 3 or len(files) % 2 == 0:
        raise click.UsageError("give a FASTA, and then both mates of each sample")
    tools = choose_tools((*(tool_names or FASTQ_TOOLS), OURS), our_options)
    click.echo(mapping_table(from_fasta(workspace, name, files[0]), files[1:], tools, local))


case_option = click.option(
    "--case", "cases", type=click.Choice(list(CASES)), multiple=True, required=True
)
repeats_option = click.option("--repeats", type=POSITIVE, default=3, help="The median is given.")


@main.command()
@with_recipe
@case_option
@repeats_option
@click.option("--peer-repeats", type=click.IntRange(min=0), default=1, help="0 leaves peers out.")
def speed(recipe: Recipe, cases: tuple[str, ...], repeats: int, peer_repeats: int) -> None:
    """Print time and memory, ours and the peers', for one sample in each form asked for."""
    click.echo(speed_table(recipe.sample(), cases, repeats, peer_repeats))


@main.command()
@with_recipe
@case_option
@repeats_option
def serial(recipe: Recipe, cases: tuple[str, ...], repeats: int) -> None:
    """Print our time on one thread and on several, and the serial share that they imply."""
    if recipe.reference.workspace.threads == 1:
        raise click.UsageError("this needs --threads 2 or more")
    click.echo(serial_table(recipe.sample(), cases, repeats))


@main.command()
@with_recipe
def reading(recipe: Recipe) -> None:
    """Print the CPU time of taking a BAM's records from pysam, and from our bulk reader."""
    sample = recipe.sample()
    click.echo(reading_table(sample.aligned(), sample.reference.fasta))


@main.command()
@source_option("annotation", "The human set's BED12.", required=True)
@profile_option
@click.option("--door", "doors", type=click.Choice(list(DOORS)), multiple=True, required=True)
@click.option("--pairs", "depths", type=POSITIVE, multiple=True, default=[5_000_000, 50_000_000])
@our_options_option
@click.option(
    "--pipes/--files", "piped", default=True, help="Pipes need no disk, but spoil the wall time."
)
@click.pass_obj
def scale(
    workspace: Workspace,
    annotation: Path,
    profile: Path,
    doors: tuple[str, ...],
    depths: tuple[int, ...],
    our_options: str,
    piped: bool,
) -> None:
    """Print our memory with a 3 Gb genome and its whole annotation, at each depth."""
    reference = from_annotation(workspace, "wide", annotation, shrink=False)
    click.echo(scale_table(reference, profile, doors, depths, our_options, piped))


@main.command("spike-ins")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_obj
def spike_ins(workspace: Workspace, folder: Path) -> None:
    """Print the error against the SIRV mixes' molarities, and the distance between replicates."""
    click.echo(spike_in_table(workspace, folder))


@main.command("long-reads")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@source_option("genome", "The FASTA of chr20.", required=True)
@source_option("gtf", "Its annotation.", required=True)
@profile_option
@click.option(
    "--route",
    "routes",
    type=click.Choice(list(long.OUR_ROUTES)),
    multiple=True,
    default=["transcriptome"],
    help="Repeatable.",
)
@click.option("--reads", type=POSITIVE, default=20_000, help="In each simulated sample.")
@click.option("--seed", default=1)
@click.option("--speed", is_flag=True, help="Also time 1M reads.")
@click.pass_obj
def long_reads(
    workspace: Workspace,
    folder: Path,
    genome: Path,
    gtf: Path,
    profile: Path,
    routes: tuple[str, ...],
    reads: int,
    seed: int,
    speed: bool,
) -> None:
    """Print errors on real and simulated long reads, beside oarfish's and NanoCount's."""
    click.echo(long.nanopore_spike_in_table(workspace, folder, routes))
    reference = from_genome(workspace, "chr20", genome, gtf)
    samples = {
        name: long.simulated_long_sample(reference, profile, name, reads, seed)
        for name in PLATFORMS
    }
    for name in ("cdna", "pbsim-noisy"):
        right = long.simulated_long_sample(reference, profile, name, reads, seed, faults=False)
        samples[f"{name}, right annotation"] = right
    click.echo(long.simulated_table(samples, routes))
    if speed:
        click.echo(long.long_speed_table(samples["cdna"]))


@main.command("held-out")
@click.argument("fasta", type=FILE)
@click.argument("alignments", type=FILE, nargs=-1, required=True)
def held_out(fasta: Path, alignments: tuple[Path, ...]) -> None:
    """Print the likelihood of half of each sample's fragments, given the other half."""
    from benchmarks.held_out import held_out_table

    click.echo(held_out_table(alignments, fasta))


@main.command()
@click.pass_obj
def priors(workspace: Workspace) -> None:
    """Print the error under several priors and starts, on every sample that has been built."""
    from benchmarks.priors import prior_table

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
    from benchmarks.same_prob import same_prob_table

    click.echo(same_prob_table(workspace, name, *files))
