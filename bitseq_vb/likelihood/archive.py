"""Likelihoods as a .npz file: plain arrays and JSON, with no pickles."""

import json
import zipfile
import zlib
from dataclasses import fields
from pathlib import Path

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.likelihood.table import Likelihoods, LikelihoodTable, Transcripts

FORMAT_VERSION = 1
_TABLE_TYPES = {
    "row_edges": np.int64,
    "transcripts": np.int32,
    "log_weights": np.float32,
    "log_noise": np.float32,
    "fragments": np.int64,
    "log_normalisers": np.float64,
}


def write_archive(likelihoods: Likelihoods, path: Path) -> None:
    table, transcripts = likelihoods.table, likelihoods.transcripts
    about = {
        "names": transcripts.names,
        "genes": transcripts.genes,
        "sequence_hash": transcripts.sequence_hash,
        "name_hash": transcripts.name_hash,
        "left_out": likelihoods.left_out,
        "library": likelihoods.library,
        "warnings": likelihoods.warnings,
    }
    with path.open("wb") as file:
        np.savez(
            file,
            format_version=FORMAT_VERSION,
            about=np.frombuffer(json.dumps(about).encode(), np.uint8),
            lengths=transcripts.lengths,
            effective_lengths=transcripts.effective_lengths,
            fragment_lengths=likelihoods.fragment_lengths,
            **{field.name: getattr(table, field.name) for field in fields(table)},
        )


def read_archive(path: Path) -> Likelihoods:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            if arrays["format_version"] != FORMAT_VERSION:
                cause = (
                    f"its format, version {arrays['format_version']}, is newer than this program"
                )
                raise InputError(path, cause, "Upgrade bitseq-vb")
            about = json.loads(arrays["about"].tobytes())
            table = LikelihoodTable(
                log_scale=float(arrays["log_scale"]),
                **{
                    name: arrays[name].astype(kind, casting="equiv", copy=False)
                    for name, kind in _TABLE_TYPES.items()
                },
            )
            transcripts = Transcripts(
                about["names"],
                arrays["lengths"],
                arrays["effective_lengths"],
                about["genes"],
                about["sequence_hash"],
                about["name_hash"],
            )
            _check(table, transcripts)
            rest = (
                about["left_out"],
                about["library"],
                arrays["fragment_lengths"],
                about["warnings"],
            )
            return Likelihoods(table, transcripts, *rest)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
        cause = f"this is not a whole likelihood file of ours ({error})"
        raise InputError(path, cause, "Write it again with `bitseq-vb likelihoods`") from error


def _check(table: LikelihoodTable, transcripts: Transcripts) -> None:
    """Kernels trust their arrays, so a stored table must earn it."""
    rows, entries, count = len(table.fragments), len(table.transcripts), len(transcripts.names)
    per_transcript = table.log_normalisers, transcripts.lengths, transcripts.effective_lengths
    fits = (
        table.row_edges.shape == (rows + 1,)
        and table.fragments.shape == table.log_noise.shape == (rows,)
        and table.transcripts.shape == table.log_weights.shape == (entries,)
        and all(array.shape == (count,) == (len(transcripts.genes),) for array in per_transcript)
        and table.row_edges[[0, -1]].tolist() == [0, entries]
        and table.row_sizes.min() >= 0
        and table.fragments.min() > 0
        and np.all((table.transcripts >= 0) & (table.transcripts < count))
        and np.all((table.log_weights <= 0) & (table.log_weights > -50))
        and np.all(table.log_noise <= 0)
        and np.all(np.abs(table.log_normalisers) < 50)
        and np.all(transcripts.effective_lengths > 0)
    )
    if not fits:
        raise ValueError("its arrays do not fit together")
