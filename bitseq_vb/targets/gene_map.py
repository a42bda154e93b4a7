"""Genes from a file that the user gives: a GTF, a GFF3 or a table."""

import re
from dataclasses import dataclass
from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.formats.annotation.features import Annotation, Labels, Spellings
from bitseq_vb.formats.annotation.reader import open_annotation, parse_annotation
from bitseq_vb.formats.names import UNMATCHED, match_names, without_version
from bitseq_vb.formats.text import as_text
from bitseq_vb.runtime.workers import SERIAL, Workers
from bitseq_vb.targets.gene_table import GeneTable

LOW_SHARE = 0.9
"""Below this share of transcripts matched, the map is likely of another release."""

# As in NCBI's cds_from_genomic and rna_from_genomic files: lcl|CONTIG_cds_ACCESSION_NUMBER.
_ACCESSION = re.compile(r"(?:lcl\|)?\S+?_(?:cds|[a-z]+rna)_(\S+)_\d+")
_RIGHT_MAP = "Give the annotation that the transcripts were made from"


@dataclass(frozen=True)
class GeneMap:
    path: Path
    contents: Annotation | GeneTable

    def labels_of(
        self, names: list[str], in_titles: list[str] | None = None
    ) -> tuple[list[Labels], list[str]]:
        """Each transcript's gene, symbol and biotype; and any warnings.

        `in_titles` are the genes of the FASTA's headers, which join NCBI's numbered entries.
        """
        warnings = []
        if isinstance(self.contents, GeneTable):
            links, unsure = self.contents.links_for(names)
            spellings, warnings = [links], [f"{self.path}: {text}" for text in unsure]
        else:
            spellings = self.contents.spellings
        labels = [Labels()] * len(names)
        for links in spellings:
            self._fill(labels, names, links)
        if isinstance(self.contents, Annotation):
            _fill_numbered(labels, names, in_titles or [""] * len(names), self.contents)

        missing = [name for name, label in zip(names, labels, strict=True) if not label.gene]
        if len(missing) == len(names):
            raise InputError(self.path, self._why_none(names, spellings), _RIGHT_MAP)
        if len(names) - len(missing) < LOW_SHARE * len(names):
            warnings.append(
                f"{self.path} gives no gene for {len(missing):,} of {len(names):,} transcripts, "
                f"such as {missing[0]!r}, so each stands alone in genes.tsv. {_RIGHT_MAP}."
            )
        return labels, warnings

    def _fill(self, labels: list[Labels], names: list[str], links: Spellings) -> None:
        waiting = [index for index, label in enumerate(labels) if not label.gene]
        offered = list(links.features)
        matches = match_names([names[index] for index in waiting], offered).tolist()
        for index, match in zip(waiting, matches, strict=True):
            if match == UNMATCHED:
                continue
            name = offered[match]
            labels[index] = links.features[name].labels
            if name in links.rivals:
                both = f"{labels[index].gene!r} and {links.rivals[name]!r}"
                cause = f"the transcript {name!r} is given two genes, {both}"
                raise InputError(self.path, cause, "Give each transcript one gene")

    def _why_none(self, names: list[str], spellings: list[Spellings]) -> str:
        cause = f"it gives a gene for none of the transcripts, such as {names[0]!r}"
        offered = [name for links in spellings for name in links.features]
        for name in offered:
            if without_version(name) == without_version(names[0]):
                return f"{cause}, as its versions differ: it has {name!r}"
        if isinstance(self.contents, Annotation) and self.contents.transcripts:
            offered = [self.contents.transcripts[0].name]
        return cause + "".join(f"; its own are named like {name[:80]!r}" for name in offered[:1])


def _fill_numbered(
    labels: list[Labels], names: list[str], in_titles: list[str], annotation: Annotation
) -> None:
    """Join NCBI's entries by their accession, or by their locus where several genes share that."""
    for index, name in enumerate(names):
        accession = None if labels[index].gene else _ACCESSION.fullmatch(name)
        if not accession and (labels[index].gene or not name.startswith("lcl|")):
            continue
        tries = [(links, accession[1]) for links in annotation.spellings if accession]
        tries += [(annotation.loci, key) for key in (in_titles[index], accession and accession[1])]
        for links, key in tries:
            if key in links.features and key not in links.rivals:
                labels[index] = links.features[key].labels
                break
        else:
            # Several loci fit, as when a gene is on an alternate contig too. The header decides.
            if any(key in links.features for links, key in tries):
                labels[index] = Labels(in_titles[index])


def read_gene_map(path: Path, workers: Workers = SERIAL) -> GeneMap:
    with open_annotation(path) as (file, is_gff3):
        if is_gff3 is None:
            with as_text(file, path) as text:
                return GeneMap(path, GeneTable.read(path, text))
        annotation = parse_annotation(file, path, is_gff3, workers)
    if not any(links.features for links in annotation.spellings):
        needed = "an ID" if is_gff3 else "both a transcript_id and a gene_id"
        raise InputError(path, f"no feature has {needed}", _RIGHT_MAP)
    return GeneMap(path, annotation)
