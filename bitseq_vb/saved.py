"""Likelihoods on disk, in whichever format: our .npz, or BitSeq's .prob with its .tr."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.likelihood.archive import read_archive, write_archive
from bitseq_vb.likelihood.bitseq.background_names import (
    with_background_rows,
    without_background_rows,
)
from bitseq_vb.likelihood.bitseq.reading import read_prob
from bitseq_vb.likelihood.bitseq.transcript_info import (
    info_beside,
    require_replaceable,
    write_transcript_info,
)
from bitseq_vb.likelihood.bitseq.writing import write_prob
from bitseq_vb.likelihood.table import Likelihoods
from bitseq_vb.output.staging import staged_file
from bitseq_vb.runtime.workers import Workers


def read_saved(path: Path, transcript_info: Path | None, workers: Workers) -> Likelihoods:
    # Workflow systems rename files, so the contents count too. A pipe can be read only once.
    if path.suffix.lower() != ".npz" and not (path.is_file() and zipfile.is_zipfile(path)):
        return without_background_rows(read_prob(path, transcript_info, workers))
    if transcript_info:
        raise InputError(path, "a .npz holds its own transcripts", "Leave out --transcript-info")
    return read_archive(path)


@contextmanager
def saving(path: Path) -> Iterator[Callable[[Likelihoods], None]]:
    """Check the destination, and give a function that saves there once the block has succeeded."""
    if path.suffix.lower() == ".npz":
        with staged_file(path) as archive:
            yield partial(write_archive, path=archive)
    elif path.suffix.lower() == ".prob":
        require_replaceable(info_beside(path))
        with staged_file(path) as prob, staged_file(info_beside(path)) as info:

            def save(likelihoods: Likelihoods) -> None:
                write_prob(likelihoods, prob)
                write_transcript_info(with_background_rows(likelihoods), info)

            yield save
    else:
        cause = "the name does not say which format to write"
        raise InputError(path, cause, "End it in .npz or .prob")
