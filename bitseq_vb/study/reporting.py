"""One self-contained page about one sample or many."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import jinja2

from bitseq_vb.errors import InputError
from bitseq_vb.output.staging import staged_file
from bitseq_vb.progress import SILENT, Progress
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import PathLike
from bitseq_vb.study import plots
from bitseq_vb.study.drawing import Pens
from bitseq_vb.study.expression import Expression, survey_expression
from bitseq_vb.study.folders import ResultFolder, mixed_settings, open_folders
from bitseq_vb.version import __version__

_FEW_ASSIGNED = 50


def report(
    folders: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    names: Sequence[str] = (),
    threads: int | None = None,
    progress: Progress = SILENT,
) -> None:
    """Write the page about these result folders to the .html file `output`."""
    path = Path(output)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(path, "the report is a web page", "End its name in .html")
    samples = open_folders(folders, names)
    with staged_file(path) as stage, Workers(threads) as workers:
        progress.begin(f"Reading {len(samples):,} samples")
        expression = survey_expression(samples, workers)
        progress.begin(f"Writing {path}")
        stage.write_text(_page(samples, expression), encoding="utf-8")


def _page(samples: list[ResultFolder], expression: Expression) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bitseq_vb.study"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = lambda value, decimals=0: f"{value:,.{decimals}f}"
    metas, pens = [sample.meta for sample in samples], Pens([sample.name for sample in samples])
    return templates.get_template("report.html").render(
        version=__version__,
        samples=samples,
        pens=pens,
        expression=expression,
        concerns=_concerns(samples),
        strandedness=plots.strandedness(metas, pens),
        fragment_lengths=plots.fragment_lengths(metas, pens),
        convergence=plots.convergence(metas, pens),
        bias_curves=plots.bias_curves(metas, pens),
        correlation=plots.correlation(expression.correlation, pens),
    )


def _concerns(samples: list[ResultFolder]) -> dict[str, list[str]]:
    """Each thing that deserves a look, with the samples that it is true of."""
    found: dict[str, list[str]] = defaultdict(list, {text: [] for text in mixed_settings(samples)})
    kinds = Counter(kind for sample in samples for kind in sample.meta["library_types"])
    for sample in samples:
        texts = list(sample.meta["warnings"])
        if sample.meta["percent_mapped"] < _FEW_ASSIGNED:
            texts.append(f"Fewer than {_FEW_ASSIGNED}% of the fragments were assigned.")
        for kind in sample.meta["library_types"]:
            if kind != (usual := kinds.most_common(1)[0][0]):
                texts.append(f"The library type is {kind}, where other samples have {usual}.")
        for text in texts:
            found[text].append(sample.name)
    return found
