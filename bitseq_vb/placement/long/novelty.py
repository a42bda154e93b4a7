"""The odds that a long read is of an isoform that the annotation lacks.

There are two signs: a stretch that differs from the nearest transcript, and a clip where that
transcript goes on. Errors, adapters and tails make small ones, and exons are of any size.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records

LONGEST_CLIP = 200
"""No adapter with its barcode and tail is usually longer."""
_JUNK_SHARE = 0.01
"""Of the ends of ordinary reads, those with something of any length joined on."""
_SMALL_EXON = 12


@dataclass(frozen=True)
class Novelty:
    usual_stretch: float
    usual_clips: Floats
    """With `clip_spreads`, at the 5' and the 3' end."""
    clip_spreads: Floats

    @classmethod
    def learn(cls, error_rate: float, clips: Ints) -> Self:
        """From the shorter half of each end's histogram of clips, which novel reads spare."""
        cumulative = np.cumsum(clips, axis=1)
        quartile, median = ((cumulative < q * cumulative[:, -1:]).sum(axis=1) for q in (0.25, 0.5))
        return cls(1 + 50 * error_rate, median, 10.0 + 2 * (median - quartile))

    def log_odds(self, parts: Records) -> Floats:
        """log p(part | a novel isoform) − log p(part | its best hit's transcript), if over 0."""
        stretches, scale = parts["stretch"].astype(np.float64), self.usual_stretch + 4
        by_error = 6 / scale * np.maximum((stretches + 4) / scale, 1) ** -7
        odds = _exon_density(stretches) / by_error

        excess = np.maximum(parts["clips"] - self.usual_clips, 0)
        by_adapter = 1.5 / self.clip_spreads * (1 + excess / self.clip_spreads) ** -4
        by_exon = _exon_density(excess)
        # Errors near a transcript's end stop an alignment a little short of it.
        goes_on = parts["rooms"] > _SMALL_EXON + 3 * self.usual_stretch
        at_ends = goes_on * by_exon / (by_adapter + _JUNK_SHARE * by_exon)
        return np.log(np.maximum((odds + at_ends[:, 0] + at_ends[:, 1]) / 2, 1))


def _exon_density(sizes: Floats) -> Floats:
    """Even in the logarithm of the size, and fading out below that of a small exon."""
    return sizes**3 / (sizes**4 + _SMALL_EXON**4) / np.log(100)
