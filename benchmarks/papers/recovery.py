"""Whether `cluster`'s defaults find planted groups when K is too large."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks.papers.planted import gene_modules, sample_groups
from benchmarks.tables import markdown
from bitseq_vb.study.exploration.api import cluster

DESIGNS = ([2, 2], [3, 3], [2, 2, 2], [4] * 3, [6] * 4, [60, 30, 7, 3], [6], [24], [100])
K = 10
SEEDS = range(100, 110)


def groups() -> str:
    exact = []
    for sizes in DESIGNS:
        planted = (sample_groups(sizes, seed) for seed in SEEDS)
        scores = [
            adjusted_rand_score(truth, cluster(m, K, threads=1).fit.labels) for m, truth in planted
        ]
        exact.append(str(scores.count(1)))
    designs = ["+".join(map(str, sizes)) for sizes in DESIGNS]
    return markdown(["Group sizes", *designs], [[f"Exactly right, of {len(SEEDS)}", *exact]])


def modules() -> str:
    rows = []
    for samples in (4, 6, 12, 24, 100):
        matrix, truth = gene_modules(samples, SEEDS[0])
        found = cluster(matrix, K, genes=True, threads=1)
        truth = truth[np.isin(matrix.genes, found.names)]
        score = adjusted_rand_score(truth[truth >= 0], found.fit.labels[truth >= 0])
        rows.append([str(samples), str(len(found.fit.weights)), f"{score:.2f}"])
    return markdown(["Samples", "Clusters", "Adjusted Rand index of the modules' genes"], rows)
