"""`view`, from result folders to a file."""

from collections.abc import Sequence
from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.output.staging import staged_file
from bitseq_vb.progress import SILENT, Progress
from bitseq_vb.settings import PLOT_FORMATS, PathLike
from bitseq_vb.study.drawing import styled
from bitseq_vb.study.folders import different_references, open_folders
from bitseq_vb.study.view.axis import Axis
from bitseq_vb.study.view.figure import GenePicture, Isoform
from bitseq_vb.study.view.genes import find_gene
from bitseq_vb.study.view.tracks import read_summary, read_tracks

_DPI, _MOST_PIXELS = 200, 16_000
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


def view(
    folders: PathLike | Sequence[PathLike],
    gene: str,
    output: PathLike | None = None,
    *,
    names: Sequence[str] = (),
    progress: Progress = SILENT,
) -> GenePicture:
    """Draw one gene from results that have assignments. `output` ends in .svg, .png or .pdf."""
    if output is None:
        return _picture(folders, gene, names, progress)
    ending = Path(output).suffix.lower().removeprefix(".")
    if ending not in PLOT_FORMATS:
        cause = "the name does not say which format to write"
        raise InputError(output, cause, "End it in .svg, .png or .pdf")
    with staged_file(Path(output)) as stage, styled():
        picture = _picture(folders, gene, names, progress)
        progress.begin(f"Writing {output}")
        figure = picture.draw()
        dpi = min(_DPI, _MOST_PIXELS / max(figure.get_size_inches()))
        figure.savefig(stage, format=ending, dpi=dpi, metadata=_UNDATED[ending])
    return picture


def _picture(
    folders: PathLike | Sequence[PathLike], wanted: str, names: Sequence[str], progress: Progress
) -> GenePicture:
    samples = open_folders(folders, names)
    fullest = max(samples, key=lambda sample: sample.named_transcripts)
    known = read_summary(fullest)
    gene = find_gene(wanted, known, fullest.path)
    rows = gene.transcripts
    axis, tracks = Axis.of(known, rows), []
    for sample in samples:
        progress.begin(f"Reading {sample.path}")
        summary = known if sample is fullest else read_summary(sample)
        if summary.lengths.tolist() != known.lengths.tolist():
            raise different_references(sample, fullest, "its transcripts differ")
        tracks.append(read_tracks(sample, summary, rows, axis))
    isoforms = [Isoform(known.names[row], int(known.lengths[row])) for row in rows]
    return GenePicture(gene.symbol, gene.name, isoforms, axis, tracks)
