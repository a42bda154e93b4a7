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
@options.transcripts(required=True)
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
def likelihoods(alignments: list[str], transcripts: Path, output: Path, **chosen: Any) -> None:
    """Save the likelihoods of reads or alignments, for `infer` or `compare`."""
    sample = sample_from(alignments, chosen)
    reading = options.settings_from(bitseq_vb.Reading, chosen)
    with console(chosen["quiet"]) as screen:
        result = bitseq_vb.likelihoods(
            sample,
            transcripts,
            output,
            reading=reading,
            threads=chosen["threads"],
            progress=screen,
        )
        table = result.table
        saved = f"Fragments:  {table.fragment_count:,} saved in {len(table.fragments):,} rows"
        screen.note("\n".join([saved, *summarise_library(result)]))
        screen.warn(result.warnings)
