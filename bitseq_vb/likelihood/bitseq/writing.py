"""Writing a .prob in the log format."""

from collections.abc import Iterator
from itertools import pairwise, repeat
from pathlib import Path

import numpy as np

from bitseq_vb.likelihood.table import Likelihoods, LikelihoodTable

_ROWS_PER_BATCH = 1 << 14


def write_prob(likelihoods: Likelihoods, path: Path) -> None:
    """Write a line for each fragment. Those that share a row of the table are named after it."""
    table = likelihoods.table
    mapped = int(table.fragments.sum())
    total = mapped + sum(likelihoods.left_out.values())
    # Only the sum of the rows' constants is kept. An equal share each gives the same bound.
    constant = table.log_scale / mapped
    with path.open("wb") as file:
        file.write(
            b"# Ntotal %d\n# Nmap %d\n# M %d\n" % (total, mapped, table.column_count)
            + b"# LOGFORMAT (natural logarithms)\n"
            + b"# name, entries, then pairs of index and likelihood; index zero is noise\n"
        )
        for first in range(0, len(table.fragments), _ROWS_PER_BATCH):
            for line, copies in _lines(table, first, constant):
                file.writelines(repeat(line, copies))


def _lines(table: LikelihoodTable, first: int, constant: float) -> Iterator[tuple[bytes, int]]:
    """The line of each row in the batch that begins at `first`, and its number of fragments."""
    edges = table.row_edges[first : first + _ROWS_PER_BATCH + 1]
    transcripts = table.transcripts[edges[0] : edges[-1]]
    values = table.log_weights[edges[0] : edges[-1]] - table.log_normalisers[transcripts] + constant
    pairs = zip((transcripts + 1).tolist(), values.tolist(), strict=True)
    entries = [b" %d %.9e" % pair for pair in pairs]
    for row, (start, stop) in enumerate(pairwise((edges - edges[0]).tolist()), first):
        own, log_noise = entries[start:stop], float(table.log_noise[row])
        if log_noise > -np.inf:
            own.append(b" 0 %.9e" % (log_noise + constant))
        yield b"row%d %d%b\n" % (row, len(own), b"".join(own)), int(table.fragments[row])
