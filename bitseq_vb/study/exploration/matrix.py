"""A table of expression values, with its names."""

from dataclasses import dataclass, field

from bitseq_vb.arrays import Floats
from bitseq_vb.errors import InputError


@dataclass(frozen=True)
class Matrix:
    source: str
    """What error messages call it."""
    genes: list[str]
    samples: list[str]
    values: Floats
    """A row per gene and a column per sample. Finite, and not negative."""
    warnings: list[str] = field(default_factory=list)

    def require_samples_to_compare(self) -> None:
        if len(self.samples) < 2:
            raise InputError(self.source, "there is only one sample", "Give two or more")
        for sample, total in zip(self.samples, self.values.sum(axis=0), strict=True):
            if total == 0:
                raise InputError(self.source, f"sample {sample!r} has no counts", "Remove it")
