"""Samples' names and conditions, from a sample sheet."""

import re
import unicodedata
from dataclasses import replace

from bitseq_vb.errors import InputError
from bitseq_vb.formats.table import plain_title
from bitseq_vb.settings import PathLike
from bitseq_vb.study.folders import ResultFolder
from bitseq_vb.study.sheet import folder_name, read_designs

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
    spellings: dict[str, str] = {}
    conditions = {}
    for name, design in designs.items():
        cells = (" ".join(design[title].split()) for title in varying or chosen if title in design)
        condition = unicodedata.normalize("NFC", ", ".join(cells))
        conditions[name] = spellings.setdefault(condition.casefold(), condition)
    return conditions


def as_in_sheet(
    samples: list[ResultFolder], sheet: PathLike, column: str | None
) -> list[ResultFolder]:
    """The samples with the sheet's names and conditions. Its other rows are passed over."""
    conditions = read_conditions(sheet, column)
    names = {folder_name(name): name for name in conditions} | {name: name for name in conditions}
    described = []
    for sample in samples:
        if (name := names.get(unicodedata.normalize("NFC", sample.name))) is None:
            remedy = "Add its row, or give each folder the --name that it has in the sheet"
            raise InputError(sheet, f"no row is called {sample.name!r}", remedy)
        described.append(replace(sample, name=name, condition=conditions[name]))
    return described
