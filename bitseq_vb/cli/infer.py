from pathlib import Path
from typing import Any

import click

import bitseq_vb
from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.cli.summary import summarise


@click.command()
@click.argument("table", type=options.INPUT_FILE)
@options.transcript_info
@options.output_folder
@options.threads
@options.results
@options.prior
@options.method
@options.stopping
@options.stochastic
@options.quiet
def infer(table: Path, output: Path, **chosen: Any) -> None:
    """Estimate abundances from saved likelihoods.

    TABLE is a .npz from `bitseq-vb likelihoods`, or a .prob of ours or of BitSeq's.
    """
    inference = options.settings_from(bitseq_vb.Inference, chosen)
    with console(chosen["quiet"]) as screen:
        result = bitseq_vb.infer(
            table,
            output,
            inference=inference,
            progress=screen,
            **{
                name: chosen[name]
                for name in ("transcript_info", "gene_map", "gencode", "m_alphas", "threads")
            },
        )
        screen.note(summarise(result))
        screen.warn(result.warnings)
