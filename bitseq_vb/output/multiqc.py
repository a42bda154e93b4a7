"""A sample's row in MultiQC, as custom content, so that it appears under our own name."""

from pathlib import Path
from typing import Any

from bitseq_vb.output.quantification import Quantification
from bitseq_vb.output.salmon import write_json

MULTIQC_JSON = "aux_info/bitseq_vb_mqc.json"

# MultiQC puts names into its page as they are.
_NO_MARKUP = str.maketrans("<>&\"'", "‹›＆”’")
_WHOLE = {"format": "{:,.0f}"}
_PERCENT = {"min": 0, "max": 100, "suffix": "%"}
_COLUMNS: dict[str, dict[str, Any]] = {
    "fragments": {"title": "Fragments", "description": "In the alignment files", **_WHOLE},
    "assigned": {"title": "Assigned", "description": "To transcripts", **_PERCENT},
    "unaligned": {"title": "Unaligned", **_PERCENT},
    "wrong_strand": {"title": "Wrong strand", **_PERCENT},
    "noise": {"title": "Noise", "description": "Too poor a match for any transcript", **_PERCENT},
    "library": {"title": "Library", "description": "The library type, in salmon's codes"},
    "sense": {"title": "Sense", "description": "Fragments on the sense strand", **_PERCENT},
    "fragment_length": {"title": "Fragment length", "description": "The mean", **_WHOLE},
    "converged": {"title": "Converged"},
}


def write_multiqc_row(result: Quantification, folder: Path, sample: str) -> None:
    """MultiQC joins the files that share an id into one table."""
    (folder / MULTIQC_JSON).parent.mkdir(exist_ok=True)
    section = {
        "id": "bitseq_vb",
        "section_name": "bitseq-vb",
        "description": "estimates transcript abundances by collapsed variational Bayes.",
        "plot_type": "table",
        "pconfig": {"id": "bitseq_vb_table", "title": "bitseq-vb: samples"},
        "headers": _COLUMNS,
        "data": {sample.translate(_NO_MARKUP): _row(result)},
    }
    write_json(folder / MULTIQC_JSON, section)


def _row(result: Quantification) -> dict[str, Any]:
    ledger = result.ledger
    row: dict[str, Any] = {"fragments": ledger["total"]}
    for fate in ledger.keys() & _COLUMNS.keys():
        row[fate] = round(100 * ledger[fate] / ledger["total"], 2)
    if library := result.likelihoods.library:
        row |= {"library": library["type"], "sense": round(100 * library["sense_share"], 2)}
        if library["fragment_length"]:
            row["fragment_length"] = library["fragment_length"]["mean"]
    row["converged"] = "no" if result.fit.unconverged else "yes"
    return {column: row[column] for column in _COLUMNS if column in row}
