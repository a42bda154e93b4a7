"""Genes, as FASTA headers give them."""

import re

_ENSEMBL = re.compile(r"\s\[?gene[:=]([^\s\]]+)")
_GENCODE = re.compile(r"[^|\s]+\|([^|\s]+)(?:\|[^|\s]*){4}")


def genes_in_titles(titles: list[str]) -> list[str]:
    """The gene of each GENCODE or Ensembl header line, or an empty string."""
    found = (
        _GENCODE.match(title) or _ENSEMBL.search(title) if "|" in title or "gene" in title else None
        for title in titles
    )
    return [match[1] if match else "" for match in found]
