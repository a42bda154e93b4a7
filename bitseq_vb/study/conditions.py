"""Samples' conditions, from a sample sheet."""

import re
import unicodedata

from bitseq_vb.errors import InputError
from bitseq_vb.formats.table import plain_title
from bitseq_vb.settings import PathLike
from bitseq_vb.study.sheet import read_designs

# Titles that say what was done to a sample. The first pattern that a sheet has is the one used.
_CONDITION_TITLES = ("conditions?", "groups?", "treatments?|genotype|tissue|celltype|time(point)?")


def read_conditions(sheet: PathLike, column: str | None = None) -> dict[str, str]:
    """Each sample's condition, by its name. It is empty where the sheet gives none."""
    designs = read_designs(sheet)
    titles = list(dict.fromkeys(title for design in designs.values() for title in design))
    patterns = [re.escape(plain_title(column))] if column else _CONDITION_TITLES
    found = ([t for t in titles if re.fullmatch(pattern, plain_title(t))] for pattern in patterns)
    chosen = next(filter(None, found), [])
    if column and not chosen:
        remedy = f"Choose one of {', '.join(titles)}" if titles else "Add it"
        raise InputError(sheet, f"no sample has a value in a column {column!r}", remedy)
    varying = [t for t in chosen if len({design.get(t) for design in designs.values()}) > 1]
    # Control and control are one condition, but Aa and aa are two genotypes.
    spelled = str if "genotype" in map(plain_title, chosen) else str.casefold
    spellings: dict[str, str] = {}
    conditions = {}
    for name, design in designs.items():
        cells = (" ".join(design[title].split()) for title in varying or chosen if title in design)
        condition = unicodedata.normalize("NFC", ", ".join(cells))
        conditions[name] = spellings.setdefault(spelled(condition), condition)
    return conditions
