"""The transcripts of a GTF, whose every line names its transcript and its gene."""

from sys import intern

from bitseq_vb.formats.annotation.features import Feature, Labels, Spellings, versioned
from bitseq_vb.formats.annotation.lines import GENE, Row

_PLACEHOLDER = "unknown_transcript_1"
"""NCBI gives this one name to the coding sequences of many genes."""
_UNKNOWN = Labels()


class GtfFeatures:
    def __init__(self, with_spellings: bool) -> None:
        self._with_spellings = with_spellings
        self._labels: dict[str, Labels] = {}
        self._genes: list[tuple[int, Feature]] = []
        self._owners: list[tuple[int, Feature]] = []
        self._by_id, self._by_protein, self.loci = Spellings(), Spellings(), Spellings()
        self.spellings = [self._by_id, self._by_protein]

    def add(self, number: int, row: Row, kind: int) -> None:
        name = "" if row.transcript_id == _PLACEHOLDER else row.transcript_id
        feature = Feature(name or row.gene_id, self._labels_of(row))
        is_gene = kind == GENE and not name
        if feature.name:
            (self._genes if is_gene else self._owners).append((number, feature))
        if self._with_spellings:
            if not is_gene:
                self._by_id.add(versioned(name, row.version) or row.gene_id, feature)
            self._by_protein.add(row.protein_id, feature)
            if is_gene or row.protein_id:
                for alias in (row.gene_id, row.locus_tag, feature.labels.symbol):
                    self.loci.add(alias, feature)

    def owners(self) -> list[tuple[int, Feature]]:
        """Each row with the transcript that it describes. Genes stand in if there is none."""
        return self._owners or self._genes

    def _labels_of(self, row: Row) -> Labels:
        """From a gene's first line, as NCBI gives the biotype only on the gene's own."""
        known = self._labels.get(row.gene_id, _UNKNOWN) if row.gene_id else _UNKNOWN
        symbol = known.symbol or row.gene_name
        labels = row.gene_id, symbol, known.biotype or intern(row.gene_biotype or row.biotype)
        if labels != known:
            known = self._labels[row.gene_id] = Labels(*labels)
        return known
