from pathlib import Path
from typing import Any

import click

import bitseq_vb
from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.cli.reads import TakesReads, sample_from
from bitseq_vb.cli.summary import summarise_library


@click.command(cls=TakesReads)
@options.sample
@options.reference
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: a .npz, or BitSeq's .prob, which gets a .tr beside it.",
)
@options.threads
@options.reading
@options.quiet
def likelihoods(alignments: list[str], output: Path, **chosen: Any) -> None:
    """Save the likelihoods of reads or alignments, for `infer` or `compare`."""
    sample, reference = sample_from(alignments, chosen), options.reference_in(chosen)
    reading = options.settings_from(bitseq_vb.Reading, chosen)
    with console(chosen["quiet"]) as screen:
        result = bitseq_vb.likelihoods(
            sample,
            output=output,
            **reference,
            reading=reading,
            threads=chosen["threads"],
            progress=screen,
        )
        table = result.table
        saved = f"Fragments:  {table.fragment_count:,} saved in {len(table.fragments):,} rows"
        screen.note("\n".join([saved, *summarise_library(result)]))
        screen.warn(result.warnings)
