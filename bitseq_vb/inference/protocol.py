"""What an optimiser needs from a model.

In each of our models the assignments φ are a softmax of something linear in one vector u, the
*position*. The natural gradient of the collapsed bound is then `target − u`, where the target is
the expected natural parameter, and so every conjugate direction is again a vector like u.
"""

from typing import NamedTuple, Protocol

from bitseq_vb.arrays import Bools, Floats, Ints


class Evaluation(NamedTuple):
    bound: Floats
    """The collapsed bound of each block, in nats."""
    target: Floats
    """The position that one VBEM update moves to."""


class Model(Protocol):
    """A bound that is a sum over independent blocks, each owning one run of the position."""

    @property
    def block_sizes(self) -> Ints:
        """The length of each block's run. Most models have a single block."""

    def evaluate(self, position: Floats) -> Evaluation:
        """One pass over the data."""

    def apply_metric(self, position: Floats, vector: Floats) -> Floats:
        """The Fisher information at `position` times `vector`. One pass over the data.

        Applied to the natural gradient, this gives the ordinary gradient of the bound.
        """

    def select(self, blocks: Bools) -> "Model":
        """The model of just these blocks. Never called on a model with a single block."""


class StochasticModel(Model, Protocol):
    """A model whose target depends on its rows of data only through a sum of their statistics."""

    @property
    def row_counts(self) -> Floats:
        """The number of observations that each row stands for."""

    def statistics(self, position: Floats, rows: Ints, counts: Floats) -> Floats:
        """The expected sufficient statistics of `counts[i]` observations of each `rows[i]`.

        The rows are in ascending order, and may repeat.
        """

    def target(self, statistics: Floats) -> Floats:
        """The expected natural parameter, were these the statistics of all the data."""
