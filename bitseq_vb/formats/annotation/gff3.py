"""The transcripts of a GFF3, whose features are joined by Parent links, in any order."""

import re
from collections.abc import Iterator
from itertools import chain
from sys import intern
from urllib.parse import unquote

from bitseq_vb.formats.annotation.features import Feature, Labels, Spellings, versioned
from bitseq_vb.formats.annotation.lines import CDS, GENE, TRANSCRIPT, UTR, Row

# Ensembl's and WormBase's prefixes, and NCBI's. An ID such as gene-12 is somebody's own numbering.
_PREFIX = re.compile(r"^(?:(?i:transcript|gene|pseudogene|cds):|(?:rna|gene|cds)-(?!\d+$))")
_DEEPEST_NESTING = 4
_BLANK = Row._make([""] * len(Row._fields))


class Gff3Features:
    def __init__(self, with_spellings: bool) -> None:
        self._with_spellings = with_spellings
        self._rows: dict[str, Row] = {}
        """Genes and transcripts, by ID."""
        self._wholes: list[tuple[int, str, int]] = []
        self._parts: list[tuple[int, str, int]] = []
        self._proteins: list[tuple[str, str, str]] = []
        self._features: dict[str, Feature] = {}
        self.spellings = [Spellings() for _ in range(5)]
        self.loci = Spellings()

    def add(self, number: int, row: Row, kind: int) -> None:
        if kind <= UTR and row.Parent:
            self._parts.append((number, row.Parent, kind))
            if kind == CDS:
                self._proteins.append((row.Parent, row.ID, row.protein_id))
        elif name := row.ID or (row.transcript_id or row.locus_tag) * (kind <= UTR):
            earlier = self._rows.setdefault(name, row)
            if row.Parent and row.Parent not in earlier.Parent.split(","):
                self._rows[name] = earlier._replace(Parent=f"{earlier.Parent},{row.Parent}")
            # A coding sequence with no parent, as Prokka writes them, is a transcript by itself.
            (self._parts if kind <= UTR else self._wholes).append((number, name, kind))
            if kind == CDS:
                self._proteins.append((name, "", row.protein_id))

    def owners(self) -> list[tuple[int, Feature]]:
        """Each row with the transcripts that it describes. Genes stand in if there is none."""
        self._link_stray_transcripts()
        if self._with_spellings:
            for name in self._rows:
                self._feature(name)
            for parents, name, protein in self._proteins:
                feature = self._feature(self._known(parents)[0])
                for alias in (_plain(name), protein):
                    self.spellings[-1].add(alias, feature)
        owners = sorted(self._owning_ids())
        owners = owners or [(number, name) for number, name, kind in self._wholes if kind == GENE]
        return [(number, self._feature(name)) for number, name in owners]

    def _link_stray_transcripts(self) -> None:
        """Prokka's mRNA has no parent. The feature below it lists both it and its gene."""
        lists = chain((row.Parent for row in self._rows.values()), (p[0] for p in self._proteins))
        for listed in [set(parents.split(",")) for parents in lists if "," in parents]:
            genes = [name for name in listed if self._rows.get(name, _BLANK).type == "gene"]
            for name in listed if len(genes) == 1 else ():
                if (row := self._rows.get(name, _BLANK)).type == "mRNA" and not row.Parent:
                    self._rows[name] = row._replace(Parent=genes[0])

    def _owning_ids(self) -> Iterator[tuple[int, str]]:
        with_transcripts = set()
        for number, name, kind in self._wholes:
            if kind == TRANSCRIPT:
                with_transcripts.update(self._rows[name].Parent.split(","))
                yield number, name
        for number, parents, kind in self._parts:
            for parent in self._known(parents):
                if kind < CDS or parent not in with_transcripts:
                    yield number, parent

    def _known(self, parents: str) -> list[str]:
        """TAIR lists a protein among a coding sequence's parents, and that is no transcript."""
        listed = parents.split(",")
        return [parent for parent in listed if parent in self._rows] or listed

    def _feature(self, name: str) -> Feature:
        """Describe a feature the first time that it is asked for, and note its spellings."""
        if name in self._features:
            return self._features[name]
        row, short = self._rows.get(name, _BLANK), _plain(name)
        unprefixed, by_attribute, by_id, by_name, _ = self.spellings
        own = _unescaped(row.transcript_id)
        for top in self._tops(name):
            feature = Feature(own or short, self._labels(row, top))
            self._features.setdefault(name, feature)
            if not self._with_spellings:
                break
            unprefixed.add(versioned(short, row.version), feature)
            if own != short:
                by_attribute.add(versioned(own, row.version), feature)
            if name != short:
                by_id.add(unquote(name), feature)
            if top != name:
                by_name.add(unquote(row.Name), feature)
            else:
                for alias in (feature.labels.gene, row.locus_tag, feature.labels.symbol):
                    self.loci.add(alias, feature)
        return self._features[name]

    def _labels(self, row: Row, top: str) -> Labels:
        above = self._rows.get(top, _BLANK)
        gene = _unescaped(above.gene_id) or _plain(top)
        symbol = above.gene_name or row.gene_name or above.Name * above.type.endswith("gene")
        biotype = above.gene_biotype or above.biotype or row.gene_biotype or row.biotype
        return Labels(intern(gene), intern(_unescaped(symbol)), intern(biotype))

    def _tops(self, name: str) -> list[str]:
        """The features at the top of its Parent links: a miRNA's gene is its precursor's parent."""
        tops = [name]
        for _ in range(_DEEPEST_NESTING):
            above = [
                parent
                for top in tops
                for parent in (self._rows.get(top, _BLANK).Parent or top).split(",")
                if parent
            ]
            if above in (tops, []):
                break
            tops = list(dict.fromkeys(above))[:2]  # Two are enough to show a conflict.
        return tops


def _plain(name: str) -> str:
    return _unescaped(_PREFIX.sub("", name))


def _unescaped(text: str) -> str:
    """An escaped tab or line break would break our tables."""
    return " ".join(unquote(text).split()) if "%" in text else text
