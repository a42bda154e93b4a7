"""The bias model as JSON values, for meta_info.json and the report."""

from typing import Any

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.library.bias.cells import (
    CORE,
    DISTANCE_EDGES,
    FROM_3,
    FROM_5,
    GC,
    GC_BINS,
    HEXAMERS,
    INNER,
    LEFT,
    LENGTH_CLASS_EDGES,
    OUTER,
    RELATIVE,
    RELATIVE_BINS,
    RIGHT,
    TABLE_EDGES,
    TABLES_PER_END,
    Bias,
)


def describe_bias(bias: Bias) -> dict[str, Any]:
    def table(number: int) -> Floats:
        return bias.log_weights[TABLE_EDGES[number] : TABLE_EDGES[number + 1]].astype(np.float64)

    def position(kind: int) -> Floats:
        """A pair has both ends' weights, and a single read one or the other."""
        left, right = table(LEFT * TABLES_PER_END + kind), table(RIGHT * TABLES_PER_END + kind)
        return (
            left + right
            if bias.paired
            else left * bias.forward_share + right * (1 - bias.forward_share)
        )

    def bases(end: int) -> Floats:
        """The mean effect of each base at each offset, reading into the fragment."""
        effects = []
        for kind in (OUTER, CORE, INNER):
            cube = table(end * TABLES_PER_END + kind)[:HEXAMERS].reshape([4] * 6)
            window = np.array(
                [np.moveaxis(cube, at, 0).reshape(4, -1).mean(axis=1) for at in range(6)]
            )
            effects.append(window[::-1, ::-1] if end == RIGHT else window)
        stacked = np.concatenate(effects)
        return stacked - stacked.mean(axis=1, keepdims=True)

    def weights(logs: Floats) -> Any:
        return np.exp(logs).round(3).tolist()

    return {
        "distances": DISTANCE_EDGES.tolist(),
        "from_5_end": weights(position(FROM_5)),
        "from_3_end": weights(position(FROM_3)),
        "length_class_edges": list(LENGTH_CLASS_EDGES),
        "along_transcript": weights(position(RELATIVE).reshape(-1, RELATIVE_BINS)),
        "tilt_sd": round(float(bias.slopes[bias.slopes != 0].std()), 3)
        if bias.slopes.any()
        else 0.0,
        "gc_fractions": ((np.arange(GC_BINS) + 0.5) / GC_BINS).round(3).tolist(),
        "gc": weights(table(GC)),
        "base_offsets": list(range(-6, 12)),
        "left_end_acgt": weights(bases(LEFT)),
        "right_end_acgt": weights(bases(RIGHT)),
    }
