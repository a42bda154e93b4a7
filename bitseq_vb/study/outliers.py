"""Samples that stand apart from the rest of a study, and the reason in plain words."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.study.folders import ResultFolder
from bitseq_vb.study.similarity import Similarity

Finding = tuple[int, str]

_SPREADS = 4
"""An outlier is at least this many robust standard deviations from the other samples."""
_MOST_OUTLIERS = 1 / 3
"""More samples than this share are a part of the study, however they differ from the rest."""
_SMALLEST_DISTANCE = 0.1
"""Near copies of one sample must not make every real replicate look far away."""
_SAMPLES_PER_NEIGHBOUR = 50
_NEARER_BY = 1.5
_SHALLOWER_BY = 5
_PERCENTAGE_POINTS = 15


def find_outliers(samples: Sequence[ResultFolder], similarity: Similarity) -> dict[int, list[str]]:
    """The reasons for each sample that has any, by its number. Of two, neither is the odd one."""
    if len(samples) < 3:
        return {}
    conditions = np.array([sample.condition for sample in samples])
    reasons = defaultdict(list)
    for number, reason in (
        *_isolated(similarity.distances, conditions),
        *_like_another_condition(similarity.distances, conditions),
        *_shallow(samples),
        *_odd_percents(samples, similarity),
    ):
        reasons[number].append(reason)
    return dict(sorted(reasons.items()))


def _isolated(distances: Floats, conditions: np.ndarray) -> Iterator[Finding]:
    """Far from its neighbours. A condition unlike the others is a result, and no fault."""
    size = len(distances)
    peers = (conditions[:, None] == conditions).sum(axis=1) - 1
    # In a large study a few samples may fail alike, so more than the nearest is asked.
    ranks = np.clip(peers, 1, 1 + size // _SAMPLES_PER_NEIGHBOUR)
    rising = np.sort(distances)
    gaps = np.log(np.maximum(rising[np.arange(size), ranks], _SMALLEST_DISTANCE))
    # A few samples tell the usual gap only roughly.
    least = np.log(1.5 + 2 / size)
    ratios = np.exp([_excess(gaps, sample, least) for sample in range(size)])
    # Two that are much nearer to each other than to any third are only a loose pair.
    far = (ratios > 1) & ((ranks > 1) | (2 * rising[:, 1] > rising[:, 2]))
    for condition in set(conditions[peers == 1]):
        # When one of two replicates fails, the sound one is left without a neighbour too.
        if far[pair := np.flatnonzero(conditions == condition)].all():
            far[pair[distances[pair].sum(axis=1).argmin()]] = False
    for sample in np.flatnonzero(far).tolist() if far.mean() <= _MOST_OUTLIERS else ():
        times = f"{ratios[sample]:.1f} times"
        yield sample, f"Its expression is {times} as far from the nearest samples as is usual here."


def _like_another_condition(distances: Floats, conditions: np.ndarray) -> Iterator[Finding]:
    """Nearer to most of another condition than to most of its own.

    In a paired design each sample is near one sample of the other condition, which is not enough.
    """
    members = {name: np.flatnonzero(conditions == name) for name in sorted(set(conditions) - {""})}
    groups = {name: numbers for name, numbers in members.items() if len(numbers) > 1}
    for own, numbers in groups.items():
        for sample in numbers.tolist():
            to_own = np.quantile(distances[sample, numbers[numbers != sample]], 0.5, method="lower")
            to_others = {
                name: np.quantile(distances[sample, others], 0.5, method="higher")
                for name, others in groups.items()
            }
            nearest = min(to_others, key=to_others.__getitem__)
            if nearest != own and _NEARER_BY * max(to_others[nearest], _SMALLEST_DISTANCE) < to_own:
                yield sample, f"It is labelled {own}, but is more like the samples of {nearest}."


def _shallow(samples: Sequence[ResultFolder]) -> Iterator[Finding]:
    depths = np.array([sample.meta["num_mapped"] for sample in samples])
    for sample, depth in enumerate(depths):
        if _SHALLOWER_BY * depth < (usual := np.median(np.delete(depths, sample))):
            yield sample, f"It has {depth:,} assigned fragments, where {usual:,.0f} is usual."


def _odd_percents(samples: Sequence[ResultFolder], similarity: Similarity) -> Iterator[Finding]:
    measures: dict[str, list[float | None]] = {
        "Its assigned share is {}": [sample.percents["assigned"] for sample in samples],
        "Its unspliced share is {}": [sample.origin.get("unspliced") for sample in samples],
        "Its intergenic share is {}": [sample.origin.get("intergenic") for sample in samples],
        "Its strand rate is {}": [sample.strand_percent for sample in samples],
        "It lacks {} of the expressed transcripts": list(100 * similarity.missing),
    }
    for sentence, percents in measures.items():
        known = [sample for sample, percent in enumerate(percents) if percent is not None]
        values = np.array([percents[sample] for sample in known], float)
        for at, sample in enumerate(known if len(known) > 2 else ()):
            excess = _excess(values, at, _PERCENTAGE_POINTS)
            if excess and np.mean(np.abs(values - values[at]) < abs(excess) / 2) <= _MOST_OUTLIERS:
                own, usual = f"{values[at]:.0f}%", f"{values[at] - excess:.0f}%"
                yield sample, f"{sentence.format(own)}, where {usual} is usual."


def _excess(values: Floats, at: int, least: float) -> float:
    """One value less the median of the others, or 0 if that is within their spread or `least`."""
    others = np.delete(values, at)
    usual = np.median(others)
    spread = 1.4826 * np.median(np.abs(others - usual))
    excess = float(values[at] - usual)
    return excess if abs(excess) > max(least, _SPREADS * spread) else 0.0
