"""Print the experiments' tables: python -m benchmarks.papers [EXPERIMENT]..."""

import click
from threadpoolctl import threadpool_limits

from benchmarks.papers import conjugate, peers, recovery, stochastic
from benchmarks.workspace import BenchmarkError

EXPERIMENTS = {
    "mixture": conjugate.mixture,
    "lda": conjugate.lda,
    "svi": stochastic.svi,
    "peers": peers.peers,
    "groups": recovery.groups,
    "modules": recovery.modules,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(EXPERIMENTS)))
def main(names: list[str]) -> None:
    """Run the named experiments, or all of them, on one thread."""
    with threadpool_limits(1):
        for name in names or EXPERIMENTS:
            try:
                click.echo(f"## {name}\n\n{EXPERIMENTS[name]()}")
            except BenchmarkError as error:
                raise click.ClickException(str(error)) from error


main()
