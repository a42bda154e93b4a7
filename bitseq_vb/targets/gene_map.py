"""Genes from a file that the user gives: a GTF, a GFF3 or a table."""

import re
from dataclasses import dataclass
from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation import Links, read_gff3, read_gtf
from bitseq_vb.formats.delimited import open_text
from bitseq_vb.formats.names import UNMATCHED, match_names
from bitseq_vb.targets.gene_table import GeneTable

LOW_SHARE = 0.9
"""Below this share of transcripts matched, the map is likely of another release."""

_FEATURE = re.compile(r"(?:[^\t]*\t){3}\d+\t\d+\t[^\t]*\t[-+.?]\t[012.]\t(.*)")
_GFF3_ATTRIBUTE = re.compile(r'"?\s*\w+=')
_RIGHT_MAP = "Give the annotation that the transcripts were made from"


@dataclass(frozen=True)
class GeneMap:
    path: Path
    contents: list[Links] | GeneTable
    """An annotation's links under each spelling of its transcripts, the best first; or a table."""

    def genes_of(self, names: list[str]) -> tuple[list[str], list[str]]:
        """Each transcript's gene, or an empty string; and any warnings."""
        warnings = []
        if isinstance(self.contents, GeneTable):
            links, doubts = self.contents.links_for(names)
            spellings, warnings = [links], [f"{self.path}: {doubt}" for doubt in doubts]
        else:
            spellings = self.contents
        genes = [""] * len(names)
        for links in spellings:
            self._fill(genes, names, links)

        missing = [name for name, gene in zip(names, genes, strict=True) if not gene]
        if len(missing) == len(names):
            example = next((name for links in spellings for name in links.genes), None)
            theirs = f"; its own are named like {example[:80]!r}" if example else ""
            cause = f"it gives a gene for none of the transcripts, such as {names[0]!r}{theirs}"
            raise InputError(self.path, cause, _RIGHT_MAP)
        if len(names) - len(missing) < LOW_SHARE * len(names):
            warnings.append(
                f"{self.path} gives no gene for {len(missing):,} of {len(names):,} transcripts, "
                f"such as {missing[0]!r}, so each stands alone in genes.tsv. {_RIGHT_MAP}."
            )
        return genes, warnings

    def _fill(self, genes: list[str], names: list[str], links: Links) -> None:
        waiting, offered = [i for i, gene in enumerate(genes) if not gene], list(links.genes)
        matches = match_names([names[index] for index in waiting], offered).tolist()
        for index, match in zip(waiting, matches, strict=True):
            if match == UNMATCHED:
                continue
            name = offered[match]
            genes[index] = links.genes[name]
            if name in links.rivals:
                both = f"{genes[index]!r} and {links.rivals[name]!r}"
                cause = f"the transcript {name!r} is given two genes, {both}"
                raise InputError(self.path, cause, "Give each transcript one gene")


def read_gene_map(path: Path) -> GeneMap:
    """The format is told from the contents, not from the file's name."""
    with open_text(path) as text:
        feature = next(filter(None, map(_FEATURE.match, text.opening)), None)
        if not feature:
            return GeneMap(path, GeneTable.read(path, text))
        is_gff3 = _GFF3_ATTRIBUTE.match(feature[1]) or feature[1] == "."
        spellings = read_gff3(text.lines) if is_gff3 else read_gtf(text.lines)
    if not any(links.genes for links in spellings):
        needed = "an ID" if is_gff3 else "both a transcript_id and a gene_id"
        raise InputError(path, f"no feature has {needed}", _RIGHT_MAP)
    return GeneMap(path, spellings)
