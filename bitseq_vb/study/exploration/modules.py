"""The prior of a mixture of genes' unit profiles.

The profiles lie on a sphere. Under a vague prior narrow Gaussians would tile it, or one flat
Gaussian would take in both the genes that rise in a condition and those that fall.
"""

import numpy as np

from bitseq_vb.models.mixture import Prior
from bitseq_vb.study.exploration.embedding import Components

MODULE_BLUR = 0.015
"""The least variance of a module along any axis."""
# The total variance expected of a module, whose genes then correlate at about a half; and the
# weight of that expectation, in genes.
_VARIANCE = 0.5
_WEIGHT = 500.0


def module_prior(components: Components, k: int) -> Prior:
    dimensions = len(components.explained)
    scatter = _WEIGHT * _VARIANCE / dimensions * np.eye(dimensions)
    return Prior(1 / k, np.zeros(dimensions), _VARIANCE, dimensions + 1 + _WEIGHT, scatter)
