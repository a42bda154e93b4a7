"""One self-contained page about one sample or many."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import jinja2

from bitseq_vb.errors import InputError
from bitseq_vb.output.staging import staged_file
from bitseq_vb.progress import SILENT, Progress
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import PathLike
from bitseq_vb.study import maps, plots
from bitseq_vb.study.conditions import read_conditions
from bitseq_vb.study.drawing import Pens
from bitseq_vb.study.expression import Expression, survey_expression
from bitseq_vb.study.folders import ResultFolder, mixed_settings, open_folders
from bitseq_vb.study.outliers import find_outliers
from bitseq_vb.study.sheet import folder_name
from bitseq_vb.study.similarity import ENOUGH_FRAGMENTS
from bitseq_vb.version import __version__

_FEW_ASSIGNED = 50
_OUTCOMES = {
    "assigned": "Assigned",
    "background": "Background",
    "novel": "Novel",
    "noise": "Noise",
    "wrong_strand": "Wrong strand",
    "discordant": "Discordant",
    "qc_failed": "Failed QC",
    "unaligned": "Unaligned",
}


def report(
    folders: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    names: Sequence[str] = (),
    sheet: PathLike | None = None,
    colour_by: str | None = None,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> None:
    """Write the page about these result folders to the .html file `output`.

    `sheet` gives the samples' names and conditions, and `colour_by` the column of the conditions.
    """
    if colour_by and not sheet:
        raise InputError("--colour-by", "it names a column of the sample sheet", "Give --sheet too")
    path = Path(output)
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(path, "the report is a web page", "End its name in .html")
    samples = open_folders(folders, names)
    if sheet:
        samples = _as_in_sheet(samples, sheet, colour_by)
    with staged_file(path) as stage, Workers(threads) as workers:
        progress.begin(f"Reading {len(samples):,} samples")
        expression = survey_expression(samples, workers)
        progress.begin(f"Writing {path}")
        stage.write_text(_page(samples, expression), encoding="utf-8")


def _as_in_sheet(
    samples: list[ResultFolder], sheet: PathLike, column: str | None
) -> list[ResultFolder]:
    """The samples with the sheet's names and conditions. Its other rows are passed over."""
    conditions = read_conditions(sheet, column)
    names = {folder_name(name): name for name in conditions} | {name: name for name in conditions}
    described = []
    for sample in samples:
        if (name := names.get(unicodedata.normalize("NFC", sample.name))) is None:
            remedy = "Add its row, or give each folder the --name that it has in the sheet"
            raise InputError(sheet, f"no row is called {sample.name!r}", remedy)
        described.append(replace(sample, name=name, condition=conditions[name]))
    return described


def _page(samples: list[ResultFolder], expression: Expression) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bitseq_vb.study"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["number"] = lambda value, decimals=0: f"{value:,.{decimals}f}"
    metas, similarity = [sample.meta for sample in samples], expression.similarity
    pens = Pens([sample.name for sample in samples], [sample.condition for sample in samples])
    outliers = find_outliers(samples, similarity)
    modelled = {outcome for sample in samples for outcome in sample.percents}
    many = len(samples) > 1
    return templates.get_template("report.html").render(
        version=__version__,
        samples=samples,
        pens=pens,
        expression=expression,
        enough_fragments=ENOUGH_FRAGMENTS,
        outcomes={name: title for name, title in _OUTCOMES.items() if name in modelled},
        outliers=outliers,
        concerns=_concerns(samples),
        strandedness=plots.strandedness(metas, pens),
        fragment_lengths=plots.fragment_lengths(metas, pens),
        convergence=plots.convergence(metas, pens),
        bias_curves=plots.bias_curves(metas, pens),
        components=many and maps.principal_components(similarity, pens, outliers),
        distances=many and maps.distance_map(similarity.distances, pens, outliers),
    )


def _concerns(samples: list[ResultFolder]) -> dict[str, list[str]]:
    """Each thing that deserves a look, with the samples that it is true of."""
    found: dict[str, list[str]] = defaultdict(list, {text: [] for text in mixed_settings(samples)})
    kinds = Counter(kind for sample in samples for kind in sample.meta["library_types"])
    protocols = Counter(sample.protocol for sample in samples if sample.protocol)
    for sample in samples:
        texts = list(sample.meta["warnings"])
        if sample.meta["percent_mapped"] < _FEW_ASSIGNED:
            texts.append(f"Fewer than {_FEW_ASSIGNED}% of the fragments were assigned.")
        for kind in sample.meta["library_types"]:
            if kind != (usual := kinds.most_common(1)[0][0]):
                texts.append(f"The library type is {kind}, where other samples have {usual}.")
        if sample.protocol and sample.protocol != (usual := protocols.most_common(1)[0][0]):
            texts.append(
                f"The protocol is {sample.protocol}, where other samples have {usual}, so merge "
                "will refuse them. If the libraries were made alike, give quant a --protocol."
            )
        for text in texts:
            found[text].append(sample.name)
    return found
