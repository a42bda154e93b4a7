"""The genes of transcripts, as a GTF or a GFF3 gives them."""

import re
import sys
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import unquote


class Links:
    """The gene of each transcript."""

    def __init__(self) -> None:
        self.genes: dict[str, str] = {}
        self.rivals: dict[str, str] = {}
        """A second gene. Annotations have oddities, so it is a fault only in a transcript used."""

    def add(self, transcript: str, gene: str) -> None:
        if transcript and gene and self.genes.setdefault(transcript, sys.intern(gene)) != gene:
            self.rivals.setdefault(transcript, gene)


def _gtf_attribute(key: str) -> re.Pattern[str]:
    # Beginning with the key makes the search fast. The look back rules out such as `ref_gene_id`.
    return re.compile(rf'{key}(?<=[\s;"]{key}) +"*([^";\n]*)')


_TRANSCRIPT_ID, _GENE_ID, _VERSION = map(
    _gtf_attribute, ("transcript_id", "gene_id", "transcript_version")
)
_GFF3_ATTRIBUTE = re.compile(
    r"; *(ID|Parent|gene_id|geneID|transcript_id|(?:transcript_)?version)=([^;]*)"
)
_PARTS = frozenset(
    ("exon", "CDS", "five_prime_UTR", "three_prime_UTR", "UTR", "start_codon", "stop_codon")
)
# Ensembl's prefixes, and NCBI's. An ID such as gene-12 is somebody's own numbering.
_ID_PREFIX = re.compile(r"^(?:(?:transcript|gene):|(?:rna|gene)-(?!\d+$))")
_DEEPEST_NESTING = 4


def read_gtf(lines: Iterable[str]) -> list[Links]:
    links = Links()
    said_of_transcript = said_of_gene = "\0"
    for line in lines:
        # Nine lines in ten repeat what the one before said.
        if said_of_transcript in line and said_of_gene in line:
            continue
        transcript = _TRANSCRIPT_ID.search(line)
        if transcript and (gene := _GENE_ID.search(line)) and not line.startswith("#"):
            version = _VERSION.search(line)
            links.add(_versioned(transcript[1], version[1] if version else ""), gene[1].strip())
            said_of_transcript = line[transcript.start() - 1 : transcript.end() + 1]
            said_of_gene = line[gene.start() - 1 : gene.end() + 1]
    return [links]


class _Feature(NamedTuple):
    parents: str
    gene_id: str
    transcript_id: str
    version: str


def read_gff3(lines: Iterable[str]) -> list[Links]:
    """A FASTA may name a transcript by its ID without the prefix, its transcript_id or its ID."""
    features = _read_features(lines)
    unprefixed, by_attribute, by_id = Links(), Links(), Links()
    for name, feature in features.items():
        short = _ID_PREFIX.sub("", name)
        for gene in _genes_above(name, features):
            unprefixed.add(_versioned(unquote(short), feature.version), gene)
            if feature.transcript_id != short:
                by_attribute.add(_versioned(unquote(feature.transcript_id), feature.version), gene)
            if name != short:
                by_id.add(unquote(name), gene)
    return [unprefixed, by_attribute, by_id]


def _read_features(lines: Iterable[str]) -> dict[str, _Feature]:
    """The genes and transcripts, by ID."""
    features: dict[str, _Feature] = {}
    for line in lines:
        fields = line.split("\t", 3)
        if len(fields) < 4 or fields[2] in _PARTS or line.startswith("#"):
            continue
        attributes = fields[3].rstrip().rpartition("\t")[2].strip('"')
        found = dict(_GFF3_ATTRIBUTE.findall(";" + attributes))
        if name := found.get("ID"):
            parents = found.get("Parent", "")
            if name in features and features[name].parents not in ("", parents):
                parents = f"{features[name].parents},{parents}"
            features[name] = _Feature(
                sys.intern(parents),
                sys.intern(found.get("gene_id") or found.get("geneID", "")),
                found.get("transcript_id", ""),
                found.get("transcript_version") or found.get("version", ""),
            )
    return features


def _genes_above(name: str, features: dict[str, _Feature]) -> list[str]:
    """The features at the top of its Parent links: a miRNA's gene is its precursor's parent."""
    tops = [name]
    for _ in range(_DEEPEST_NESTING):
        above = [
            parent
            for top in tops
            for parent in ((top in features and features[top].parents) or top).split(",")
            if parent
        ]
        if above == tops:
            break
        tops = list(dict.fromkeys(above))[:2]  # Two are enough to show a conflict.
    return [
        unquote((top in features and features[top].gene_id) or _ID_PREFIX.sub("", top))
        for top in tops
    ]


def _versioned(name: str, version: str) -> str:
    """Ensembl's annotations keep apart the version that its FASTA files append."""
    name, suffix = name.strip(), f".{version.strip()}"
    return name + suffix if name and version and not name.endswith(suffix) else name
