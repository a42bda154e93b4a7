"""Count, TPM and length matrices of transcripts and genes, as tximport would make them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.formats.tsv import Column, as_text, write_tsv
from bitseq_vb.output.quantification import COUNT_DECIMALS
from bitseq_vb.output.salmon import QUANT_SF
from bitseq_vb.output.staging import staged_folder
from bitseq_vb.output.tables import TRANSCRIPTS_TSV, group_by_gene
from bitseq_vb.progress import SILENT, Progress
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import PathLike
from bitseq_vb.study.estimates import Estimates, in_one_order, read_estimates
from bitseq_vb.study.folders import (
    ResultFolder,
    intact,
    mixed_settings,
    open_folders,
    require_one_protocol,
)
from bitseq_vb.study.spool import DiskColumn, DiskMatrix
from bitseq_vb.targets.gene_map import read_gene_map

_DECIMALS = {"counts": COUNT_DECIMALS, "tpm": 6, "lengths": 3}
_WRITTEN_LAST = "transcript_counts.tsv"


@dataclass(frozen=True)
class Merged:
    """What `merge` wrote."""

    samples: list[str]
    transcripts: int
    genes: int
    """0 if no gene is known, and so there are no matrices of genes."""
    warnings: list[str]


def merge(
    folders: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    names: Sequence[str] = (),
    gene_map: PathLike | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    progress: Progress = SILENT,
) -> Merged:
    """Write the matrices of these result folders into the folder `output`."""
    samples = open_folders(folders, names)
    require_one_protocol(samples)
    transcripts = read_estimates(samples[0]).names
    genes, doubts = _genes_of(transcripts, samples, gene_map)
    files = [f"transcript_{measure}.tsv" for measure in _DECIMALS]
    if any(genes):
        files += ["tx2gene.tsv", *(f"gene_{measure}.tsv" for measure in _DECIMALS)]
    with (
        staged_folder(Path(output), _WRITTEN_LAST, files) as stage,
        Workers(threads) as workers,
        ExitStack() as spools,
    ):
        scratch = Path(temp_dir or output)
        levels = [_Transcripts(transcripts, scratch, spools)]
        if any(genes):
            levels.append(_Genes(transcripts, genes, scratch, spools))
            _write_tx2gene(stage / "tx2gene.tsv", transcripts, genes)

        sizes = [(sample.path / QUANT_SF).stat().st_size for sample in samples]
        progress.begin(f"Reading {len(samples):,} samples", sum(sizes))
        for (estimates, _), size in zip(in_one_order(samples, workers), sizes, strict=True):
            for level in levels:
                level.add(estimates)
            progress.advance(size)

        progress.begin(f"Writing {output}")
        titles = as_text([sample.name for sample in samples])
        matrices = [matrix for level in levels for matrix in level.matrices()]
        workers.run(lambda matrix: matrix.write(stage, titles), matrices)
    return Merged(
        [sample.name for sample in samples],
        len(transcripts),
        len(levels[1].names) if any(genes) else 0,
        mixed_settings(samples) + doubts,
    )


class _Matrix(NamedTuple):
    level: str
    measure: str
    names: list[str]
    columns: list[DiskColumn]

    def write(self, folder: Path, samples: Sequence[str]) -> None:
        # The writer only ever takes slices of a column, a few rows at a time.
        numbers = {
            sample: Column(cast(Floats, column), _DECIMALS[self.measure])
            for sample, column in zip(samples, self.columns, strict=True)
        }
        path = folder / f"{self.level}_{self.measure}.tsv"
        write_tsv(path, {self.level: as_text(self.names)}, numbers)


class _Transcripts:
    level = "transcript"

    def __init__(self, names: list[str], folder: Path, spools: ExitStack) -> None:
        self.names = names
        self._spools = {
            measure: spools.enter_context(DiskMatrix(len(names), folder)) for measure in _DECIMALS
        }

    def add(self, sample: Estimates) -> None:
        self._append(counts=sample.counts, tpm=sample.tpm, lengths=sample.effective_lengths)

    def matrices(self) -> list[_Matrix]:
        fills = {"lengths": self._usual_lengths()}
        return [
            _Matrix(self.level, measure, self.names, spool.columns(fills.get(measure)))
            for measure, spool in self._spools.items()
        ]

    def _append(self, **columns: Floats) -> None:
        for measure, column in columns.items():
            self._spools[measure].append(column)

    def _usual_lengths(self) -> Floats | None:
        return None


class _Genes(_Transcripts):
    """Sums over transcripts. A gene's length is the mean of theirs, weighted by their TPM."""

    level = "gene"

    def __init__(
        self, transcripts: list[str], genes: list[str], folder: Path, spools: ExitStack
    ) -> None:
        names, self._gene_of = group_by_gene(transcripts, genes)
        super().__init__(names, folder, spools)
        self._samples = 0
        self._plain_lengths, self._log_lengths, self._expressed_in = np.zeros((3, len(names)))

    def add(self, sample: Estimates) -> None:
        tpm = self._total(sample.tpm)
        with np.errstate(invalid="ignore"):
            lengths = self._total(sample.tpm * sample.effective_lengths) / tpm
        self._append(counts=self._total(sample.counts), tpm=tpm, lengths=lengths)
        self._samples += 1
        self._plain_lengths += self._total(sample.effective_lengths)
        self._log_lengths += np.log(np.where(tpm > 0, lengths, 1))
        self._expressed_in += tpm > 0

    def _usual_lengths(self) -> Floats:
        """tximport's length for a gene in a sample that does not express it.

        It is the geometric mean over the samples that do or, failing any, the plain mean over all
        of its transcripts and samples.
        """
        geometric = np.exp(self._log_lengths / np.maximum(self._expressed_in, 1))
        plain = self._plain_lengths / (self._samples * np.bincount(self._gene_of))
        return np.where(self._expressed_in > 0, geometric, plain)

    def _total(self, values: Floats) -> Floats:
        return np.bincount(self._gene_of, values)


def _genes_of(
    transcripts: list[str], samples: list[ResultFolder], gene_map: PathLike | None
) -> tuple[list[str], list[str]]:
    """Genes and warnings. One map serves all: that given, or the fullest that any sample had."""
    if gene_map:
        genes, doubts = read_gene_map(Path(gene_map)).genes_of(transcripts)
        return genes, doubts or _missing_genes(genes)
    fullest = max(samples, key=lambda sample: sample.meta["transcripts_with_gene"])
    names = read_estimates(fullest).names
    rows = fullest.transcript_rows(names, range(len(names)))
    with intact(fullest.path / TRANSCRIPTS_TSV):
        known = {name: row["gene"] for name, row in zip(names, rows, strict=True)}
    genes = [known.get(name, "") for name in transcripts]
    return genes, _missing_genes(genes)


def _write_tx2gene(path: Path, transcripts: list[str], genes: list[str]) -> None:
    filled = [gene or name for name, gene in zip(transcripts, genes, strict=True)]
    rows = zip(as_text(["transcript", *transcripts]), as_text(["gene", *filled]), strict=True)
    path.write_text("".join(f"{name}\t{gene}\n" for name, gene in rows), encoding="utf-8")


def _missing_genes(genes: list[str]) -> list[str]:
    if not any(genes):
        return ["No genes are known, so there are no matrices of genes. Give -g / --gene-map."]
    if missing := genes.count(""):
        return [f"{missing:,} transcripts have no gene, so each has a row of its own among them."]
    return []
