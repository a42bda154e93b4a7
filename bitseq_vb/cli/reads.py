"""The options that name a sample's reads, which take one file or a list, as salmon's do."""

from pathlib import Path
from typing import Any

import click

from bitseq_vb.read_files import ReadFiles

_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)
_OPTIONS = (
    ("-1", "--mates1", "FASTQ of the first mates, plain or gzipped: one file for each lane."),
    ("-2", "--mates2", "FASTQ of the second mates, in the same order."),
    ("-r", "--reads", "FASTQ of single reads or of interleaved mates, or unaligned BAM."),
)


class TakesReads(click.Command):
    """Lets `-1 a_1.fq b_1.fq` stand for `-1 a_1.fq -1 b_1.fq`, so that a glob can be given."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = [flag for option in _OPTIONS for flag in option[:2]]
        spelled_out: list[str] = []
        for argument in args:
            continues = len(spelled_out) > 1 and spelled_out[-2] in flags
            if continues and not argument.startswith("-"):
                spelled_out.append(spelled_out[-2])
            spelled_out.append(argument)
        return super().parse_args(ctx, spelled_out)


def read_options(command: Any) -> Any:
    for short, long, text in reversed(_OPTIONS):
        command = click.option(
            short, long, metavar="FILE...", multiple=True, callback=_files, help=text
        )(command)
    return command


def sample_from(alignments: list[str], options: dict[str, Any]) -> list[str] | ReadFiles:
    first, second, single = options["mates1"], options["mates2"], options["reads"]
    if bool(alignments) == bool(first or second or single):
        raise click.UsageError("Give either reads (-1 and -2, or -r) or ALIGNMENTS.")
    try:
        return list(alignments) or ReadFiles(first, second, single=single)
    except ValueError as error:
        raise click.UsageError(f"-1 and -2: {error}.") from error


def _files(context: click.Context, option: click.Parameter, given: list[str]) -> list[str]:
    """A list may also be joined by commas."""
    paths = [
        part for path in given for part in ([path] if Path(path).exists() else path.split(","))
    ]
    return [str(_FILE.convert(path, option, context)) for path in paths]
