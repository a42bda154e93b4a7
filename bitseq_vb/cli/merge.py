from pathlib import Path
from typing import Any

import click

import bitseq_vb
from bitseq_vb.cli import options
from bitseq_vb.cli.console import console

result_folders = click.argument(
    "folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
sample_names = click.option(
    "--name",
    "names",
    multiple=True,
    help="A sample's name. Give it once for each folder, in order.  [default: the folders' names]",
)


@click.command()
@result_folders
@options.output_folder
@click.option(
    "-g",
    "--gene-map",
    type=options.INPUT_FILE,
    help="A GTF, a GFF3 or a table of transcripts and genes.  [default: the samples' own genes]",
)
@sample_names
@click.option(
    "--temp-dir",
    type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
    help="Where the matrices wait until they are written.  [default: the output folder]",
)
@options.threads
@options.quiet
def merge(folders: list[Path], output: Path, quiet: bool, **chosen: Any) -> None:
    """Join samples into count, TPM and length matrices.

    FOLDERS were written by `quant` or `infer`, all against one reference. The matrices of
    transcripts and of genes are those that tximport would make.
    """
    with console(quiet) as screen:
        merged = bitseq_vb.merge(folders, output, progress=screen, **chosen)
        screen.note(
            f"Samples:      {len(merged.samples):,}\n"
            f"Transcripts:  {merged.transcripts:,}\n"
            f"Genes:        {merged.genes:,}"
        )
        screen.warn(merged.warnings)
