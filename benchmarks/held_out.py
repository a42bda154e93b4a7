"""Whether the bias model predicts real fragments that it was not fitted to."""

import tempfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pysam

from benchmarks.tables import markdown
from bitseq_vb import Inference, Reading
from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.library.model import learn_library
from bitseq_vb.likelihood.build import tabulate
from bitseq_vb.models.abundance.fit import NOISE_PRIOR, components_for, fit_abundances
from bitseq_vb.placement.alignments.reader import SampleReader
from bitseq_vb.placement.placements import Spool
from bitseq_vb.placement.sample import Sample
from bitseq_vb.progress import SILENT
from bitseq_vb.runtime.workers import SERIAL


def held_out_table(files: Sequence[Path], fasta: Path) -> str:
    sequences, rows = read_fasta(fasta, SERIAL), []
    for path in files:
        with tempfile.TemporaryDirectory() as folder, Spool(None) as one, Spool(None) as other:
            fitted, held_out = (
                SampleReader(sequences, spool, SERIAL, None, SILENT).read([str(half)])
                for spool, half in zip((one, other), split_by_name(path, Path(folder)), strict=True)
            )
            plain, biased = (log_likelihood(fitted, held_out, bias) for bias in (False, True))
        rows.append([path.name, f"{plain:.3f}", f"{biased:.3f}", f"{biased - plain:+.3f}"])
    return markdown(["Nats per held-out fragment", "No bias", "Bias", "Gain"], rows)


def split_by_name(path: Path, folder: Path) -> list[Path]:
    halves = [folder / "fitted.bam", folder / "held_out.bam"]
    with (
        pysam.AlignmentFile(str(path)) as records,
        pysam.AlignmentFile(str(halves[0]), "wbu", template=records) as even,
        pysam.AlignmentFile(str(halves[1]), "wbu", template=records) as odd,
    ):
        for record in records:
            name = str(record.query_name).removesuffix("/1").removesuffix("/2")
            (odd if zlib.crc32(name.encode()) % 2 else even).write(record)
    return halves


def log_likelihood(fitted: Sample, held_out: Sample, bias: bool) -> float:
    """The mean over held-out fragments, under the other half's library model and abundances."""
    library, inference = learn_library(fitted, Reading(bias=bias), SERIAL), Inference()
    table, _ = tabulate(fitted, library, SERIAL)
    fit = fit_abundances(table, components_for(table, inference), inference, SERIAL)
    weights, noise = fit.counts + inference.prior, fit.noise + NOISE_PRIOR

    table, _ = tabulate(held_out, library, SERIAL)
    rates = weights * np.exp(-table.log_normalisers)
    row_of = np.repeat(np.arange(len(table.fragments)), table.row_sizes)
    entries = np.exp(table.log_weights) * rates[table.transcripts]
    rows = np.bincount(row_of, entries, len(table.fragments)) + noise * np.exp(table.log_noise)
    total = table.fragments @ np.log(rows / (weights.sum() + noise)) + table.log_scale
    return float(total / table.fragments.sum())
