from pathlib import Path
from typing import Any

import click

import bitseq_vb
from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.cli.merge import result_folders, sample_names


@click.command()
@result_folders
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .html file to write.",
)
@sample_names
@click.option(
    "--sheet",
    type=options.INPUT_FILE,
    help="A table with a row for each sample, which gives its name and condition.",
)
@click.option(
    "--colour-by",
    "--color-by",
    "colour_by",
    metavar="COLUMN",
    help="The sheet's column of conditions.  [default: condition, group, treatment or the like]",
)
@options.threads
@options.quiet
def report(folders: list[Path], output: Path, quiet: bool, **chosen: Any) -> None:
    """Write one self-contained page on the quality of one sample or many.

    FOLDERS were written by `quant` or `infer`, all against one reference.
    """
    with console(quiet) as screen:
        bitseq_vb.report(folders, output, progress=screen, **chosen)
        screen.note(f"Wrote {output}")
