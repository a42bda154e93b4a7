"""Telling a small genome that was given with -t from a few long transcripts."""

import re

import numpy as np

from bitseq_vb.arrays import Records
from bitseq_vb.errors import InputError
from bitseq_vb.placement.placements import LONGEST_FRAGMENT
from bitseq_vb.placement.sample import Sample
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.transcriptome import GIVE_AS_GENOME

_MOST_SEGMENTS, _SHORTEST_GENOME = 12, 3_000
_VIRAL_LENGTHS = 29_000, 750_000
"""From a coronavirus to the largest phage."""
# The genome of a small virus is often one RNA, so its title alone does not count against it.
_GENOME_TITLE = re.compile(
    r"chr(\d+|[XYM])(\s|$)|(?i:genome(\s|$)|(bacterio)?phage|.*phi-?x|(?!.*virus).*complete genome)"
)
_TRANSCRIPT_TITLE = re.compile(r"^(ENS[A-Z]*T|[NX][MR]_)\d|\b(mRNA|cdna|transcript)\b")
_MARGIN = 500
"""Near a transcript's ends, coverage falls off and single reads all point inwards."""
_PARTS, _MOST_FOLD = 32, 4
_BIN, _LEAST_IN_BIN, _LEAST_BINS = 200, 10, 3
_ONE_SIDED = 0.9


def refuse_small_genome(sample: Sample, workers: Workers) -> None:
    """A reference that looks like a genome is refused unless its reads show single RNAs.

    Any other short list of sequences is refused only if its reads show genes on both strands.
    """
    names, titles = sample.transcriptome.names, sample.transcriptome.titles
    lengths = sample.transcriptome.sequences.lengths
    if len(names) > _MOST_SEGMENTS or lengths.max() < _SHORTEST_GENOME:
        return
    if any(map(_TRANSCRIPT_TITLE.search, titles)):
        return
    is_viral = _VIRAL_LENGTHS[0] <= lengths.min() and lengths.max() <= _VIRAL_LENGTHS[1]
    is_suspect = is_viral or all(map(_GENOME_TITLE.match, titles))
    placements = sample.spool.some_placements(workers)
    busiest = int(np.bincount(placements["transcript"], minlength=1)[: len(names)].argmax())
    own, length = placements[placements["transcript"] == busiest], int(lengths[busiest])
    if _has_genes_on_both_strands(own, length):
        sign = "its reads lie on one strand in some parts and on the other strand in others"
    elif is_suspect and not _is_one_rna(own, length):
        sign = "its reads do not cover one strand from end to end, as a transcript's would"
    else:
        return
    cause = f"this looks aligned to a genome: {names[busiest]} has {length:,} bases, and {sign}"
    raise InputError(sample.name, cause, GIVE_AS_GENOME)


def _has_genes_on_both_strands(placements: Records, length: int) -> bool:
    inner = placements[(placements["start"] >= _MARGIN) & (placements["start"] < length - _MARGIN)]
    codes = 2 * (inner["start"] // _BIN) + (inner["kind"] & 1)
    counts = np.bincount(codes, minlength=2 * (length // _BIN + 1)).reshape(-1, 2)
    counts = counts[counts.sum(axis=1) >= _LEAST_IN_BIN]
    bins = (counts >= _ONE_SIDED * counts.sum(axis=1, keepdims=True)).sum(axis=0)
    return bool(bins.min() >= max(_LEAST_BINS, 0.1 * len(counts)) and 2 * bins.sum() > len(counts))


def _is_one_rna(placements: Records, length: int) -> bool:
    """Whether they lie on one strand, and cover it about evenly."""
    if np.bincount(placements["kind"] & 1, minlength=2).max() < _ONE_SIDED * len(placements):
        return False
    starts = placements["start"].astype(np.int64)
    # A placement too long to record in full is taken to reach the end.
    is_capped = placements["length"] == LONGEST_FRAGMENT
    stops = np.sort(np.where(is_capped, length, starts + placements["length"]))
    places = np.arange(_MARGIN, length - _MARGIN)
    depths = np.searchsorted(np.sort(starts), places, "right") - np.searchsorted(stops, places)
    means = np.array([part.mean() for part in np.array_split(depths, _PARTS) if len(part)])
    has_no_gap = len(means) and np.mean(depths == 0) < 0.01
    return bool(has_no_gap and means.max() <= _MOST_FOLD * means.min())
