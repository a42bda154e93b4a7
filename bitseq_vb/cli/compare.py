from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

import bitseq_vb
from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.cli.reads import TakesReads, sample_from
from bitseq_vb.settings import METHODS, PLOT_FORMATS

if TYPE_CHECKING:
    from bitseq_vb import Comparison


def _methods(_context: click.Context, _option: click.Parameter, given: list[str]) -> list[str]:
    methods = ",".join(given).lower().replace(",", " ").split()
    if unknown := [method for method in methods if method not in METHODS]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(METHODS)}.")
    return methods or list(METHODS)


@click.command(cls=TakesReads)
@options.sample
@options.reference
@options.transcript_info
@options.output_folder
@options.threads
@click.option(
    "--method",
    "--methods",
    "methods",
    multiple=True,
    callback=_methods,
    help=f"The methods to run beside vbem, separated by commas.  [default: {','.join(METHODS)}]",
)
@click.option(
    "--whole-table",
    is_flag=True,
    help="Solve one problem, as the paper did, instead of one for each connected component.",
)
@click.option(
    "--plot-format",
    type=click.Choice(PLOT_FORMATS, case_sensitive=False),
    default="png",
    show_default=True,
    help="The format of the plot of the bound against iterations and time.",
)
@options.reading
@options.prior
@options.stopping
@options.stochastic
@options.seed
@options.quiet
def compare(alignments: list[str], output: Path, **chosen: Any) -> None:
    """Run several optimisers on one sample, with VBEM as the baseline.

    Takes the inputs that `quant` does, or one file saved by `likelihoods`.
    """
    from bitseq_vb.output.comparison import COMPARISON_TSV, plot_name
    from bitseq_vb.output.staging import require_room

    sample = sample_from(alignments, chosen)
    reading = options.settings_from(bitseq_vb.Reading, chosen)
    inference = options.settings_from(bitseq_vb.Inference, chosen)
    saved = len(alignments) == 1 and alignments[0].lower().endswith((".npz", ".prob", ".prob.gz"))
    if saved:
        unused = ["transcripts", "annotation", "genome", *(field.name for field in fields(reading))]
        _refuse(unused, "a saved table, whose reads are scored already. Give it to `likelihoods`")
    else:
        _refuse(["transcript_info"], "alignments. It names the .tr of a .prob")
    require_room(output, COMPARISON_TSV, [plot_name(chosen["plot_format"])])
    threads = chosen["threads"]
    with console(chosen["quiet"]) as screen:
        if saved:
            table = bitseq_vb.load_likelihoods(
                alignments[0], chosen["transcript_info"], threads=threads
            )
        else:
            reference = options.reference_in(chosen)
            table = bitseq_vb.likelihoods(
                sample, **reference, reading=reading, threads=threads, progress=screen
            )
        comparison = bitseq_vb.compare(
            table,
            output,
            methods=chosen["methods"],
            plot_format=chosen["plot_format"],
            inference=inference,
            threads=threads,
            progress=screen,
        )
        screen.note(_aligned(comparison))
        screen.warn(table.warnings + comparison.warnings)


def _refuse(names: list[str], inputs: str) -> None:
    """Raise if the user gave one of these options, which would have no effect."""
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        if name in names and context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            spellings = " / ".join(option.opts + option.secondary_opts)
            raise click.UsageError(f"{spellings} does not apply to {inputs}.")


def _aligned(comparison: "Comparison") -> str:
    columns = [["method", *comparison.fits]]
    for name, (values, decimals) in comparison.columns.items():
        columns.append([name, *(f"{value:,.{decimals}f}" for value in values)])
    padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(row) for row in zip(*padded, strict=True))
