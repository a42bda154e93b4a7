"""The coverage that the library model expects along each transcript, whatever the protocol."""

import numpy as np

from bitseq_vb.arrays import Floats, Ints, Records, balanced_ranges, edges_of
from bitseq_vb.assignments.placements import PAIR, REVERSE_READ
from bitseq_vb.library.protocol import Protocol
from bitseq_vb.library.protocols.long import LongReads
from bitseq_vb.placement.placements import INWARD, LONGEST_FRAGMENT, PLACEMENT, SINGLE
from bitseq_vb.runtime.workers import Workers

POINTS = 160
"""Coverage is given at the middles of this many equal parts of a transcript."""
_FEWEST_TRIALS = 600
_TRIALS_PER_BATCH = 1 << 18
_OVERHANG = 100
# Steps of these sizes fill the unit square evenly.
_PLASTIC = 1.324717957244746
_STEPS = 1 / _PLASTIC, 1 / _PLASTIC**2


def expected_coverage(
    protocol: Protocol,
    seen: Ints,
    targets: Ints,
    lengths: Ints,
    counts: Floats,
    workers: Workers,
) -> Floats:
    """For each of `targets`, the chance that one of its fragments covers each point.

    `seen` counts the sample's fragments by shape and length. Each target is tried at many places,
    and at more if its count is high, as chance then hides less of the detail.
    """
    trials = lengths * np.clip(np.sqrt(counts) / 8, 0.2, 8)
    trials = np.maximum(trials, _FEWEST_TRIALS).astype(np.int64)
    if isinstance(protocol, LongReads):
        trials = lengths + _OVERHANG
    cover = _by_ends if isinstance(protocol, LongReads) else _by_trials

    def work(rows: tuple[int, int]) -> Floats:
        own = slice(*rows)
        return cover(protocol, seen, targets[own], lengths[own], trials[own]).astype(np.float16)

    batches = balanced_ranges(edges_of(trials), int(trials.sum()) // _TRIALS_PER_BATCH + 1)
    return np.concatenate(list(workers.map(work, batches)))


def _by_trials(
    protocol: Protocol, seen: Ints, targets: Ints, lengths: Ints, trials: Ints
) -> Floats:
    rows, numbers = _numbered(trials)
    modelled, room = protocol.fragment_lengths(), lengths[rows]
    are_pairs = 2 * seen[PAIR].sum() > seen.sum()
    chances = seen[PAIR] if are_pairs else seen.sum(axis=0) - seen[PAIR]
    if is_modelled := are_pairs and len(modelled) > 0:
        chances = modelled
    cumulative = np.cumsum(chances)
    quantiles = (0.5 + numbers * _STEPS[0]) % 1 * cumulative[np.minimum(room, len(chances) - 1)]
    sizes = np.clip(np.searchsorted(cumulative, quantiles), 1, room)
    starts = ((numbers + 0.5) / trials[rows] * (room - sizes + 1)).astype(np.int64)

    placements = _placements(targets[rows], starts, sizes)
    if are_pairs:
        placements["kind"] = 2 * INWARD
    else:
        placements["reverse"] = numbers * _STEPS[1] % 1 * seen[PAIR + 1 :].sum() < (
            seen[REVERSE_READ].sum()
        )
        placements["kind"] += placements["reverse"]
    weights = np.exp(protocol.log_weights(placements)) * (room - sizes + 1)
    if is_modelled:  # The lengths were drawn at their own rates, which must not count twice.
        weights /= np.maximum(modelled[sizes], 1e-300)
    return _share_up_to(starts, weights, rows, lengths) - _share_up_to(
        starts + sizes, weights, rows, lengths
    )


def _by_ends(protocol: Protocol, _: Ints, targets: Ints, lengths: Ints, trials: Ints) -> Floats:
    """A long read's two ends are independent, so each is tried with the other held."""
    rows, numbers = _numbered(trials)
    starts, stops = numbers - _OVERHANG, numbers + 1
    at_5 = _placements(targets[rows], starts, lengths[rows] - starts)
    at_3 = _placements(targets[rows], np.maximum(stops - LONGEST_FRAGMENT, 0), stops)
    begun = _share_up_to(starts, np.exp(protocol.log_weights(at_5)), rows, lengths)
    return begun * (1 - _share_up_to(stops, np.exp(protocol.log_weights(at_3)), rows, lengths))


def _numbered(trials: Ints) -> tuple[Ints, Ints]:
    """Each trial's row, and its number there."""
    rows = np.repeat(np.arange(len(trials)), trials)
    return rows, np.arange(len(rows)) - edges_of(trials)[rows]


def _placements(targets: Ints, starts: Ints, sizes: Ints) -> Records:
    placements = np.zeros(len(targets), PLACEMENT)
    placements["transcript"], placements["start"] = targets, starts
    placements["length"], placements["kind"] = np.minimum(sizes, LONGEST_FRAGMENT), 2 * SINGLE
    return placements


def _share_up_to(places: Ints, weights: Floats, rows: Ints, lengths: Ints) -> Floats:
    """For each row and point, the share of the weight that lies at it or before."""
    points = np.clip(np.ceil(places * POINTS / lengths[rows] - 0.5), 0, POINTS).astype(np.int64)
    sums = np.bincount(rows * (POINTS + 1) + points, weights, len(lengths) * (POINTS + 1))
    sums = sums.reshape(-1, POINTS + 1).cumsum(axis=1)
    return sums[:, :-1] / np.maximum(sums[:, -1:], 1e-300)
