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
from bitseq_vb.progress import SILENT, Progress
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import PathLike
from bitseq_vb.study.estimates import Estimates, in_one_order, read_estimates
from bitseq_vb.study.folders import (
    ResultFolder,
    mixed_settings,
    open_folders,
    require_one_protocol,
)
from bitseq_vb.study.genes import GENE_ONLY_COUNTS, StudyGenes, genes_of_study, read_gene_counts
from bitseq_vb.study.spool import DiskColumn, DiskMatrix
from bitseq_vb.targets.gene_groups import gene_labels, group_by_gene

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
    known = genes_of_study(transcripts, samples, gene_map)
    by_gene, named = any(known.genes), any(known.symbols) or any(known.biotypes)
    extras = [name for name in GENE_ONLY_COUNTS if any(name in s.meta["ledger"] for s in samples)]
    with (
        staged_folder(Path(output), _WRITTEN_LAST, _files(by_gene, named, extras)) as stage,
        Workers(threads) as workers,
        ExitStack() as spools,
    ):
        scratch = Path(temp_dir or output)
        levels = [_Transcripts(transcripts, scratch, spools)]
        if by_gene:
            levels.append(genes := _Genes(transcripts, known.genes, scratch, spools))

        sizes = [(sample.path / QUANT_SF).stat().st_size for sample in samples]
        progress.begin(f"Reading {len(samples):,} samples", sum(sizes))
        for (estimates, _), size in zip(in_one_order(samples, workers), sizes, strict=True):
            for level in levels:
                level.add(estimates)
            progress.advance(size)
        matrices = [matrix for level in levels for matrix in level.matrices()]
        warnings = mixed_settings(samples) + known.warnings
        if by_gene:
            further, doubts = _gene_only_matrices(samples, genes.names, extras, scratch, spools)
            matrices += further + _write_names(stage, transcripts, known, genes, named)
            warnings += doubts

        progress.begin(f"Writing {output}")
        titles = as_text([sample.name for sample in samples])
        workers.run(lambda matrix: matrix.write(stage, titles), matrices)
    gene_count = len(genes.names) if by_gene else 0
    return Merged([sample.name for sample in samples], len(transcripts), gene_count, warnings)


def _files(by_gene: bool, named: bool, extras: list[str]) -> list[str]:
    stems = [f"transcript_{measure}" for measure in _DECIMALS]
    if by_gene:
        stems += ["tx2gene", *(f"gene_{measure}" for measure in (*_DECIMALS, *extras))]
    if by_gene and named:
        stems += ["transcript_names", "gene_names", "gene_counts_named", "gene_tpm_named"]
    return [f"{stem}.tsv" for stem in stems]


class _Matrix(NamedTuple):
    stem: str
    texts: dict[str, Sequence[str]]
    columns: list[DiskColumn]
    decimals: int

    def write(self, folder: Path, samples: Sequence[str]) -> None:
        # The writer only ever takes slices of a column, a few rows at a time.
        numbers = {
            sample: Column(cast(Floats, column), self.decimals)
            for sample, column in zip(samples, self.columns, strict=True)
        }
        write_tsv(folder / f"{self.stem}.tsv", self.texts, numbers)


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
        fills, texts = {"lengths": self._usual_lengths()}, {self.level: as_text(self.names)}
        return [
            _Matrix(f"{self.level}_{name}", texts, spool.columns(fills.get(name)), _DECIMALS[name])
            for name, spool in self._spools.items()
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
        names, self.gene_of = group_by_gene(transcripts, genes)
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
        plain = self._plain_lengths / (self._samples * np.bincount(self.gene_of))
        return np.where(self._expressed_in > 0, geometric, plain)

    def _total(self, values: Floats) -> Floats:
        return np.bincount(self.gene_of, values)


def _gene_only_matrices(
    samples: list[ResultFolder],
    genes: list[str],
    measures: list[str],
    folder: Path,
    spools: ExitStack,
) -> tuple[list[_Matrix], list[str]]:
    """Matrices of those counts that every sample has for these genes, and why any is left out."""
    matrices, warnings = [], []
    for measure in measures:
        spool = spools.enter_context(DiskMatrix(len(genes), folder))
        for sample in samples:
            if (counts := read_gene_counts(sample, genes, measure)) is None:
                warnings.append(
                    f"There is no gene_{measure}.tsv, because {sample.name} has no such counts "
                    "for these genes. Quantify all samples alike, with the genes that you want."
                )
                break
            spool.append(counts)
        else:
            texts = {"gene": as_text(genes)}
            matrices.append(_Matrix(f"gene_{measure}", texts, spool.columns(), COUNT_DECIMALS))
    return matrices, warnings


def _write_names(
    folder: Path, transcripts: list[str], known: StudyGenes, genes: _Genes, named: bool
) -> list[_Matrix]:
    """Write the tables of names, and return the matrices that carry them.

    Those are copies for people. Programs expect only numbers after a matrix's first column.
    """
    owners = [genes.names[gene] for gene in genes.gene_of.tolist()]
    of_transcripts = {"transcript": as_text(transcripts), "gene": as_text(owners)}
    _write_texts(folder / "tx2gene.tsv", of_transcripts)
    if not named:
        return []
    labels = {"symbol": as_text(known.symbols), "biotype": as_text(known.biotypes)}
    _write_texts(folder / "transcript_names.tsv", of_transcripts | labels)
    of_genes = {"gene": as_text(genes.names), **gene_labels(genes.gene_of, *labels.values())}
    _write_texts(folder / "gene_names.tsv", of_genes)
    return [
        matrix._replace(stem=f"{matrix.stem}_named", texts=of_genes)
        for matrix in genes.matrices()
        if matrix.stem in ("gene_counts", "gene_tpm")
    ]


def _write_texts(path: Path, columns: dict[str, Sequence[str]]) -> None:
    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
