"""The entry point: finds a command, runs it, and turns expected failures into one line."""

import atexit
import gc
import importlib
import os
from typing import Any

import click

from bitseq_vb.cli.signals import unwinding_on_signals
from bitseq_vb.errors import InputError
from bitseq_vb.version import __version__

# Each is the function of that name in the module of that name.
COMMANDS = ("quant", "compare", "likelihoods", "infer", "merge", "report", "cluster", "topics")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"bitseq_vb.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, OSError, MemoryError) as error:
            if ctx.params["debug"]:
                raise
            raise click.ClickException(" ".join(_explain(error).splitlines())) from error


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory. Give the job more memory."
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        remedy = "Check the path, its permissions and the free space there and in the temp folder"
        return f"{where}{error.strerror or error}. {remedy}."
    return str(error)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bitseq-vb", message="%(prog)s %(version)s")
@click.option("--debug", is_flag=True, help="Show a traceback with an error.")
def cli(debug: bool) -> None:
    """Estimate transcript abundances from RNA-seq alignments."""


def limit_library_threads() -> None:
    """-p counts every core that we use, so linear algebra gets none. Call before NumPy loads."""
    for library in ("OPENBLAS", "OMP", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = "1"


def main() -> None:
    limit_library_threads()
    # Numba's modules are half a million objects, none of them garbage: do not keep searching them.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    with unwinding_on_signals():
        cli(prog_name="bitseq-vb")
