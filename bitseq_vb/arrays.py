"""Names for the kinds of array that the package passes around, and helpers for ragged ones."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

# These two tell the reader; NumPy's stubs call a weighted bincount integer, and would mislead mypy.
Floats = NDArray[Any]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Records = NDArray[Any]
"""A structured array."""
Item = Any
"""One item of a structured array. In a kernel its fields are attributes, and can be set."""


def edges_of(sizes: Ints) -> Ints:
    """Where consecutive runs of these sizes begin, and where the last one ends."""
    edges = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=edges[1:])
    return edges


def runs(starts: Ints, sizes: Ints) -> Ints:
    """The indices start, start + 1, ... of every run, joined."""
    edges = edges_of(sizes)
    indices = np.repeat(starts - edges[:-1], sizes)
    indices += np.arange(edges[-1])
    return indices


def distinct(values: Ints) -> Ints:
    """In order. On millions of positions this is many times as fast as `np.unique`."""
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])[: len(values)]]


def even_slices(length: int, count: int) -> list[slice]:
    """`count` consecutive slices of about equal size."""
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def balanced_ranges(edges: Ints, count: int) -> list[tuple[int, int]]:
    """`count` consecutive ranges of whole runs, each with about as many items as the others."""
    return list(pairwise(np.searchsorted(edges, np.linspace(0, edges[-1], count + 1)).tolist()))
