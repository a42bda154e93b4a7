"""Our optimiser beside BitSeq's, on the very .prob that BitSeq's parseAlignment writes."""

import json
import re
from array import array
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
from numpy.typing import NDArray
from scipy.special import digamma, gammaln

from benchmarks.processes import quoted, run
from benchmarks.sequences import read_fasta, write_fasta
from benchmarks.tables import Floats, markdown
from benchmarks.workspace import Workspace, cached


class Entries(NamedTuple):
    """A .prob as it stands, read without any of bitseq-vb's code."""

    fragments: NDArray[np.int64]
    components: NDArray[np.int64]
    log_likelihoods: Floats


def same_prob_table(workspace: Workspace, name: str, alignments: Path, fasta: Path) -> str:
    """Both estimators are timed whole, from the .prob to their output, at BitSeq's prior of 1."""
    workspace.pin(f"{name}-prob", alignments)
    folder = workspace.root / "probs" / name
    cached(folder, partial(parse_alignments, alignments, fasta, workspace.threads))
    ours = f"bitseq-vb infer x.prob --prior 1 --m-alphas -o out -p {workspace.threads}"
    run(ours, folder)  # Compiles the kernels, if that has not been done.
    our_cost = run(ours, folder)
    their_cost = run(
        f"estimateVBExpression x.prob -o x -t x.tr -s 1 -P {workspace.threads}", folder
    )

    entries = read_entries(folder / "x.prob")
    our_alphas, their_alphas = (
        np.loadtxt(folder / file, usecols=1) for file in ("out/quant.m_alphas", "x.m_alphas")
    )
    rows = [
        [tool, *(f"{value:.2f}" for value in cost), f"{true_bound(entries, alphas):.4f}"]
        for tool, cost, alphas in (
            ("bitseq-vb", our_cost, our_alphas),
            ("BitSeq", their_cost, their_alphas),
        )
    ]
    reported = json.loads((folder / "out/aux_info/meta_info.json").read_text())["bound"]
    differences, fragments = np.abs(our_alphas - their_alphas), entries.fragments[-1] + 1
    ending = re.findall(r"End: (.*)", (folder / "log.txt").read_text())[-1]
    return (
        markdown(["Tool", "Wall s", "CPU s", "Peak GB", "True bound"], rows)
        + f"\nCounts differ by {differences.sum() / fragments:.4%} of {fragments:,} fragments, "
        f"and by {differences.max():.2f} at most.\n"
        f"bitseq-vb reports the bound {reported:.4f}. BitSeq ended on: {ending}.\n"
        f"bitseq-vb is {their_cost.wall_seconds / our_cost.wall_seconds:.2f} times as fast "
        f"({their_cost.cpu_seconds / our_cost.cpu_seconds:.2f} in CPU time).\n"
    )


def parse_alignments(alignments: Path, fasta: Path, threads: int, folder: Path) -> None:
    # BitSeq matches sequences to the header by order, and tells the format by the file's name.
    sequences = read_fasta(fasta)
    with pysam.AlignmentFile(str(alignments)) as records:
        write_fasta(folder / "x.fa", ((name, sequences[name]) for name in records.references))
        kind = "BAM" if records.is_bam else "SAM"
    options = f"-f {kind} -o x.prob -s x.fa -t x.tr --uniform -P {threads}"
    run(f"parseAlignment {quoted(alignments)} {options}", folder)


def read_entries(prob: Path) -> Entries:
    """Read the log format. A fragment's entries for one transcript count as their sum."""
    sizes, components, values = array("q"), array("q"), array("d")
    with prob.open() as lines:
        for words in (line.split() for line in lines if not line.startswith("#")):
            sizes.append(int(words[1]))
            components.extend(map(int, words[2::2]))
            values.extend(map(float, words[3::2]))
    fragments = np.repeat(np.arange(len(sizes)), sizes)
    return Entries(fragments, np.array(components), np.array(values))


def true_bound(entries: Entries, alphas: Floats) -> float:
    """The collapsed bound, under a prior of 1, at the assignments that `alphas` imply.

    BitSeq's printed bound subtracts the entropy where it should add it, so it cannot be compared.
    """
    scores = entries.log_likelihoods + digamma(alphas)[entries.components]
    starts = np.flatnonzero(np.diff(entries.fragments, prepend=-1))
    log_phi = scores - np.logaddexp.reduceat(scores, starts)[entries.fragments]
    phi = np.exp(log_phi)
    counts = np.bincount(entries.components, phi, len(alphas))
    dirichlet = (
        gammaln(1 + counts).sum() + gammaln(len(alphas)) - gammaln(len(alphas) + len(starts))
    )
    return float(np.sum(phi * (entries.log_likelihoods - log_phi)) + dirichlet)
