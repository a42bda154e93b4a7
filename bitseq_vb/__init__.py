"""Transcript abundances from RNA-seq alignments, by collapsed variational Bayes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bitseq_vb.errors import InputError
from bitseq_vb.settings import Inference, Optimiser, Reading
from bitseq_vb.version import __version__

if TYPE_CHECKING:
    from bitseq_vb.api import (
        Comparison,
        Likelihoods,
        Quantification,
        compare,
        infer,
        likelihoods,
        load_likelihoods,
        quant,
    )
    from bitseq_vb.study.merging import merge
    from bitseq_vb.study.reporting import report

__all__ = [
    "Comparison",
    "Inference",
    "InputError",
    "Likelihoods",
    "Optimiser",
    "Quantification",
    "Reading",
    "__version__",
    "compare",
    "infer",
    "likelihoods",
    "load_likelihoods",
    "merge",
    "quant",
    "report",
]
_HOMES = {"merge": "study.merging", "report": "study.reporting"}


def __getattr__(name: str) -> Any:
    """Import NumPy and Numba only when they are needed, so that `--help` is instant."""
    if name in __all__:
        return getattr(import_module(f"bitseq_vb.{_HOMES.get(name, 'api')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
