"""What `cluster` and `topics` find, with its names, and the files that hold it."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bitseq_vb.arrays import Floats
from bitseq_vb.formats.tsv import Column, as_text, write_tsv
from bitseq_vb.output.salmon import write_json
from bitseq_vb.study.exploration.embedding import Components
from bitseq_vb.study.exploration.mixtures import MixtureFit
from bitseq_vb.study.exploration.topic_models import TopicFit
from bitseq_vb.version import __version__

MEMBERSHIPS_TSV = "memberships.tsv"
CLUSTER_FILES = "clusters.tsv", "parameters.json"
TOPIC_FILES = "topics.tsv", "genes.tsv", "parameters.json"


@dataclass(frozen=True)
class Clustering:
    kind: str
    """What was grouped: "sample" or "gene"."""
    names: list[str]
    k: int
    genes_used: int
    components: Components
    fit: MixtureFit
    warnings: list[str]

    def write(self, folder: Path) -> None:
        fit, names = self.fit, {self.kind: as_text(self.names)}
        write_tsv(folder / MEMBERSHIPS_TSV, names, _columns("cluster_", fit.memberships))
        clusters = {"cluster": [f"cluster_{label + 1}" for label in fit.labels]}
        write_tsv(folder / "clusters.tsv", names | clusters, _columns("PC", self.components.scores))
        parameters = {
            "k": self.k,
            "genes_used": self.genes_used,
            "variance_explained": self.components.explained.tolist(),
            "weights": fit.weights.tolist(),
            "means": fit.means.tolist(),
            "covariances": fit.covariances.tolist(),
        }
        _write_parameters(folder, parameters | asdict(fit.search))


@dataclass(frozen=True)
class TopicModel:
    samples: list[str]
    genes: list[str]
    fit: TopicFit
    warnings: list[str]

    def write(self, folder: Path) -> None:
        fit = self.fit
        samples, genes = {"sample": as_text(self.samples)}, {"gene": as_text(self.genes)}
        write_tsv(folder / MEMBERSHIPS_TSV, samples, _columns("topic_", fit.memberships))
        write_tsv(folder / "topics.tsv", genes, _columns("topic_", 1e6 * fit.topics.T))
        self._write_markers(folder / "genes.tsv")
        priors = {"k": len(fit.topics), "alpha": fit.alpha, "eta": fit.eta}
        _write_parameters(folder, priors | asdict(fit.search))

    def _write_markers(self, path: Path) -> None:
        markers = [self.fit.markers(topic) for topic in range(len(self.fit.topics))]
        topics = np.repeat(np.arange(len(markers)), [len(found.words) for found in markers])
        genes, ratios, scores = map(np.concatenate, zip(*markers, strict=True))
        texts = {
            "topic": [f"topic_{topic + 1}" for topic in topics],
            "gene": as_text([self.genes[gene] for gene in genes]),
        }
        numbers = {
            "per_million": Column(1e6 * self.fit.topics[topics, genes], 3),
            "log2_ratio": Column(ratios, 3),
            "score": Column(1e6 * scores, 3),
        }
        write_tsv(path, texts, numbers)


def _columns(prefix: str, table: Floats) -> dict[str, Column]:
    return {f"{prefix}{number}": Column(values, 6) for number, values in enumerate(table.T, 1)}


def _write_parameters(folder: Path, parameters: dict[str, Any]) -> None:
    write_json(folder / "parameters.json", {"bitseq_vb_version": __version__} | parameters)
