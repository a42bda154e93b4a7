"""The entry point: finds a command, runs it, and turns expected failures into one line."""

import atexit
import gc
import importlib
import os
from typing import Any

import click

from bitseq_vb.cli.signals import unwinding_on_signals
from bitseq_vb.errors import InputError
from bitseq_vb.runtime.cores import one_blas_thread
from bitseq_vb.version import __version__

# Each is the function of that name in the module of that name.
COMMANDS = (
    "quant",
    "compare",
    "likelihoods",
    "infer",
    "merge",
    "report",
    "view",
    "cluster",
    "topics",
)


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
    """Estimate transcript abundances from RNA-seq reads or alignments."""


def _fill_closed_streams() -> None:
    """Or the next file that we open would be taken for standard input, output or error."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)


def main() -> None:
    _fill_closed_streams()
    # Numba's modules are half a million objects, none of them garbage: do not keep searching them.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    with unwinding_on_signals(), one_blas_thread():
        cli(prog_name="bitseq-vb")
