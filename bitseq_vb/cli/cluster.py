from pathlib import Path
from typing import Any

import click

from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration import defaults


@click.command()
@options.matrix
@options.groups("The most clusters to find. Fewer are reported if they explain the data.")
@options.output_folder
@options.threads
@click.option("--genes", is_flag=True, help="Group the most variable genes, not the samples.")
@click.option(
    "--top-genes",
    type=click.IntRange(1),
    default=defaults.TOP_GENES,
    show_default=True,
    help="Use this many of the most variable genes.",
)
@click.option(
    "--dimensions",
    type=click.IntRange(1, defaults.MOST_DIMENSIONS),
    help="Principal components to use.  [default: up to 10]",
)
@options.restarts(defaults.MIXTURE_RESTARTS)
@options.method
@options.stopping
@options.stochastic
@options.seed
@options.quiet
def cluster(matrix: Path, k: int, output: Path, **chosen: Any) -> None:
    """Group samples or genes with a mixture of Gaussians.

    MATRIX has a row per gene and a column per sample, of counts or TPM, as `merge` writes it.
    """
    from bitseq_vb.study.exploration import api

    optimiser = options.settings_from(Optimiser, chosen)
    named = ("genes", "top_genes", "dimensions", "restarts", "threads")
    with console(chosen["quiet"]) as screen:
        screen.begin("Clustering")
        result = api.cluster(
            matrix, k, output, optimiser=optimiser, **{n: chosen[n] for n in named}
        )
        fit, explained = result.fit, result.components.explained
        sizes = ", ".join(f"{(fit.labels == label).sum():,}" for label in range(len(fit.weights)))
        screen.note(
            f"Clusters:   {len(fit.weights)} of at most {k}, with {sizes} {result.kind}s\n"
            f"Dimensions: {len(explained)}, with {explained.sum():.0%} of the variance of "
            f"{result.genes_used:,} genes\n"
            f"Fit:        {fit.search}"
        )
        screen.warn(result.warnings)
