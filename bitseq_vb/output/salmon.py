"""The files that tximport, tximeta, edgeR and pytximport read as they read salmon's."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from bitseq_vb.formats.tsv import Column, write_tsv
from bitseq_vb.output.quantification import COUNT_DECIMALS, Quantification
from bitseq_vb.version import __version__

QUANT_SF = "quant.sf"
CMD_INFO = "cmd_info.json"
META_INFO = "aux_info/meta_info.json"
FORMAT_VERSION = 1
_TRACE_POINTS = 60


def write_salmon_files(result: Quantification, folder: Path, command: dict[str, Any]) -> None:
    numbers = {
        "Length": Column(result.likelihoods.transcripts.lengths),
        "EffectiveLength": Column(result.effective_lengths, 3),
        "TPM": Column(result.tpm, 6),
        "NumReads": Column(result.counts, COUNT_DECIMALS),
    }
    write_tsv(folder / QUANT_SF, {"Name": result.names}, numbers)
    (folder / META_INFO).parent.mkdir(exist_ok=True)
    # There is no salmon_version: any value would break tximport or credit the wrong program.
    program = {"program": "bitseq-vb", "version": __version__}
    write_json(folder / CMD_INFO, program | command | {"auxDir": "aux_info"})
    write_json(folder / META_INFO, program | _meta_info(result))


def write_json(path: Path, values: dict[str, Any]) -> None:
    """One key to a line."""
    lines = (
        f"  {json.dumps(key)}: {json.dumps(value, default=_plain)}" for key, value in values.items()
    )
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _plain(value: object) -> object:
    """Callers' settings may hold paths, and NumPy's numbers."""
    return value.item() if isinstance(value, np.generic) else str(value)


def _meta_info(result: Quantification) -> dict[str, Any]:
    likelihoods, fit, ledger = result.likelihoods, result.fit, result.ledger
    parts = ledger["total"] + ledger.get("extra_parts", 0)
    mixing = result.samples.mixing if result.samples else None
    lengths = likelihoods.fragment_lengths
    shown = lengths[: np.searchsorted(np.cumsum(lengths), 0.999) + 1]
    sweeps = np.unique(np.geomspace(1, len(fit.trace), _TRACE_POINTS).round().astype(int)).tolist()
    return {
        "format_version": FORMAT_VERSION,
        "num_targets": len(result.names),
        "num_valid_targets": len(result.names),
        "num_bootstraps": result.inference.samples,
        "samp_type": "gibbs" if result.inference.samples else "none",
        "index_seq_hash": likelihoods.transcripts.sequence_hash,
        "index_name_hash": likelihoods.transcripts.name_hash,
        "num_processed": parts,
        "num_mapped": round(ledger["assigned"]),
        "percent_mapped": round(100 * ledger["assigned"] / max(parts, 1), 4),
        "library_types": [likelihoods.library["type"]] if likelihoods.library else [],
        "ledger": ledger,
        "origin": {kind: round(share, 6) for kind, share in result.origin.items()},
        **asdict(result.inference.optimiser),
        "method": fit.method,
        "warm_up_method": fit.warm_up_method,
        "prior": result.inference.prior,
        "sample_seed": result.inference.seed,
        "bound": fit.bound,
        "iterations": fit.iterations,
        "passes": round(fit.passes, 1),
        "converged": not fit.unconverged,
        "stop_reason": "max_iterations" if fit.unconverged else "converged",
        "components": fit.components,
        "unconverged_components": fit.unconverged,
        "mixing": mixing._asdict() if mixing else None,
        "transcripts_with_gene": sum(map(bool, result.genes)),
        "transcripts_with_symbol": sum(map(bool, likelihoods.transcripts.symbols)),
        "warnings": result.warnings,
        "library": likelihoods.library,
        "fragment_lengths": shown.round(7).tolist(),
        "bound_by_sweep": [[sweep, round(fit.trace[sweep - 1][1], 6)] for sweep in sweeps],
    }
