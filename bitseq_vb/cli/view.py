from pathlib import Path

import click

import bitseq_vb
from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.cli.merge import result_folders, sample_names


@click.command()
@result_folders
@click.option("--gene", required=True, metavar="NAME", help="The gene's id or symbol.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The .svg, .png or .pdf file to write.",
)
@sample_names
@options.quiet
def view(folders: list[Path], gene: str, output: Path, names: list[str], quiet: bool) -> None:
    """Draw one gene: its isoforms, the reads behind their counts, and the background.

    FOLDERS were written by `quant --assignments`, all against one reference.
    """
    with console(quiet) as screen:
        bitseq_vb.view(folders, gene, output, names=names, progress=screen)
        screen.note(f"Wrote {output}")
