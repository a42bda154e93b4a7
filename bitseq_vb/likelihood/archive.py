"""Likelihoods as a .npz file: plain arrays and JSON, with no pickles."""

import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bitseq_vb.errors import InputError
from bitseq_vb.likelihood.table import (
    BACKGROUND,
    BACKGROUND_KINDS,
    NO_OWNER,
    Likelihoods,
    LikelihoodTable,
    Transcripts,
)
from bitseq_vb.targets.exons import EXON, Exons

FORMAT_VERSION = 2
"""Version 1 had no background, symbols, biotypes, exons or wrong_strand."""
_TABLE_TYPES = {
    "row_edges": np.int64,
    "transcripts": np.int32,
    "log_weights": np.float32,
    "log_noise": np.float32,
    "fragments": np.int64,
    "log_normalisers": np.float64,
}
# What zipfile, NumPy and json raise on damaged data. RuntimeError is for an unknown compression.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, TokenError),
    *(EOFError, KeyError, RuntimeError, SyntaxError, TypeError, ValueError),
)
_WRITE_AGAIN = "Write it again with `bitseq-vb likelihoods`"


def write_archive(likelihoods: Likelihoods, path: Path) -> None:
    table, transcripts = likelihoods.table, likelihoods.transcripts
    about = {
        "names": transcripts.names,
        "genes": transcripts.genes,
        "symbols": transcripts.symbols,
        "biotypes": transcripts.biotypes,
        "sequence_hash": transcripts.sequence_hash,
        "name_hash": transcripts.name_hash,
        "left_out": likelihoods.left_out,
        "library": likelihoods.library,
        "warnings": likelihoods.warnings,
    }
    arrays = {field.name: getattr(table, field.name) for field in fields(table)}
    if exons := transcripts.exons:
        about["contigs"] = exons.contigs
        arrays |= {"exon_edges": exons.edges, "exons": exons.table}
    with path.open("wb") as file:
        np.savez(
            file,
            format_version=FORMAT_VERSION,
            about=np.frombuffer(json.dumps(about).encode(), np.uint8),
            lengths=transcripts.lengths,
            effective_lengths=transcripts.effective_lengths,
            fragment_lengths=likelihoods.fragment_lengths,
            wrong_strand=likelihoods.wrong_strand,
            **arrays,
        )


def read_archive(path: Path) -> Likelihoods:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            _check_version(path, arrays)
            likelihoods = _unpack(arrays)
        _check_arrays(likelihoods)
        return likelihoods
    except _DAMAGE as error:
        cause = f"this is not a whole likelihood file of ours ({error})"
        raise InputError(path, cause, _WRITE_AGAIN) from error


def _check_version(path: Path, arrays: Mapping[str, Any]) -> None:
    if "format_version" not in arrays:
        raise InputError(path, "this .npz was not written by bitseq-vb", _WRITE_AGAIN)
    if not 1 <= (version := int(_array(arrays, "format_version", np.int64, 0))) <= FORMAT_VERSION:
        cause = f"its format is version {version}, and this program reads up to {FORMAT_VERSION}"
        raise InputError(path, cause, "Upgrade bitseq-vb, or write the file again")


def _unpack(arrays: Mapping[str, Any]) -> Likelihoods:
    about = json.loads(_array(arrays, "about", np.uint8).tobytes())
    about = {"symbols": [], "biotypes": [], "contigs": []} | about
    _check_about(about)
    background, exons = np.zeros(0, BACKGROUND), None
    if "background" in arrays:
        background = _array(arrays, "background", BACKGROUND)
    if "exons" in arrays:
        edges = _array(arrays, "exon_edges", np.int64)
        exons = Exons(about["contigs"], edges, _array(arrays, "exons", EXON))
    table = LikelihoodTable(
        log_scale=float(_array(arrays, "log_scale", np.float64, 0)),
        background=background,
        **{name: _array(arrays, name, kind) for name, kind in _TABLE_TYPES.items()},
    )
    transcripts = Transcripts(
        about["names"],
        _array(arrays, "lengths", np.int64),
        _array(arrays, "effective_lengths", np.float64),
        about["genes"],
        about["sequence_hash"],
        about["name_hash"],
        about["symbols"],
        about["biotypes"],
        exons,
    )
    lengths = _array(arrays, "fragment_lengths", np.float64)
    wrong = _array(arrays, "wrong_strand", np.float64) if "wrong_strand" in arrays else np.zeros(0)
    return Likelihoods(
        table, transcripts, about["left_out"], about["library"], lengths, about["warnings"], wrong
    )


def _array(arrays: Mapping[str, Any], name: str, kind: Any, dimensions: int = 1) -> NDArray[Any]:
    array = np.asarray(arrays[name])
    if array.ndim != dimensions or not np.can_cast(array.dtype, kind):
        raise ValueError(f"{name} has the wrong shape or type")
    return array.astype(kind, copy=False)


def _check_about(about: Any) -> None:
    texts = [about[key] for key in ("names", "genes", "symbols", "biotypes", "contigs")]
    fits = (
        all(isinstance(cells, list) for cells in (*texts, about["warnings"]))
        and not any(mark in "".join(cells) for cells in texts for mark in "\t\n")
        and all(isinstance(count, int) and count >= 0 for count in dict.values(about["left_out"]))
        and isinstance(about["library"], dict)
    )
    if not fits:
        raise ValueError("its description is malformed")


def _check_arrays(likelihoods: Likelihoods) -> None:
    """Kernels trust their arrays, so a stored table must earn it."""
    table, transcripts = likelihoods.table, likelihoods.transcripts
    rows, entries, count = len(table.fragments), len(table.transcripts), len(transcripts.names)
    labels = transcripts.genes, transcripts.symbols, transcripts.biotypes
    per_transcript = transcripts.lengths, transcripts.effective_lengths, *labels
    background = table.background
    fits = (
        0 < rows == len(table.row_edges) - 1 == len(table.log_noise)
        and len(table.log_weights) == entries
        and all(len(array) == count > 0 for array in per_transcript)
        and table.transcript_count == count
        and table.row_edges[[0, -1]].tolist() == [0, entries]
        and np.all(table.row_edges[:-1] <= table.row_edges[1:])
        and table.fragments.min() > 0
        and np.all((table.transcripts >= 0) & (table.transcripts < table.column_count))
        and _within(background["kind"], 0, len(BACKGROUND_KINDS))
        and _within(background["owner"], NO_OWNER, count)
        and _within(background["prior_fragments"], 0, table.fragments.sum())
        and (transcripts.exons is None or _exons_fit(transcripts.exons, count))
        and np.all((table.log_weights <= 0) & (table.log_weights > -50))
        and np.all(table.log_noise <= 0)
        and np.all(np.isfinite(table.log_noise[table.row_sizes == 0]))
        and np.all(np.abs(table.log_normalisers) < 50)
        and np.isfinite(table.log_scale)
        and len(likelihoods.wrong_strand) in (0, len(transcripts.names))
        and np.all((likelihoods.wrong_strand >= 0) & (likelihoods.wrong_strand < 1e14))
        and np.all(transcripts.lengths >= 0)
        and np.all((transcripts.effective_lengths > 0) & (transcripts.effective_lengths < np.inf))
    )
    if not fits:
        raise ValueError("its arrays do not fit together")


def _exons_fit(exons: Exons, count: int) -> bool:
    return (
        len(exons) == count
        and exons.edges[[0, -1]].tolist() == [0, len(exons.table)]
        and bool(np.all(exons.edges[:-1] <= exons.edges[1:]))
        and _within(exons.table["contig"], 0, len(exons.contigs))
    )


def _within(values: NDArray[Any], start: int, stop: int) -> bool:
    return bool(np.all((values >= start) & (values < stop)))
