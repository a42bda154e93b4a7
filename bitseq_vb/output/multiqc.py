"""A sample's rows in MultiQC, as custom content, so that they appear under our own name."""

from pathlib import Path
from typing import Any

from bitseq_vb.output.metrics import origin_percents, outcome_percents, protocol_of, strand_percent
from bitseq_vb.output.quantification import Quantification
from bitseq_vb.output.salmon import write_json

MULTIQC_JSON = "aux_info/bitseq_vb_mqc.json"
GENERAL_STATISTICS_JSON = "aux_info/bitseq_vb_general_mqc.json"

# MultiQC puts names into its page as they are.
_NO_MARKUP = str.maketrans("<>&\"'", "‹›＆”’")
_WHOLE = {"format": "{:,.0f}"}
_PERCENT = {"min": 0, "max": 100, "suffix": "%"}
_OF_KNOWN_ORIGIN = "Of the fragments that are mature RNA or background"
_COLUMNS: dict[str, dict[str, Any]] = {
    "fragments": {"title": "Fragments", "description": "In the input files", **_WHOLE},
    "assigned": {"title": "Assigned", "description": "Of all, to transcripts", **_PERCENT},
    "background": {"title": "Background", "description": "Of all, unspliced or DNA", **_PERCENT},
    "novel": {"title": "Novel", "description": "Long reads of no annotated isoform", **_PERCENT},
    "unaligned": {"title": "Unaligned", **_PERCENT},
    "wrong_strand": {"title": "Wrong strand", **_PERCENT},
    "noise": {"title": "Noise", "description": "Too poor a match for any transcript", **_PERCENT},
    "unspliced": {"title": "Unspliced", "description": _OF_KNOWN_ORIGIN, **_PERCENT},
    "intergenic": {"title": "Intergenic", "description": _OF_KNOWN_ORIGIN, **_PERCENT},
    "protocol": {"title": "Protocol", "description": "What a read is"},
    "library": {"title": "Library", "description": "The library type, in salmon's codes"},
    "strand_rate": {
        "title": "Strand rate",
        "description": "Fragments on the library's usual strand; 50% if it is unstranded",
        **_PERCENT,
    },
    "sense": {"title": "Sense", "description": "Fragments on the sense strand", **_PERCENT},
    "fragment_length": {"title": "Fragment length", "description": "The mean", **_WHOLE},
    "converged": {"title": "Converged"},
}
_GENERAL_COLUMNS = ("assigned", "strand_rate", "unspliced")


def write_multiqc_row(result: Quantification, folder: Path, sample: str) -> None:
    """MultiQC cleans the sample's name, and joins the files that share an id into one table."""
    (folder / MULTIQC_JSON).parent.mkdir(exist_ok=True)
    name, row = sample.translate(_NO_MARKUP), _row(result)
    section = {
        "id": "bitseq_vb",
        "section_name": "bitseq-vb",
        "description": "estimates transcript abundances by collapsed variational Bayes.",
        "plot_type": "table",
        "pconfig": {"id": "bitseq_vb_table", "title": "bitseq-vb: samples"},
        "headers": _COLUMNS,
        "data": {name: row},
    }
    write_json(folder / MULTIQC_JSON, section)
    general = {
        "id": "bitseq_vb_general",
        "namespace": "bitseq-vb",
        "plot_type": "generalstats",
        "headers": {column: _COLUMNS[column] for column in _GENERAL_COLUMNS},
        "data": {name: {column: row[column] for column in _GENERAL_COLUMNS if column in row}},
    }
    write_json(folder / GENERAL_STATISTICS_JSON, general)


def _row(result: Quantification) -> dict[str, Any]:
    row: dict[str, Any] = outcome_percents(result.ledger) | origin_percents(result.ledger)
    row["fragments"] = result.ledger["total"]
    if library := result.likelihoods.library:
        row |= {"protocol": protocol_of(library), "library": library["type"]}
        row |= {"strand_rate": strand_percent(library), "sense": 100 * library["sense_share"]}
        if library["fragment_length"]:
            row["fragment_length"] = library["fragment_length"]["mean"]
    row["converged"] = "no" if result.fit.unconverged else "yes"
    return {
        column: round(value, 2) if isinstance(value, float) else value
        for column in _COLUMNS
        if (value := row.get(column)) is not None
    }
