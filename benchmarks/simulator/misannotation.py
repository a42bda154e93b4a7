"""A transcriptome that its annotation gets partly wrong, as real ones do."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray

from benchmarks.sequences import CODES

HIDDEN_SHARE = 0.08  # of the isoforms that are not their gene's first
MOVED_5, MOVED_3 = 0.2, 0.25  # shares of the annotated ends that have another site
SHORTEST_MOVE, LONGEST_MOVE = 30, 600
SHORTEST_EXON = 40


class Form(NamedTuple):
    """An isoform with one choice of ends."""

    isoform: str
    share: float  # of the isoform's molecules
    bases: NDArray[np.uint8]


class Isoform(NamedTuple):
    gene: str
    contig: str
    reverse: bool
    exons: list[list[int]]
    lines: list[str]


def read_isoforms(gtf: Path) -> dict[str, Isoform]:
    isoforms: dict[str, Isoform] = {}
    for line in gtf.read_text().splitlines(keepends=True):
        contig, _, feature, first, last, _, strand, _, attributes = line.split("\t")
        if feature == "exon":
            named = dict(re.findall(r'(\w+) "([^"]*)"', attributes))
            new = Isoform(named["gene_id"], contig, strand == "-", [], [])
            isoform = isoforms.setdefault(named["transcript_id"], new)
            isoform.exons.append([int(first) - 1, int(last)])
            isoform.lines.append(line)
    return isoforms


def choose_annotated(isoforms: dict[str, Isoform], random: np.random.Generator) -> list[str]:
    """Every gene keeps at least one isoform."""
    seen: dict[str, int] = defaultdict(int)
    annotated = []
    for name, isoform in isoforms.items():
        seen[isoform.gene] += 1
        if seen[isoform.gene] == 1 or random.random() >= HIDDEN_SHARE:
            annotated.append(name)
    return annotated


def true_forms(
    isoforms: dict[str, Isoform], genome: Path, move_ends: bool, random: np.random.Generator
) -> list[Form]:
    """Isoforms that share an annotated end share its true sites."""
    sites: dict[tuple[str, int, int], list[tuple[int, float]]] = {}

    def moves(isoform: Isoform, side: int) -> list[tuple[int, float]]:
        """How far outwards each true site lies from the left (0) or right (1) end; its share."""
        key = isoform.gene, side, sorted(isoform.exons)[-side][side]
        if key not in sites:
            moved = random.random() < (MOVED_3 if side != isoform.reverse else MOVED_5)
            size = np.exp(random.uniform(np.log(SHORTEST_MOVE), np.log(LONGEST_MOVE)))
            share = (move_ends and moved) * random.choice([1, random.uniform(0.2, 0.8)])
            sites[key] = [(0, 1 - share), (int(size * random.choice([-1, 1])), share)]
        return [site for site in sites[key] if site[1] > 0]

    forms = []
    with pysam.FastaFile(str(genome)) as contigs:
        for name, isoform in isoforms.items():
            for left, left_share in moves(isoform, 0):
                for right, right_share in moves(isoform, 1):
                    bases = _spliced(contigs, isoform, left, right)
                    forms.append(Form(name, left_share * right_share, bases))
    return forms


def _spliced(
    contigs: pysam.FastaFile, isoform: Isoform, left: int, right: int
) -> NDArray[np.uint8]:
    exons = [list(exon) for exon in sorted(isoform.exons)]
    first, last = exons[0], exons[-1]
    first[0] = max(0, min(first[0] - left, max(first[0], first[1] - SHORTEST_EXON)))
    last[1] = max(last[1] + right, min(last[1], last[0] + SHORTEST_EXON))
    text = "".join(contigs.fetch(isoform.contig, start, stop) for start, stop in exons)
    bases = CODES[np.frombuffer(text.encode(), np.uint8)]
    return 3 - bases[::-1] if isoform.reverse else bases
