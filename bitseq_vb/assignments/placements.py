"""Keeping each fragment's own likelihoods, which the table merges with those of others."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records, edges_of
from bitseq_vb.library.model import Library
from bitseq_vb.likelihood.merging import LARGEST_DROP, LARGEST_NOISE_DROP
from bitseq_vb.placement.placements import COST_UNIT, LONGEST_FRAGMENT, SINGLE, Batches, Placed
from bitseq_vb.placement.sample import Sample

WEIGHED_FRAGMENT = np.dtype(
    [("name", np.int64), ("placements", np.int32), ("lane", np.int32), ("noise", np.float64)]
)
WEIGHED = np.dtype(
    [
        ("column", np.int32),
        ("target", np.int32),  # The transcript or the piece of genome that `start` is on.
        ("start", np.int32),
        ("weight", np.float32),  # Its likelihood over the fragment's highest; later its posterior.
        ("length", np.uint16),
        ("kind", np.uint8),
        ("reverse", np.bool_),
    ]
)
PAIR, FORWARD_READ, REVERSE_READ = SHAPES = range(3)

_ON_GENOME = -1


class KeptPlacements(Batches):
    """Takes batches from any thread."""

    def __init__(self, folder: Path | None) -> None:
        super().__init__(WEIGHED_FRAGMENT, WEIGHED, folder)
        self.lengths = np.zeros((len(SHAPES), LONGEST_FRAGMENT + 1), np.int64)
        """How many fragments on transcripts have each shape and length."""

    def keeper(
        self, spooled: Placed, sample: Sample, library: Library
    ) -> Callable[[Placed, Floats], None]:
        """Note where a batch lies on the genome, which is lost when it is given its columns."""
        keys = targets = np.zeros(0, np.int64)
        if sample.genome:
            on_genome = spooled.placements["transcript"] >= sample.genome.first_stretch
            names = np.repeat(spooled.fragments["name"], spooled.fragments["placements"])[on_genome]
            own = np.compress(on_genome, spooled.placements)
            # A spliced long read on no annotated gene loses its start as well.
            keys = np.append(_keys(names, own, own["start"]), _keys(names, own, 0 * own["start"]))
            order = np.argsort(keys, kind="stable")
            keys, targets = keys[order], np.tile(own["transcript"], 2)[order]
        owners = library.novel.owners if library.novel else np.zeros(0, np.int64)
        return partial(self._keep, len(sample.transcriptome.names), owners, keys, targets)

    def _keep(
        self,
        transcripts: int,
        novel_owners: Ints,
        keys: Ints,
        targets: Ints,
        placed: Placed,
        log_weights: Floats,
    ) -> None:
        fragments, placements = placed
        sizes, log_noise = fragments["placements"], fragments["noise_cost"] / -COST_UNIT
        owners, best = np.repeat(np.arange(len(sizes)), sizes), np.full(len(sizes), -np.inf)
        np.maximum.at(best, owners, log_weights)
        tops, is_counted = np.maximum(best, log_noise), best > -np.inf

        weighed = np.empty(len(placements), WEIGHED)
        for field in ("start", "length", "kind", "reverse"):
            weighed[field] = placements[field]
        weighed["column"] = weighed["target"] = placements["transcript"]
        weighed["weight"] = _likelihoods(tops[owners] - log_weights, LARGEST_DROP)
        later = np.flatnonzero(weighed["column"] >= transcripts)
        novel = np.minimum(weighed["column"][later] - transcripts, len(novel_owners))
        weighed["target"][later] = np.append(novel_owners, _ON_GENOME)[novel]
        lost = np.flatnonzero(weighed["target"] == _ON_GENOME)
        own = weighed.take(lost)
        wanted = _keys(fragments["name"][owners[lost]], own, own["start"])
        weighed["target"][lost] = targets[np.searchsorted(keys, wanted)]

        kept = np.empty(len(sizes), WEIGHED_FRAGMENT)
        for field in ("name", "placements", "lane"):
            kept[field] = fragments[field]
        kept["noise"] = _likelihoods(tops - log_noise, LARGEST_NOISE_DROP)
        kept, weighed = np.compress(is_counted, kept), np.compress(is_counted[owners], weighed)
        firsts = weighed.take(edges_of(kept["placements"])[:-1])
        firsts = np.compress(firsts["column"] < transcripts, firsts)
        shapes = np.where(firsts["kind"] >> 1 == SINGLE, FORWARD_READ + firsts["reverse"], PAIR)
        self.extend(Placed(kept, weighed))
        with self._lock:
            np.add.at(self.lengths, (shapes, firsts["length"]), 1)


def _likelihoods(drops: Floats, largest: float) -> Floats:
    """What the table leaves out is left out here."""
    return np.where(drops < largest, np.exp(-drops), 0)


def _keys(names: Ints, placements: Records, starts: Ints) -> Ints:
    places = starts.astype(np.int64) << 24 | placements["length"].astype(np.int64) << 8
    return names ^ (places | placements["kind"])
