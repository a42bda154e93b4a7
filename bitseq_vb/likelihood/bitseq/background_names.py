"""A .prob knows only transcripts, so its .tr lists the background under special names."""

import re
from dataclasses import replace

import numpy as np

from bitseq_vb.likelihood.table import BACKGROUND, BACKGROUND_KINDS, Likelihoods, Transcripts

# The kind, the owner's index in the .prob (0 for none), the prior fragments, and a serial number.
_NAME = re.compile(rf"background:({'|'.join(BACKGROUND_KINDS)}):(\d{{1,9}}):(\d{{1,12}}):\d+")


def with_background_rows(likelihoods: Likelihoods) -> Transcripts:
    """The rows of the .tr: the transcripts, and then the background."""
    transcripts, background = likelihoods.transcripts, likelihoods.table.background
    names = [
        f"background:{BACKGROUND_KINDS[kind]}:{owner + 1}:{prior}:{number}"
        for number, (kind, owner, prior) in enumerate(background.tolist())
    ]
    return Transcripts(
        transcripts.names + names,
        np.append(transcripts.lengths, np.ones(len(names), np.int64)),
        np.append(transcripts.effective_lengths, np.ones(len(names))),
        transcripts.genes + [""] * len(names),
    )


def without_background_rows(likelihoods: Likelihoods) -> Likelihoods:
    """Turn the last transcripts into background, if their names say that they are."""
    listed, columns = likelihoods.transcripts, []
    for name in listed.names[:0:-1]:
        if not (found := _NAME.fullmatch(name)):
            break
        columns.append((BACKGROUND_KINDS.index(found[1]), int(found[2]) - 1, int(found[3])))
    background, count = np.array(columns[::-1], BACKGROUND), len(listed.names) - len(columns)
    table = replace(likelihoods.table, background=background)
    if not columns or background["owner"].max() >= count or table.fragment_count <= 0:
        return likelihoods
    own = listed.names, listed.lengths, listed.effective_lengths, listed.genes
    transcripts = Transcripts(*(column[:count] for column in own))  # type: ignore[arg-type]
    return replace(likelihoods, table=table, transcripts=transcripts)
