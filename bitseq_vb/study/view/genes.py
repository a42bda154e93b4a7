"""Finding the gene that a user means."""

from collections import defaultdict
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from bitseq_vb.assignments.summary import Summary
from bitseq_vb.errors import InputError
from bitseq_vb.formats.names import without_version

_MOST_SUGGESTED, _LEAST_LIKENESS = 5, 0.6


class Gene(NamedTuple):
    name: str
    symbol: str
    transcripts: list[int]


def find_gene(wanted: str, summary: Summary, folder: Path) -> Gene:
    """By its id, its symbol or one of its transcripts; failing those, in any case or version."""
    genes = [gene or name for gene, name in zip(summary.genes, summary.names, strict=True)]
    short_names = [name.partition("|")[0] for name in summary.names]
    every = genes, summary.symbols, summary.names, short_names
    # Only ids have versions. The symbols AL627309.1 and AL627309.3 are two genes.
    for spell, spellings in ((str, every), (str.casefold, every), (_plain, (genes, short_names))):
        key = spell(wanted.strip())
        for names in spellings if key else ():
            found = sorted({genes[row] for row, name in enumerate(names) if spell(name) == key})
            if len(found) > 1:
                cause = f"{len(found)} genes go by {wanted!r}: {', '.join(found[:20])}"
                raise InputError(folder, cause, "Give one of these ids")
            if found:
                rows = [row for row, gene in enumerate(genes) if gene == found[0]]
                return Gene(found[0], max(summary.symbols[row] for row in rows), rows)

    near = _near(wanted, [*genes, *summary.symbols])
    remedy = f"Similar names are {', '.join(near)}" if near else f"Its genes are like {genes[0]}"
    if not any(summary.symbols):
        remedy += ". It has no symbols, which `quant --gene-map` takes from an annotation"
    raise InputError(folder, f"it has no gene named {wanted!r}", remedy)


def _plain(name: str) -> str:
    return without_version(name).casefold()


def _near(wanted: str, names: list[str]) -> list[str]:
    spelled = defaultdict(set)
    for name in filter(None, names):
        spelled[name.casefold()].add(name)
    near = get_close_matches(wanted.casefold(), spelled, _MOST_SUGGESTED, _LEAST_LIKENESS)
    return [min(spelled[name]) for name in near]
