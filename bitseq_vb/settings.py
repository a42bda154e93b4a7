"""The choices that users can make, and their defaults. Light enough for `--help` to import."""

import math
import os
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

PathLike = str | os.PathLike[str]

METHODS = ("fr", "hs", "pr", "vbem", "svi")
PLOT_FORMATS = ("png", "svg", "pdf")
COMPLETION = ("auto", "yes", "no")
LIBRARY_CODES = ("A", "IU", "ISF", "ISR", "OU", "OSF", "OSR", "MU", "MSF", "MSR", "U", "SF", "SR")
PROTOCOLS = ("auto", "fragments", "long", "tags")
USUAL_FRAGMENT_MEAN, USUAL_FRAGMENT_SD = 200.0, 80.0


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise ValueError(message)


@dataclass(frozen=True, kw_only=True)
class Optimiser:
    """How a bound is maximised."""

    method: str = "fr"
    tolerance: float = 1e-6
    """A block has converged once a VBEM step gains no more than this many nats."""
    max_iterations: int = 10_000
    batches: int = 100
    """The number of minibatches that SVI takes before it finishes with batch steps."""
    batch_size: int | None = None
    """The rows in a minibatch. None is a fiftieth of them, and at least 100."""
    tau: float = 1.0
    """With `kappa`, sets the size of SVI's step t to (t + τ)^−κ."""
    kappa: float = 0.6
    seed: int = 1

    def __post_init__(self) -> None:
        _require(self.method in METHODS, f"the method must be one of {', '.join(METHODS)}")
        _require(0 <= self.tolerance < math.inf, "the tolerance must be zero or more")
        _require(self.max_iterations >= 1, "at least one iteration is needed")
        _require(1 <= self.batches <= 1_000_000, "take 1 to 1,000,000 batches")
        _require(self.batch_size is None or self.batch_size >= 1, "a batch needs at least one row")
        _require(0 <= self.tau < math.inf, "tau must be zero or more")
        _require(0 <= self.kappa <= 1, "kappa must be between 0 and 1")
        _require(self.seed >= 0, "the seed must be zero or more")


@dataclass(frozen=True, kw_only=True)
class Inference:
    """How abundances are estimated from likelihoods."""

    optimiser: Optimiser = Optimiser()
    prior: float = 0.1
    """The Dirichlet parameter α of each transcript."""
    whole_table: bool = False
    """Solve one problem, as the paper did, instead of one for each connected component."""
    samples: int = 0
    """The number of Gibbs samples, which give intervals and inferential replicates."""
    seed: int = 1

    def __post_init__(self) -> None:
        _require(isinstance(self.samples, Integral), "the number of samples must be an integer")
        _require(1e-12 <= self.prior <= 1e6, "the prior must be between 1e-12 and 1e6")
        _require(self.samples == 0 or 2 <= self.samples <= 10_000, "take 2 to 10,000 samples")
        _require(self.seed >= 0, "the seed must be zero or more")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How alignments become likelihoods."""

    library: str = "A"
    """One of salmon's library codes; A detects it."""
    protocol: str = "auto"
    """What a read is: one of sheared fragments, a long read of a whole molecule, or a 3' tag."""
    fragment_mean: float | None = None
    """With `fragment_sd`, the fragment lengths of single reads. Pairs show their own."""
    fragment_sd: float | None = None
    length_correction: bool = True
    bias: bool = True
    complete: str = "auto"
    """Whether to find the places that alignments to transcripts leave out."""
    allow_unmapped: bool = False
    """Give a result even if reads map no better than chance, as a negative control's do."""
    temp_dir: Path | None = None

    def __post_init__(self) -> None:
        codes = ", ".join(LIBRARY_CODES)
        _require(self.library in LIBRARY_CODES, f"the library type must be one of {codes}")
        _require(self.protocol in PROTOCOLS, f"the protocol must be one of {', '.join(PROTOCOLS)}")
        _require(self.complete in COMPLETION, f"complete must be one of {', '.join(COMPLETION)}")
        mean, sd = self.fragment_mean, self.fragment_sd
        _require(
            mean is None or 1 <= mean <= 10_000, "the mean fragment length must be 1 to 10,000"
        )
        _require(sd is None or 0 <= sd <= 10_000, "the fragment length's SD must be 0 to 10,000")

    @property
    def states_lengths(self) -> bool:
        return self.fragment_mean is not None or self.fragment_sd is not None
