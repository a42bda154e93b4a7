"""The transcripts of a GTF, whose every line names its transcript and its gene."""

from sys import intern

from bitseq_vb.formats.annotation.features import Feature, Labels, Spellings, versioned
from bitseq_vb.formats.annotation.lines import GENE, Row

_PLACEHOLDER = "unknown_transcript_1"
"""NCBI gives this one name to the coding sequences of many genes."""


class GtfFeatures:
    def __init__(self) -> None:
        self._by_name: dict[str, Feature] = {}
        self._genes: dict[int, Feature] = {}
        self._owners: list[tuple[int, Feature]] = []
        self._by_id, self._by_protein, self.loci = Spellings(), Spellings(), Spellings()
        self.spellings = [self._by_id, self._by_protein]

    def add(self, number: int, row: Row, kind: int) -> None:
        name = "" if row.transcript_id == _PLACEHOLDER else row.transcript_id
        feature = self._by_name.get(name or row.gene_id)
        if not feature or feature.labels.gene != row.gene_id:
            feature = Feature(name or row.gene_id, self._labels(row))
            self._by_id.add(versioned(name, row.version) or row.gene_id * (kind != GENE), feature)
            for alias in (row.gene_id, row.locus_tag, row.gene_name):
                self.loci.add(alias, feature)
        if row.protein_id:
            self._by_protein.add(row.protein_id, feature)
        if kind == GENE and not name:
            self._genes[number] = feature
        elif feature.name:
            self._owners.append((number, self._by_name.setdefault(feature.name, feature)))

    def owners(self) -> list[tuple[int, Feature]]:
        """Each row with the transcript that it describes. Genes stand in if there is none."""
        return self._owners or [pair for pair in self._genes.items() if pair[1].name]

    def _labels(self, row: Row) -> Labels:
        """NCBI gives a gene's biotype only on the gene's own line."""
        earlier = self.loci.features.get(row.gene_id)
        known = earlier.labels if earlier and earlier.labels.gene == row.gene_id else Labels()
        biotype = row.gene_biotype or known.biotype or row.biotype
        return Labels(intern(row.gene_id), intern(row.gene_name or known.symbol), intern(biotype))
