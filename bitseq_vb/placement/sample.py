"""What every door returns. Nothing after this knows which door was used."""

from dataclasses import dataclass, replace

import numpy as np

from bitseq_vb.arrays import Item
from bitseq_vb.placement.long.pricing import Priced, price_long_reads
from bitseq_vb.placement.placements import KINDS, Spool
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.genome.reference import Genome
from bitseq_vb.targets.transcriptome import Transcriptome

TALLY = np.dtype(
    [
        # Placed fragments, by the set of kinds among their placements.
        ("by_kinds", np.int64, 1 << KINDS),
        *((name, np.int64) for name in ("unaligned", "qc_failed", "discordant", "shared_names")),
        ("too_short", np.int64),  # Fragments with no read long enough to seed.
        # The rest describe the placed fragments.
        *((name, np.int64) for name in ("orphans", "several_hits", "hits_omitted", "spliced")),
        *((name, np.int64) for name in ("like_noise", "single_bases", "no_primary")),
        # These are of alignments to a genome.
        *(
            (name, np.int64)
            for name in ("on_transcripts", "spliced_on_exons", "at_known_junctions")
        ),
        ("extra_parts", np.int64),  # Those of long reads, beyond the first of each.
    ]
)


@dataclass(frozen=True)
class Sample:
    name: str
    """For messages."""
    transcriptome: Transcriptome
    spool: Spool
    tally: Item
    warnings: list[str]
    genome: Genome | None = None
    """If there is one, the placements are on any of its targets, and not only on transcripts."""
    reach: int | None = None
    """How far from an exon a fragment's middle can be seen, if the door does not see everywhere."""
    long_reads: Priced | None = None

    def with_long_reads(self, workers: Workers) -> "Sample":
        """Any long reads that wait in the spool join its other fragments."""
        if not self.spool.long_reads.fragments.size:
            return self
        lengths = self.transcriptome.sequences.lengths
        counted_to = self.genome.counted_to if self.genome else np.arange(len(lengths))
        return replace(self, long_reads=price_long_reads(self.spool, lengths, counted_to, workers))
