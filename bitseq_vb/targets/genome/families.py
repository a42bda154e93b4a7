"""How much of the exons' sequence occurs at more than one locus."""

import numpy as np

from bitseq_vb.formats.bases import Sequences
from bitseq_vb.targets.genome.intervals import holding, merged
from bitseq_vb.targets.genome.reference import Genome
from bitseq_vb.targets.transcriptome import shared_fraction


def repeated_share(genome: Genome) -> float:
    """Roughly. Copies that lie on opposite strands are found through their transcripts' bases."""
    exons, chains = genome.index.exons, genome.sequences
    starts, _ = merged(exons["start"], exons["start"] + exons["size"])
    _, chosen = np.unique(holding(starts, exons["start"]), return_index=True)
    exons = exons[chosen]  # One exon of each that overlap.
    firsts = chains.starts[exons["target"]] + exons["offset"]
    return shared_fraction(Sequences(chains.packed, firsts, exons["size"].astype(np.int64)))
