"""The options that several commands share, above all those that describe a simulated sample."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.inputs import Sample
from benchmarks.references import Reference, from_annotation, from_fasta, from_genome
from benchmarks.samples import rsem_sample, simulated_sample
from benchmarks.simulator.bias import BIASES, LONGEST_FRAGMENT
from benchmarks.simulator.library import FORWARD_SHARES, Library
from benchmarks.tools import DOORS, Tool, all_tools
from benchmarks.workspace import Workspace

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
POSITIVE = click.IntRange(min=1)
LENGTH = click.IntRange(20, LONGEST_FRAGMENT)
SHARE = click.FloatRange(0, 1, max_open=True)
SIMULATORS = {"own": simulated_sample, "rsem": rsem_sample}


class Set(NamedTuple):
    build: Callable[..., Reference]
    sources: tuple[str, ...]  # the options that name the files it is built from
    library: Library


SETS = {
    "small": Set(from_fasta, ("fasta",), Library(1_000_000)),
    "human": Set(from_annotation, ("annotation",), Library(5_000_000)),
    "chr20": Set(
        from_genome, ("genome", "gtf"), Library(600_000, strand="reverse", read_length=100)
    ),
}


def source_option(name: str, meaning: str, required: bool = False) -> Callable[[Any], Any]:
    variable = f"BENCHMARK_{name.upper()}"
    return click.option(
        f"--{name}", type=FILE, envvar=variable, show_envvar=True, required=required, help=meaning
    )


profile_option = source_option("profile", "Gzipped lines of name and TPM.", required=True)
tool_option = click.option(
    "--tool", "tool_names", type=click.Choice(list(all_tools())), multiple=True, help="Repeatable."
)
door_option = click.option(
    "--door",
    "doors",
    type=click.Choice(list(DOORS)),
    multiple=True,
    help="Ours on this kind of input, and its peers there. Repeatable.",
)
our_options_option = click.option("--our-options", default="", help="Passed to bitseq-vb quant.")
rerun_option = click.option(
    "--rerun-peers", is_flag=True, help="Ignore peers' cached results, to time them beside ours."
)


def choose_tools(names: tuple[str, ...], our_options: str) -> list[Tool]:
    tools = all_tools(our_options)
    return [tools[name] for name in dict.fromkeys(names)]


class Recipe(NamedTuple):
    """All that decides a simulated sample."""

    simulator: str
    reference: Reference
    profile: Path
    library: Library

    def sample(self, **changes: Any) -> Sample:
        library = replace(self.library, **changes)
        return SIMULATORS[self.simulator](self.reference, self.profile, library)


def with_recipe(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that describe a sample, and call it with their Recipe."""

    @click.argument("set_name", type=click.Choice(list(SETS)))
    @source_option("fasta", "The small set's transcripts.")
    @source_option("annotation", "The human set's BED12.")
    @source_option("genome", "The chr20 set's FASTA.")
    @source_option("gtf", "The chr20 set's annotation.")
    @profile_option
    @click.option("--simulator", type=click.Choice(list(SIMULATORS)), default="own")
    @click.option("--fragments", type=POSITIVE, help="Of mature RNA.")
    @click.option("--layout", type=click.Choice(["paired", "single", "long"]))
    @click.option("--bias", type=click.Choice(list(BIASES)))
    @click.option("--strand", type=click.Choice(list(FORWARD_SHARES)))
    @click.option("--read-length", type=LENGTH)
    @click.option("--fragment-mean", type=LENGTH)
    @click.option("--fragment-sd", type=POSITIVE)
    @click.option("--unspliced", type=SHARE, help="The share of fragments from unspliced RNA.")
    @click.option("--dna", type=SHARE, help="The share of fragments from DNA.")
    @click.option("--snps", type=SHARE, help="Per base.")
    @click.option("--indels", type=SHARE, help="Per base.")
    @click.option("--adapters", is_flag=True, help="Let reads run past short fragments' ends.")
    @click.option("--seed", type=click.IntRange(min=0))
    @click.pass_obj
    @wraps(command)
    def call(
        workspace: Workspace, /, set_name: str, simulator: str, profile: Path, **options: Any
    ) -> None:
        chosen = SETS[set_name]
        files = {name: options.pop(name) for each in SETS.values() for name in each.sources}
        stated = {name: options.pop(name) for name in Library.__annotations__}
        library = replace(chosen.library, **{k: v for k, v in stated.items() if v is not None})
        check_library(library, set_name, simulator)
        if missing := [f"--{name}" for name in chosen.sources if not files[name]]:
            raise click.UsageError(f"the {set_name} set needs {' and '.join(missing)}")
        reference = chosen.build(workspace, set_name, *(files[name] for name in chosen.sources))
        command(Recipe(simulator, reference, profile, library), **options)

    return call


def check_library(library: Library, set_name: str, simulator: str) -> None:
    differs = library.has_background or library.snps or library.indels or library.adapters
    if (differs or library.bias != "none") and (library.layout == "long" or simulator == "rsem"):
        raise click.UsageError(
            "bias, background, variants and adapters apply only to our own simulator's short reads"
        )
    if library.layout == "long" and simulator == "rsem":
        raise click.UsageError("RSEM does not simulate long reads")
    if library.has_background and set_name != "chr20":
        raise click.UsageError("only the chr20 set has the introns for --unspliced and --dna")
    if library.unspliced + library.dna >= 1:
        raise click.UsageError("--unspliced and --dna must leave a share for mature RNA")
