"""A table of transcripts and genes, whose columns are told apart by what they hold."""

import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation.features import Feature, Labels, Spellings
from bitseq_vb.formats.names import without_version
from bitseq_vb.formats.table import plain_title, read_table, steadiest_separators
from bitseq_vb.formats.text import Text

# Case matters: `na` and `nan` are genes of the fly.
_NO_GENE = frozenset(("", "NA", "N/A", "n/a", "#N/A", "NaN", "NULL", "None", "none", "-", "."))
# Titles without their punctuation, in lower case. An identifier is better than a symbol.
_GENE_TITLES = (
    re.compile(r"[a-z]*gene(stable)?ids?(version)?|entrez(id|gene)?"),
    re.compile(r"[a-z]*(gene|genename|symbol)s?"),
)
_NUMBER = re.compile(r"[\d.,]+")
_ROWS_ABOVE_BODY = 20
_FEATURE_WITH_SPACES = re.compile(r"(\S+\s+){3}\d+\s+\d+\s+\S+\s+[-+.?]\s+[012.]\s+\S")


@dataclass(frozen=True)
class GeneTable:
    rows: list[list[str]]
    """Titles and header included: they match no transcript, and so do no harm."""
    width: int
    rivals: tuple["GeneTable", ...] = ()
    """The table as other separators split it, if they do so as steadily: `T1,PIP1;2` has two."""

    @classmethod
    def read(cls, path: Path, text: Text) -> Self:
        remedy = "Give a GTF, a GFF3, or a table with a transcript and its gene on each line"
        if "".join(text.opening[:1]).startswith(">"):
            raise InputError(path, "this is a FASTA, not a gene map", remedy)
        if any(map(_FEATURE_WITH_SPACES.match, text.opening)):
            cause = "this looks like a GTF or a GFF3 whose tabs have become spaces"
            raise InputError(path, cause, "Give the annotation as it was downloaded")
        separators, tables = steadiest_separators(text.opening), []
        lines = list(text.lines)
        for separator in separators:
            split = read_table(path, Text(text.opening, iter(lines)), separators=separator)
            rows = [list(map(sys.intern, row.cells)) for row in split.rows if len(row.cells) > 1]
            tables += [cls(rows, max(map(len, rows[len(rows) // 2 :])))] if rows else []
        if not tables:
            raise InputError(path, "no line has two columns", remedy)
        return replace(tables[0], rivals=tuple(tables[1:]))

    def links_for(self, names: list[str]) -> tuple[Spellings, list[str]]:
        """The links from the column that holds these transcripts, and any warnings."""
        if not self.rivals:
            return self._links_for(names)
        stems = set(map(_stem, names))

        def names_set_apart(table: GeneTable) -> int:
            return len({_stem(c) for row in table.rows for c in row if " " not in c} & stems)

        return max(self, *self.rivals, key=names_set_apart)._links_for(names)

    def _links_for(self, names: list[str]) -> tuple[Spellings, list[str]]:
        exact, stems = set(names), set(map(_stem, names))

        def is_transcript(cell: str) -> bool:
            # A name without its version may still end like one, as the worm's Y74C9A.3 does.
            return _stem(cell) in stems or cell.casefold() in stems

        columns = [self._column(index) for index in range(self.width)]
        hits = [(sum(map(is_transcript, cells)), len(cells & exact)) for cells in map(set, columns)]
        key = hits.index(max(hits))
        body = next((row for row, cell in enumerate(columns[key]) if is_transcript(cell)), 0)
        others = [
            index for index in range(self.width) if index != key and any(columns[index][body:])
        ]
        gene, warnings = self._titled_gene(others, body), []
        if gene is None:
            # Row numbers, lengths and other spellings of the transcript are the last resort.
            likely = [
                index
                for index in others
                if hits[index][0] < hits[key][0] and not _are_numbers(columns[index][body:])
            ]
            gene = likely[0] if likely else (others or [key - 1])[-1]
            if len(likely) > 1 or (not likely and len(others) > 1):
                warnings.append(
                    f"genes were taken from column {gene + 1} (such as {columns[gene][body]!r}). "
                    "To choose a column, head it gene_id."
                )
        links = Spellings()
        for transcript, cell in zip(columns[key], columns[gene], strict=True):
            links.add(transcript, Feature(transcript, Labels("" if cell in _NO_GENE else cell)))
        return links, warnings

    def _column(self, index: int) -> list[str]:
        return [row[index] if index < len(row) else "" for row in self.rows]

    def _titled_gene(self, candidates: list[int], body: int) -> int | None:
        """The column that a header, somewhere above row `body`, says is the gene's."""
        for row in reversed(self.rows[: min(body, _ROWS_ABOVE_BODY)]):
            # R gives its row names no title.
            titles = [""] * (len(row) == self.width - 1) + row
            for pattern in _GENE_TITLES if len(titles) == self.width else ():
                for index in candidates:
                    if pattern.fullmatch(plain_title(titles[index])):
                        return index
        return None


def _stem(name: str) -> str:
    return without_version(name).casefold()


def _are_numbers(cells: list[str]) -> bool:
    return all(cell in _NO_GENE or _NUMBER.fullmatch(cell) for cell in cells)
