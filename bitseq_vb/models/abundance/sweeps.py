"""The sampler's moves, on weights g whose shares are the abundances θ.

With p the likelihoods and k a row's fragments, the weights have the density

    Π_m g_m^(α − 1) exp(−g_m) · Π_n Z_n^k_n,    where    Z_n = Σ_m p_nm g_m,

which factorises over components once the noise transcript's weight is given.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bitseq_vb.arrays import Floats, Ints
from bitseq_vb.models.abundance.components import Rows
from bitseq_vb.models.abundance.overlaps import Columns
from bitseq_vb.runtime.jit import inlined, kernel, subroutine, summing_kernel

_LEAST_WEIGHT = 1e-150
"""Sparse priors draw weights that would underflow."""
_DEEPEST_LOG_ODDS = 230.0
"""Beyond this, the smaller of two weights may have been raised to `_LEAST_WEIGHT`."""
_IDLE_PAIR = 0.05
"""Two transcripts that together weigh less than this have nothing to trade."""
_MOST_SHRINKS = 100
_FEW_FRAGMENTS = 6
"""So few are quicker to assign one by one than by a binomial draw for each entry."""
_LANES = 8
"""Sums over a pair's rows are padded to a multiple of this, to fill vector registers."""
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


class Piece(NamedTuple):
    """Some whole components, with rows and columns counted from the piece's first."""

    rows: Rows
    columns: Columns
    pairs: Ints


class Scratch(NamedTuple):
    z: Floats
    cumulative: Floats
    """The running sum of p g along one row."""
    touched: Ints
    """The rows that list either of a pair. The remaining fields have an item for each."""
    fragments: Floats
    rest: Floats
    """The share of Z that is not the pair's."""
    first: Floats
    """With `second`, p / Z of the two transcripts."""
    second: Floats


def scratch_for(piece: Piece) -> Scratch:
    longest = 2 * int(np.diff(piece.columns.edges).max()) + _LANES
    return Scratch(
        np.empty(len(piece.rows.fragments)),
        np.empty(np.diff(piece.rows.edges).max() + 1),
        np.empty(longest, np.uint32),
        *np.empty((4, longest)),
    )


@kernel
def sweep(
    piece: Piece,
    prior: float,
    noise_weight: float,
    sweeps: int,
    weights: Floats,
    counts: Ints,
    scratch: Scratch,
    random: Generator,
) -> int:
    """Advance `weights`, and fill `counts` with the last assignment. Returns its count of noise."""
    noise = 0
    for _ in range(sweeps):
        _sum_rows(piece.rows, weights, noise_weight, scratch.z)
        for pair in range(len(piece.pairs)):
            a, b = piece.pairs[pair, 0], piece.pairs[pair, 1]
            if weights[a] + weights[b] > _IDLE_PAIR:
                _trade(piece, a, b, prior, weights, scratch, random)
        noise = _assign(piece.rows, weights, noise_weight, counts, scratch.cumulative, random)
        for column, count in enumerate(counts):
            weights[column] = max(random.standard_gamma(prior + count), _LEAST_WEIGHT)
    return noise


@kernel
def share_rows(
    wholes: Rows,
    shares: Rows,
    weights: Floats,
    noise_weight: float,
    counts: Ints,
    z: Floats,
    cumulative: Floats,
    random: Generator,
) -> None:
    """Fill `counts` with a draw of the fragments that each share gets of its whole row's."""
    _sum_rows(shares, weights, noise_weight, z)
    _assign(wholes, z, 0.0, counts, cumulative, random)


@inlined
def _sum_rows(rows: Rows, weights: Floats, noise_weight: float, z: Floats) -> None:
    for row in range(len(z)):
        total = rows.noise[row] * noise_weight
        for entry in range(np.uint64(rows.edges[row]), np.uint64(rows.edges[row + 1])):
            total += rows.likelihoods[entry] * weights[rows.columns[entry]]
        z[row] = total


@inlined
def _assign(
    rows: Rows,
    weights: Floats,
    noise_weight: float,
    counts: Ints,
    cumulative: Floats,
    random: Generator,
) -> int:
    """Share out each row's fragments in proportion to p g. Returns those that went to noise."""
    counts[:] = 0
    noise = 0
    for row in range(len(rows.fragments)):
        start, size = rows.edges[row], rows.edges[row + 1] - rows.edges[row]
        total = cumulative[0] = rows.noise[row] * noise_weight
        for at in range(size):
            entry = np.uint64(start + at)
            total += rows.likelihoods[entry] * weights[rows.columns[entry]]
            cumulative[at + 1] = total
        # From the last entry back, so that what remains is always a running sum. Noise is first.
        left = int(rows.fragments[row])
        while left > _FEW_FRAGMENTS and size:
            taken = _binomial(left, 1 - cumulative[size - 1] / cumulative[size], random)
            size, left = size - 1, left - taken
            counts[rows.columns[start + size]] += taken
        if not size:
            noise += left
            continue
        for _ in range(left):
            point, passed = random.random() * cumulative[size], 0
            for at in range(size):
                passed += cumulative[at] <= point
            if passed:
                counts[rows.columns[start + passed - 1]] += 1
            else:
                noise += 1
    return noise


@subroutine
def _binomial(trials: int, chance: float, random: Generator) -> int:
    """Most entries get all of a row or none of it, which inversion shows without a logarithm."""
    rare = min(chance, 1 - chance)
    if trials * rare > 30:
        return random.binomial(trials, chance)
    point, events = random.random(), 0
    if point > 1 - trials * rare:
        mass, odds = math.exp(trials * math.log1p(-rare)), rare / (1 - rare)
        while point > mass > 0:
            point, events = point - mass, events + 1
            mass *= odds * (trials - events + 1) / events
    events = min(events, trials)
    return events if chance == rare else trials - events


@inlined
def _trade(
    piece: Piece,
    a: int,
    b: int,
    prior: float,
    weights: Floats,
    scratch: Scratch,
    random: Generator,
) -> None:
    """Redraw how two transcripts split their joint weight, with the assignments summed out.

    This is slice sampling over the whole of (−1, 1), onto which the split's log odds are mapped so
    that the prior is nearly flat. One step can therefore hand everything from a to b.
    """
    joint, power = weights[a] + weights[b], min(prior, 1.0)
    size = _gather(piece, a, b, weights, scratch)
    depth = abs(math.log(weights[a] / weights[b]))
    if depth > _DEEPEST_LOG_ODDS:  # Its true value is lost, but the prior's tail has no memory.
        depth = _DEEPEST_LOG_ODDS + random.standard_exponential() / prior
    now = math.copysign(math.expm1(-power * depth), weights[a] - weights[b])
    # Log densities: the prior's, with the map's Jacobian, plus the likelihood relative to now.
    level = 2 * prior * math.log(max(weights[a], weights[b]) / joint) - (prior - power) * depth
    level -= random.standard_exponential()
    low, high = -1.0, 1.0
    for _ in range(_MOST_SHRINKS):
        point = low + (high - low) * random.random()
        depth = -math.log(1 - abs(point)) / power
        odds = math.exp(-depth)
        larger = joint / (1 + odds)
        smaller = max(larger * odds, _LEAST_WEIGHT)
        first, second = (larger, smaller) if point > 0 else (smaller, larger)
        density = -2 * prior * _log(1 + odds) - (prior - power) * depth
        if density + _log_likelihood_ratio(scratch, size, first, second) > level:
            weights[a], weights[b] = first, second
            for at in range(size):
                scratch.z[scratch.touched[at]] *= _ratio(scratch, at, first, second)
            return
        low, high = (point, high) if point < now else (low, point)


@inlined
def _gather(piece: Piece, a: int, b: int, weights: Floats, scratch: Scratch) -> int:
    """Fill the scratch with the rows of a and b, each divided by its Z. Returns their number."""
    edges, rows, likelihoods = piece.columns
    i, j, size = edges[a], edges[b], 0
    beyond = np.uint32(len(scratch.z))
    while i < edges[a + 1] or j < edges[b + 1]:
        row_a = rows[np.uint64(i)] if i < edges[a + 1] else beyond
        row_b = rows[np.uint64(j)] if j < edges[b + 1] else beyond
        row = min(row_a, row_b)
        scale = 1 / scratch.z[row]
        first = likelihoods[np.uint64(min(i, edges[a + 1] - 1))] * scale * (row_a == row)
        second = likelihoods[np.uint64(min(j, edges[b + 1] - 1))] * scale * (row_b == row)
        at = np.uint64(size)
        scratch.touched[at], scratch.fragments[at] = row, piece.rows.fragments[row]
        scratch.first[at], scratch.second[at] = first, second
        scratch.rest[at] = max(1 - first * weights[a] - second * weights[b], 0.0)
        i, j, size = i + (row_a == row), j + (row_b == row), size + 1
    for spare in range(size, size + _LANES):
        scratch.fragments[spare] = scratch.first[spare] = scratch.second[spare] = 0
        scratch.rest[spare] = 1
    return size


@inlined
def _ratio(scratch: Scratch, at: int, first: float, second: float) -> float:
    """The factor by which a row's Z changes if the pair takes these weights."""
    return scratch.rest[at] + scratch.first[at] * first + scratch.second[at] * second


@summing_kernel
def _log_likelihood_ratio(scratch: Scratch, size: int, first: float, second: float) -> float:
    total = 0.0
    for at in range((size + _LANES - 1) // _LANES * _LANES):
        total += scratch.fragments[at] * _log(_ratio(scratch, at, first, second))
    return total


@inlined
def _log(x: float) -> float:
    """The logarithm of a positive number to 1e-12. Unlike the library's, it vectorises."""
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    series = 1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11 + t / 13)))))
    return np.int32(exponent) * math.log(2) + 2 * s * series
