from pathlib import Path
from typing import Any

import click

from bitseq_vb.cli import options
from bitseq_vb.cli.console import console
from bitseq_vb.settings import Optimiser
from bitseq_vb.study.exploration import defaults


class _Between(click.FloatRange):
    """click's own range lets NaN through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if str(value).strip("+- ").lower() == "nan":
            self.fail("nan is not a number.", param, ctx)
        return super().convert(value, param, ctx)


@click.command()
@options.matrix
@options.groups("The number of topics.")
@options.output_folder
@options.threads
@click.option(
    "--alpha",
    type=_Between(*defaults.PRIOR_RANGE),
    help="The Dirichlet prior of a sample's memberships.  [default: 1/K]",
)
@click.option(
    "--eta",
    type=_Between(*defaults.PRIOR_RANGE),
    default=defaults.ETA,
    show_default=True,
    help="The Dirichlet prior of a topic's genes.",
)
@options.restarts(defaults.TOPIC_RESTARTS)
@options.method
@options.stopping
@click.option(
    "--tolerance-per-count",
    type=_Between(0, 1),
    default=defaults.TOLERANCE_PER_COUNT,
    show_default=True,
    help="Raise the tolerance to this many nats for each count in the matrix.",
)
@options.stochastic
@options.seed
@options.quiet
def topics(matrix: Path, k: int, output: Path, **chosen: Any) -> None:
    """Explain samples as blends of K expression profiles (LDA).

    MATRIX has a row per gene and a column per sample, of counts, as `merge` writes it.
    """
    from bitseq_vb.study.exploration import api

    optimiser = options.settings_from(Optimiser, chosen)
    named = ("alpha", "eta", "tolerance_per_count", "restarts", "threads")
    with console(chosen["quiet"]) as screen:
        screen.begin("Fitting topics")
        result = api.topics(matrix, k, output, optimiser=optimiser, **{n: chosen[n] for n in named})
        shares = ", ".join(f"{share:.0%}" for share in result.fit.memberships.mean(axis=0))
        screen.note(
            f"Matrix: {len(result.genes):,} genes by {len(result.samples):,} samples\n"
            f"Topics: {k}, with {shares} of the average sample\n"
            f"Fit:    {result.fit.search}"
        )
        screen.warn(result.warnings)
