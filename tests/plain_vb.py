"""The paper's algorithm with one parameter per alignment, written straight from its equations."""

import itertools

import numpy as np
from scipy.special import digamma, gammaln, logsumexp, softmax, xlogy

from bitseq_vb.likelihood.table import LikelihoodTable


def random_table(seed, rows=40, transcripts=7, most_fragments=6, noise=False, listed=0.4):
    random = np.random.default_rng(seed)
    mask = random.random((rows, transcripts)) < listed
    mask[np.arange(rows), np.arange(rows) % transcripts] = True
    log_weights = np.where(mask, -random.exponential(0.7, mask.shape), -np.inf)
    log_noise = -random.exponential(3, rows) - 3 if noise else None
    fragments = random.integers(1, most_fragments + 1, rows)
    return table_of(log_weights, fragments, log_noise, random.normal(2, 0.5, transcripts))


def table_of(log_weights, fragments, log_noise=None, log_normalisers=None):
    log_weights = np.array(log_weights, float)
    mask = np.isfinite(log_weights)
    return LikelihoodTable(
        np.append(0, np.cumsum(mask.sum(axis=1))),
        np.nonzero(mask)[1].astype(np.int32),
        log_weights[mask].astype(np.float32),
        np.array(np.full(len(mask), -np.inf) if log_noise is None else log_noise, np.float32),
        np.array(fragments, np.int64),
        np.zeros(mask.shape[1]) if log_normalisers is None else log_normalisers,
        0.0,
    )


def dense(table):
    """The log likelihood of each fragment (not row) under each transcript, and then noise."""
    logs = np.full((len(table.fragments), table.transcript_count + 1), -np.inf)
    rows = np.repeat(np.arange(len(logs)), table.row_sizes)
    exact = table.log_weights - table.log_normalisers[table.transcripts]
    # The kernels hold likelihoods in single precision.
    logs[rows, table.transcripts] = np.log(np.exp(exact).astype(np.float32).astype(float))
    logs[:, -1] = table.log_noise
    return np.repeat(logs, table.fragments, axis=0)


def priors(table, prior):
    return np.append(np.full(table.transcript_count, prior), 1.0)


def bound(phi, logs, alpha):
    expected = (phi * np.where(np.isfinite(logs), logs, 0)).sum()
    collapsed = gammaln(alpha + phi.sum(axis=0)).sum() - gammaln(alpha.sum() + len(phi))
    return (
        expected - xlogy(phi, phi).sum() + collapsed + gammaln(alpha.sum()) - gammaln(alpha).sum()
    )


def vbem_update(phi, logs, alpha):
    return softmax(logs + digamma(alpha + phi.sum(axis=0)), axis=1)


def evidence(logs, alpha):
    """log p(fragments), summed over every assignment."""
    choices = [np.flatnonzero(np.isfinite(row)) for row in logs]
    one_hot = np.eye(logs.shape[1])
    return logsumexp([bound(one_hot[list(z)], logs, alpha) for z in itertools.product(*choices)])


def conjugate_gradients(logs, alpha, method, steps):
    """The assignments after each step, from φ ∝ the likelihood."""
    listed = np.isfinite(logs)
    log_phi = logs - logsumexp(logs, axis=1, keepdims=True)
    direction = last_natural = last_phi = None
    for _ in range(steps):
        phi = np.exp(log_phi)
        natural = np.zeros_like(phi)
        np.subtract(logs + digamma(alpha + phi.sum(axis=0)), log_phi, out=natural, where=listed)
        natural -= (phi * natural).sum(axis=1, keepdims=True)

        beta = 0.0
        if direction is not None and method != "vbem":
            change = natural - last_natural
            numerator = (phi * natural * (natural if method == "fr" else change)).sum()
            beta = (
                numerator
                / (last_phi * last_natural * (change if method == "hs" else last_natural)).sum()
            )
        direction = natural + beta * direction if beta > 0 else natural
        if bound(softmax(log_phi + direction, axis=1), logs, alpha) < bound(phi, logs, alpha):
            direction = natural
        log_phi = log_phi + direction
        log_phi -= logsumexp(log_phi, axis=1, keepdims=True)
        last_natural, last_phi = natural, phi
        yield np.exp(log_phi)
