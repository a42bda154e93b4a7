"""Genes, their symbols and their biotypes, as FASTA headers give them."""

import re
from collections import Counter
from sys import intern

from bitseq_vb.formats.annotation.features import Labels

# The transcript, the gene, three other names, the symbol and the length. Others have bars too.
_GENCODE = re.compile(r"[^|\s]+\|([^|\s]+)(?:\|[^|\s]*){3}\|([^|\s]*)\|\d+(?:\|([^|\s]*)|$)")
# Ensembl's `gene:ID`, gffread's and WormBase's `gene=ID`, and NCBI's `[gene=SYMBOL]`.
_GENE = re.compile(r"gene(?<=\sgene)[:=](\S+)|gene(?<=\[gene)=([^\]\t]+)")
_SYMBOL = re.compile(r" gene_(?:symbol|name)[:=](\S+)")
_BIOTYPE = re.compile(r" gene_(?:bio)?type[:=](\S+)")
# NCBI's tag or number for the locus, Phytozome's name for it, and the ID that gffread keeps.
_LOCUS_PATTERNS = r"\[locus_tag=([^\]\s]+)", r"[=,](GeneID:\d+)", r" locus=(\S+)", r"^gene-(\S+)"
_LOCI = tuple(map(re.compile, _LOCUS_PATTERNS))


def labels_in_titles(titles: list[str]) -> list[Labels]:
    """What each header line says of its gene."""
    labels, loci, unknown = [], {}, Labels()
    for index, title in enumerate(titles):
        if "|" in title and (gencode := _GENCODE.match(title)):
            gene, symbol, last = gencode.groups("")
            # The file of coding transcripts lists their regions in place of a biotype.
            biotype = "protein_coding" if ":" in last else last
        elif " " in title or "\t" in title:
            gene, symbol = found.groups("") if (found := _GENE.search(title)) else ("", "")
            if not gene or title.startswith("gene-"):
                loci[index] = next(filter(None, (_first(locus, title) for locus in _LOCI)), "")
            gene, symbol = gene or symbol, symbol or _first(_SYMBOL, title)
            biotype = _first(_BIOTYPE, title)
        else:
            labels.append(unknown)
            continue
        labels.append(Labels(intern(gene), intern(symbol), intern(biotype)))

    # A symbol names a gene only if no other locus has it too.
    sharing = Counter(gene for gene, _ in {(labels[i].gene, locus) for i, locus in loci.items()})
    for index, locus in loci.items():
        if locus and (not labels[index].gene or sharing[labels[index].gene] > 1):
            labels[index] = labels[index]._replace(gene=locus)
    return labels


def genes_in_titles(titles: list[str]) -> list[str]:
    return [labels.gene for labels in labels_in_titles(titles)]


def _first(pattern: re.Pattern[str], title: str) -> str:
    found = pattern.search(title)
    return found[1] if found else ""
