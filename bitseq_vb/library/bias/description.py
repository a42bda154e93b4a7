"""The bias model as JSON values, for meta_info.json and the report."""

from typing import Any

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.library.bias.features import (
    DISTANCE_EDGES,
    FROM_3,
    FROM_5,
    GC,
    GC_BINS,
    HEXAMER_FEATURES,
    HEXAMERS,
    LEFT,
    RIGHT,
    table,
)
from bitseq_vb.library.bias.model import Bias


def describe_bias(bias: Bias) -> dict[str, Any]:
    log_weights, slopes = np.log(bias.weights.of_cells, dtype=np.float64), bias.weights.slopes

    def bases(end: int) -> Floats:
        """The mean effect of each base at each offset, reading into the fragment."""
        effects = []
        for feature in HEXAMER_FEATURES:
            cube = log_weights[table(end, feature)][:HEXAMERS].reshape([4] * 6)
            window = np.array(
                [np.moveaxis(cube, at, 0).reshape(4, -1).mean(axis=1) for at in range(6)]
            )
            effects.append(window[::-1, ::-1] if end == RIGHT else window)
        stacked = np.concatenate(effects)
        return np.exp(stacked - stacked.mean(axis=1, keepdims=True))

    def rounded(values: Floats) -> Any:
        return values.astype(np.float64).round(3).tolist()

    gc = log_weights[table(LEFT, GC)] * (1 + bias.weights.paired)
    return {
        "distances": DISTANCE_EDGES.tolist(),
        "from_5_end": rounded(bias.distance_curve(FROM_5)),
        "from_3_end": rounded(bias.distance_curve(FROM_3)),
        "tilt_sd": rounded(slopes[slopes != 0].std()) if slopes.any() else 0.0,
        "hexamer_damping": round(bias.damping, 3),
        "gc_fractions": rounded((np.arange(GC_BINS) + 0.5) / GC_BINS),
        "gc": rounded(np.exp(gc - gc[GC_BINS // 2])),
        "base_offsets": list(range(-6, 12)),
        "left_end_acgt": rounded(bases(LEFT)),
        "right_end_acgt": rounded(bases(RIGHT)),
    }
