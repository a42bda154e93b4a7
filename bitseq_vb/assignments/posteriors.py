"""Each placement's posterior probability, from its own likelihood and the fitted abundances.

The fit saw likelihoods that were merged in bins, so at its weights the posteriors would miss a
minor isoform's count by about 1%. The weights are adjusted until the sums are the counts.
"""

import numpy as np
from scipy.special import digamma

from bitseq_vb.arrays import Floats, Ints, edges_of
from bitseq_vb.assignments.by_name import ENTRY, ByName
from bitseq_vb.assignments.placements import WEIGHED, KeptPlacements
from bitseq_vb.models.abundance.fit import NOISE_PRIOR
from bitseq_vb.output.quantification import Quantification
from bitseq_vb.placement.placements import Placed
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.per_thread import PerThread
from bitseq_vb.runtime.ragged import take_rows
from bitseq_vb.runtime.workers import Workers

LEAST_POSTERIOR = 1e-9
_UNIT = 2.0**32
"""Sums are integers, so that they do not depend on the order of the batches."""
_MOST_PASSES = 40
_RELATIVE_ERROR, _ABSOLUTE_ERROR = 1e-4, 2e-5
_BACKGROUND_ERROR = 0.01
"""Its columns are reported only in sums."""
_DAMPING = 2 / 3
"""Two rivals that each took a whole Newton step would overshoot twofold."""


def assign(
    kept: KeptPlacements,
    result: Quantification,
    representative: Ints,
    readings: Ints,
    into: ByName,
    workers: Workers,
) -> None:
    """File each fragment's placements with their posteriors, the likeliest first."""
    fit = result.fit
    counts = np.concatenate([fit.counts, fit.background, [fit.noise]])
    stands_for = np.append(representative, np.arange(len(representative), len(counts)))
    totals = np.bincount(stands_for, counts, len(counts))
    start = np.bincount(stands_for, _fitted_weights(result, counts), len(counts))
    errors = np.where(stands_for < len(representative), _ABSOLUTE_ERROR, _BACKGROUND_ERROR)
    weights = _adjusted(kept, start, totals, errors + _RELATIVE_ERROR * totals, workers)

    # Placements name the first of identical transcripts, and each of them gets its share.
    copies, members = np.bincount(stands_for), np.argsort(stands_for, kind="stable")
    members, member_edges = members.astype(np.int32), edges_of(copies)
    shares = (counts + 1e-30) / (totals + 1e-30 * copies)[stands_for]
    is_shown = np.append(result.counts > 0, np.ones(len(counts) - len(result.counts), np.bool_))

    def file(placed: Placed) -> None:
        fragments, placements = placed
        _share_out(placed, weights, np.zeros((2, len(weights)), np.int64))
        columns = placements["column"].astype(np.int64)
        owners = np.repeat(np.arange(len(fragments)), fragments["placements"])
        owners, placements = owners.repeat(copies[columns]), placements.repeat(copies[columns])
        placements["column"] = take_rows(members, member_edges, columns)
        placements["weight"] *= shares[placements["column"]]
        placements = placements.take(np.lexsort((-placements["weight"], owners)))
        is_kept = is_shown[placements["column"]] & (placements["weight"] >= LEAST_POSTERIOR)
        is_kept |= np.diff(owners, prepend=-1) > 0
        words = np.compress(is_kept, placements).view(np.int32)

        entries = np.zeros(len(fragments), ENTRY)
        entries["name"], entries["reading"] = fragments["name"], readings[fragments["lane"]]
        entries["items"] = np.bincount(owners[is_kept], minlength=len(fragments))
        entries["words"] = entries["items"] * (WEIGHED.itemsize // 4)
        squares = words.astype(np.int64) ** 2
        entries["digest"] = np.add.reduceat(squares, edges_of(entries["words"])[:-1])
        into.add(entries, words)

    for _ in kept.map(file, workers):
        pass


def _fitted_weights(result: Quantification, counts: Floats) -> Floats:
    """Those of the variational fixed point, for each column and then for noise."""
    table, priors = result.likelihoods.table, np.full(len(counts), result.inference.prior)
    priors[table.transcript_count : -1] += table.background["prior_fragments"]
    priors[-1] = NOISE_PRIOR
    logs = digamma(counts + priors) - np.append(table.log_normalisers, 0)
    return np.exp(np.where(counts > 0, np.maximum(logs, -200), -200))


def _adjusted(
    kept: KeptPlacements, weights: Floats, counts: Floats, errors: Floats, workers: Workers
) -> Floats:
    """Damped Newton steps on each log weight alone, whose derivative is its count's variance."""
    for _ in range(_MOST_PASSES):
        sums, variances = _moments(kept, weights, workers)
        if (np.abs(sums - counts) <= errors).all():
            break
        steps = np.log((counts + 1e-6) / (sums + 1e-6)) * (sums + 1e-3) / (variances + 1e-3)
        weights = weights * np.exp(np.clip(_DAMPING * steps, -2, 2))
    return weights


def _moments(kept: KeptPlacements, weights: Floats, workers: Workers) -> Floats:
    moments = PerThread(lambda: np.zeros((2, len(weights)), np.int64))
    list(kept.map(lambda placed: _share_out(placed, weights, moments.own()), workers))
    return np.sum(moments.all, axis=0) / _UNIT


@kernel
def _share_out(placed: Placed, weights: Floats, moments: Ints) -> None:
    """Overwrite the likelihoods with posteriors, and add to each column's sum and variance."""
    stop = 0
    for fragment in placed.fragments:
        own, stop = placed.placements[stop : stop + fragment.placements], stop + fragment.placements
        total = noise = fragment.noise * weights[-1]
        for placement in own:
            total += placement.weight * weights[placement.column]
        share = 0.0
        for index, placement in enumerate(own):
            posterior = placement.weight * weights[placement.column] / total
            placement.weight, share = posterior, share + posterior
            if index + 1 == len(own) or own[index + 1].column != placement.column:
                moments[0, placement.column] += round(_UNIT * share)
                moments[1, placement.column] += round(_UNIT * share * (1 - share))
                share = 0.0
        moments[0, -1] += round(_UNIT * noise / total)
        moments[1, -1] += round(_UNIT * noise / total * (1 - noise / total))
