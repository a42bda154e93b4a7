"""What the `cluster` and `topics` commands do, for Python."""

from pathlib import Path

from bitseq_vb.errors import InputError
from bitseq_vb.output.staging import optional_folder
from bitseq_vb.settings import Optimiser, PathLike
from bitseq_vb.study.exploration import defaults, embedding
from bitseq_vb.study.exploration.depth import at_one_depth
from bitseq_vb.study.exploration.matrix import Matrix
from bitseq_vb.study.exploration.mixtures import fit_mixture
from bitseq_vb.study.exploration.modules import MODULE_BLUR, module_prior
from bitseq_vb.study.exploration.reading import read_matrix
from bitseq_vb.study.exploration.replicates import has_structure, replicate_prior
from bitseq_vb.study.exploration.restarts import require_group_count
from bitseq_vb.study.exploration.results import (
    CLUSTER_FILES,
    MEMBERSHIPS_TSV,
    TOPIC_FILES,
    Clustering,
    TopicModel,
)
from bitseq_vb.study.exploration.topic_models import fit_topics


def cluster(
    matrix: Matrix | PathLike,
    k: int,
    output: PathLike | None = None,
    *,
    genes: bool = False,
    top_genes: int = defaults.TOP_GENES,
    dimensions: int | None = None,
    restarts: int = defaults.MIXTURE_RESTARTS,
    optimiser: Optimiser = Optimiser(),
    threads: int | None = None,
) -> Clustering:
    """Find at most `k` groups of samples, or of the most variable `genes`."""
    require_group_count(k)
    if top_genes < 1 or not (dimensions is None or 1 <= dimensions <= defaults.MOST_DIMENSIONS):
        raise ValueError(f"use at least one gene, and 1 to {defaults.MOST_DIMENSIONS} dimensions")
    with optional_folder(output, MEMBERSHIPS_TSV, CLUSTER_FILES) as stage:
        matrix = _opened(matrix)
        normalised, doubts = at_one_depth(matrix, optimiser.seed)
        rows, logs = embedding.variable_genes(normalised, top_genes)
        if not len(rows):
            cause = "no gene differs between the samples, once depth is allowed for"
            raise InputError(matrix.source, cause, "Check that the columns are different samples")
        if genes:
            kind, names, blur = "gene", [matrix.genes[row] for row in rows], MODULE_BLUR
            # With few samples every component may hold a pattern, so none shows the noise.
            components = embedding.principal_components(
                embedding.unit_profiles(logs), dimensions or embedding.MOST_CHOSEN_DIMENSIONS
            )
            most, prior = k, module_prior(components, k)
        else:
            kind, names, blur = "sample", matrix.samples, 0.0
            components = embedding.principal_components(logs.T, dimensions)
            most = min(k, len(names)) if has_structure(components) else 1
            prior = replicate_prior(components, most, optimiser.seed)
        fit = fit_mixture(
            components.scores,
            most,
            prior=prior,
            blur=blur,
            restarts=restarts,
            optimiser=optimiser,
            threads=threads,
        )
        warnings = matrix.warnings + doubts + fit.search.warnings
        if most == 1 < k:
            warnings.append("No principal component stands out from the noise: one cluster.")
        result = Clustering(kind, names, k, len(rows), components, fit, warnings)
        if stage:
            result.write(stage)
    return result


def topics(
    matrix: Matrix | PathLike,
    k: int,
    output: PathLike | None = None,
    *,
    alpha: float | None = None,
    eta: float = defaults.ETA,
    tolerance_per_count: float = defaults.TOLERANCE_PER_COUNT,
    restarts: int = defaults.TOPIC_RESTARTS,
    optimiser: Optimiser = Optimiser(),
    threads: int | None = None,
) -> TopicModel:
    """Explain each sample's counts as a blend of `k` expression profiles."""
    with optional_folder(output, MEMBERSHIPS_TSV, TOPIC_FILES) as stage:
        matrix = _opened(matrix)
        if k > len(matrix.samples):
            cause = f"{len(matrix.samples)} samples cannot show {k} topics"
            raise InputError(matrix.source, cause, "Ask for no more topics than samples")
        fit = fit_topics(
            matrix.values.T,
            k,
            alpha=alpha,
            eta=eta,
            tolerance_per_count=tolerance_per_count,
            restarts=restarts,
            optimiser=optimiser,
            threads=threads,
        )
        warnings = matrix.warnings + fit.search.warnings
        result = TopicModel(matrix.samples, matrix.genes, fit, warnings)
        if stage:
            result.write(stage)
    return result


def _opened(matrix: Matrix | PathLike) -> Matrix:
    matrix = matrix if isinstance(matrix, Matrix) else read_matrix(Path(matrix))
    matrix.require_samples_to_compare()
    return matrix
