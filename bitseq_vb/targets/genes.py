"""Genes, as FASTA headers give them."""

import re

# Ensembl's `gene:ID`, gffread's `gene=ID` and NCBI's `[gene=ID]`.
_LABELLED = re.compile(r"gene(?<=[\s\[]gene)[:=]([^\s\]]+)")
# The transcript, the gene, four other names and the length. Other headers have bars too.
_GENCODE = re.compile(r"[^|\s]+\|([^|\s]+)(?:\|[^|\s]*){4}\|\d+(?:\||$)")


def genes_in_titles(titles: list[str]) -> list[str]:
    """The gene of each header line, or an empty string."""
    found = (
        ("|" in title and _GENCODE.match(title)) or _LABELLED.search(title) for title in titles
    )
    return [match[1] if match else "" for match in found]
