"""Each option, defined once for all the commands that take it."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import click

from bitseq_vb.cli.reads import read_options
from bitseq_vb.reference_files import reference_from
from bitseq_vb.settings import (
    COMPLETION,
    LIBRARY_CODES,
    METHODS,
    PROTOCOLS,
    USUAL_FRAGMENT_MEAN,
    USUAL_FRAGMENT_SD,
    Inference,
    Optimiser,
    Reading,
)
from bitseq_vb.study.exploration.defaults import MOST_GROUPS, MOST_RESTARTS

Settings = TypeVar("Settings", Optimiser, Inference, Reading)
Decorator = Callable[[Any], Any]

INPUT_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def settings_from(kind: type[Settings], options: dict[str, Any]) -> Settings:
    """Gather the options that are named after the fields of `kind`."""
    chosen = {field.name: options[field.name] for field in fields(kind) if field.name in options}
    if kind is Inference:
        chosen["optimiser"] = settings_from(Optimiser, options)
    try:
        return kind(**chosen)
    except ValueError as error:
        raise click.UsageError(f"{error}.") from error


def _option(*names: str, **attributes: Any) -> Decorator:
    return click.option(*names, show_default=True, **attributes)


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


output_folder = _option(
    "-o",
    "--output",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to write.",
)
threads = click.option(
    "-p",
    "--threads",
    type=click.IntRange(1, 1024),
    help="Cores to use.  [default: all those allowed]",
)
quiet = _option("-q", "--quiet", is_flag=True, help="Print only warnings and errors.")
seed = _option(
    "--seed", type=click.IntRange(0), default=Inference.seed, help="Seeds all random draws."
)
method = _option(
    "--method",
    type=click.Choice(METHODS, case_sensitive=False),
    default=Optimiser.method,
    help="Fletcher-Reeves, Hestenes-Stiefel or Polak-Ribière conjugate gradients, plain VBEM, or "
    "stochastic variational inference (svi) finished by Fletcher-Reeves.",
)
stochastic = _together(
    _option("--batches", default=Optimiser.batches, help="For svi: the number of minibatches."),
    click.option(
        "--batch-size",
        type=int,
        help="For svi: the rows in a minibatch.  [default: a fiftieth of them, at least 100]",
    ),
    _option("--tau", default=Optimiser.tau, help="For svi: step t has the size (t + τ)^−κ."),
    _option("--kappa", default=Optimiser.kappa, help="For svi: κ, from 0 to 1."),
)
stopping = _together(
    _option(
        "--tolerance",
        default=Optimiser.tolerance,
        help="Stop when a VBEM step gains no more than this many nats.",
    ),
    _option(
        "--max-iterations",
        default=Optimiser.max_iterations,
        help="Stop, with a warning, after this many iterations.",
    ),
)
prior = _option(
    "--prior",
    default=Inference.prior,
    help="The Dirichlet prior's α for each transcript. BitSeq uses 1.",
)
alignments = click.argument(
    "alignments",
    nargs=-1,
    type=click.Path(exists=True, dir_okay=False, allow_dash=True),
)
sample = _together(alignments, read_options)


def reference_in(options: dict[str, Any]) -> dict[str, Any]:
    """The API's arguments for the reference."""
    files = {name: options[name] for name in ("transcripts", "annotation", "genome")}
    try:
        reference_from(**files)
    except ValueError as error:
        raise click.UsageError(
            "Give either -t / --transcripts, or both --annotation and --genome."
        ) from error
    return files


reference = _together(
    _option(
        "-t", "--transcripts", type=INPUT_FILE, help="The transcripts' FASTA, plain or gzipped."
    ),
    _option(
        "--annotation",
        type=INPUT_FILE,
        help="A GTF or a GFF3, plain or gzipped. With --genome, it takes the place of -t.",
    ),
    _option("--genome", type=INPUT_FILE, help="The genome's FASTA, plain or gzipped."),
)
transcript_info = _option(
    "--transcript-info",
    type=INPUT_FILE,
    help="The .tr file of a .prob.  [default: the .tr beside it]",
)
reading = _together(
    _option(
        "-l",
        "--library",
        type=click.Choice(LIBRARY_CODES, case_sensitive=False),
        metavar="CODE",
        default=Reading.library,
        help=f"The library type, in salmon's codes ({', '.join(LIBRARY_CODES)}). A detects it.",
    ),
    _option(
        "--protocol",
        type=click.Choice(PROTOCOLS, case_sensitive=False),
        default=Reading.protocol,
        help="What a read is: a sheared fragment, a long read of a whole molecule, or a 3' tag. "
        "auto decides from where the reads lie.",
    ),
    click.option(
        "--fragment-mean",
        type=float,
        help=f"The mean fragment length, for single reads.  [default: {USUAL_FRAGMENT_MEAN:g}]",
    ),
    click.option(
        "--fragment-sd",
        type=float,
        help=f"Its standard deviation.  [default: {USUAL_FRAGMENT_SD:g}]",
    ),
    _option("--bias/--no-bias", default=Reading.bias, help="Learn position, GC and sequence bias."),
    _option(
        "--length-correction/--no-length-correction",
        default=Reading.length_correction,
        help="Off, counts are not taken to grow with length, as for tags and long reads.",
    ),
    _option(
        "--complete",
        type=click.Choice(COMPLETION, case_sensitive=False),
        default=Reading.complete,
        help="Add the hits that alignments to transcripts leave out. auto does so if the aligner "
        "reported one of several, or the file was deduplicated by UMI.",
    ),
    _option(
        "--allow-unmapped",
        is_flag=True,
        help="Give a result even if reads map no better than chance, as for a negative control.",
    ),
    _option(
        "--temp-dir",
        type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
        help="Where temporary files go.  [default: $TMPDIR]",
    ),
)
results = _together(
    _option(
        "-g",
        "--gene-map",
        type=INPUT_FILE,
        help="A GTF, a GFF3 or a table of transcripts and genes.  [default: the FASTA's headers]",
    ),
    _option(
        "--samples",
        default=Inference.samples,
        help="Draw this many Gibbs samples, for intervals and inferential replicates.",
    ),
    seed,
    _option("--gencode", is_flag=True, help="Cut each transcript's name at its first |."),
    _option("--m-alphas", is_flag=True, help="Also write BitSeq's quant.m_alphas."),
)
matrix = click.argument("matrix", type=INPUT_FILE)


def groups(meaning: str) -> Decorator:
    return _option("-k", "k", required=True, type=click.IntRange(1, MOST_GROUPS), help=meaning)


def restarts(default: int) -> Decorator:
    return _option(
        "--restarts",
        type=click.IntRange(1, MOST_RESTARTS),
        default=default,
        help="Start this many times, and keep the fit with the highest bound.",
    )
