"""Transcript abundances from RNA-seq reads or alignments, by collapsed variational Bayes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bitseq_vb.errors import InputError as InputError
from bitseq_vb.read_files import ReadFiles as ReadFiles
from bitseq_vb.settings import Inference as Inference, Optimiser as Optimiser, Reading as Reading
from bitseq_vb.version import __version__ as __version__

_NAMES_BY_MODULE = {
    "api": ("quant", "likelihoods", "load_likelihoods", "infer", "compare"),
    "likelihood.table": ("Likelihoods",),
    "output.quantification": ("Quantification",),
    "output.comparison": ("Comparison",),
    "study.merging": ("merge",),
    "study.reporting": ("report",),
    "study.view.api": ("view",),
    "study.exploration.api": ("cluster", "topics"),
    "study.exploration.reading": ("read_matrix",),
    "study.exploration.mixtures": ("fit_mixture",),
    "study.exploration.topic_models": ("fit_topics",),
    "models.mixture": ("Prior",),
}

if TYPE_CHECKING:
    from bitseq_vb.api import (
        compare as compare,
        infer as infer,
        likelihoods as likelihoods,
        load_likelihoods as load_likelihoods,
        quant as quant,
    )
    from bitseq_vb.likelihood.table import Likelihoods as Likelihoods
    from bitseq_vb.models.mixture import Prior as Prior
    from bitseq_vb.output.comparison import Comparison as Comparison
    from bitseq_vb.output.quantification import Quantification as Quantification
    from bitseq_vb.study.exploration.api import cluster as cluster, topics as topics
    from bitseq_vb.study.exploration.mixtures import fit_mixture as fit_mixture
    from bitseq_vb.study.exploration.reading import read_matrix as read_matrix
    from bitseq_vb.study.exploration.topic_models import fit_topics as fit_topics
    from bitseq_vb.study.merging import merge as merge
    from bitseq_vb.study.reporting import report as report
    from bitseq_vb.study.view.api import view as view
else:

    def __getattr__(name: str) -> Any:
        """Import only what is used: `--help` is instant, and `quant` loads no other model."""
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"bitseq_vb.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
