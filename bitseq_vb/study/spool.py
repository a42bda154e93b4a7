"""A matrix that arrives one sample at a time and is wanted row by row, so it waits on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from bitseq_vb.arrays import Floats
from bitseq_vb.runtime.spill import DiskArray


class DiskMatrix(DiskArray):
    """Append each column whole."""

    def __init__(self, rows: int, folder: Path | None, dtype: DTypeLike = np.float64) -> None:
        super().__init__(dtype, folder)
        self.rows = rows

    def columns(self, fill: Floats | None = None) -> list["DiskColumn"]:
        """`fill` has each row's value for its cells that are NaN."""
        return [DiskColumn(self, start, fill) for start in range(0, self.size, self.rows)]


@dataclass(frozen=True)
class DiskColumn:
    """Reads a slice when asked for it."""

    matrix: DiskMatrix
    start: int
    fill: Floats | None

    def __getitem__(self, rows: slice) -> Floats:
        first, stop, _ = rows.indices(self.matrix.rows)
        values = self.matrix.read(self.start + first, self.start + stop)
        return values if self.fill is None else np.where(np.isnan(values), self.fill[rows], values)
