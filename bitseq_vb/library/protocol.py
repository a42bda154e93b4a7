"""What the rest of the program asks of a protocol."""

import typing
from collections.abc import Callable
from typing import Any

import numpy as np

from bitseq_vb.arrays import Bools, Floats, Records
from bitseq_vb.placement.placements import COST_UNIT, SINGLE
from bitseq_vb.runtime.workers import Workers

UNCORRECTED_LENGTH = 100.0
"""Every transcript's effective length when counts do not grow with length."""


class Protocol(typing.Protocol):
    """p(placement | target) is the placement's weight over the target's normaliser.

    The defaults are those of a protocol that reads each molecule once.
    """

    def log_weights(self, placements: Records) -> Floats: ...

    def background_log_weights(self, placements: Records) -> Floats:
        """Background is as likely at every position, so only a pair's length has a weight."""
        if not len(lengths := self.fragment_lengths()):
            return np.zeros(len(placements))
        return np.log(np.where(placements["kind"] >> 1 == SINGLE, 1, lengths[placements["length"]]))

    def sequence_bias(self, workers: Workers) -> Callable[[Records], Floats] | None:
        """If the bases make some fragments likelier: their log weights, centred by transcript."""
        return None

    def openness(self, transcripts: int) -> Floats:
        """How readily reads run past each transcript's 5' end and its 3' end, from 0 to 1."""
        return np.ones((2, transcripts), np.float32)

    def normalisers(self, used: Bools, workers: Workers) -> Floats:
        """One for each target. Those of targets that are not `used` may be rough."""

    def effective_lengths(self, normalisers: Floats, workers: Workers) -> Floats:
        return np.full(len(normalisers), UNCORRECTED_LENGTH)

    def fragment_lengths(self) -> Floats:
        """The probability of each length, if they are modelled."""
        return np.zeros(0)

    def describe(self) -> dict[str, Any]:
        """What was learned, as JSON values."""
        return {}


def log_likelihoods(protocol: Protocol, placements: Records) -> Floats:
    """With the bases and the strand, which are in the cost, but without the normaliser."""
    return protocol.log_weights(placements) - placements["cost"] / COST_UNIT
