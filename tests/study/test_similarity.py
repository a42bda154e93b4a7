"""The distances between samples, and which samples are said to stand apart."""

from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

from bitseq_vb.study.folders import ResultFolder
from bitseq_vb.study.outliers import find_outliers
from bitseq_vb.study.similarity import measure_similarity
from bitseq_vb.study.spool import DiskMatrix

TRANSCRIPTS = 600


def similarity_of(counts):
    with DiskMatrix(counts.shape[1], None, np.float32) as matrix:
        for sample in counts:
            matrix.append(sample.astype(np.float32))
        return measure_similarity(matrix)


def study(groups, seed=0, noise=0.2, effect=1.0, donors=None):
    """Counts at unequal depths. Each letter of `groups` or `donors` changes some transcripts."""
    random = np.random.default_rng(seed)
    logs = random.normal(5, 1.5, TRANSCRIPTS) + np.log(random.uniform(0.5, 2, (len(groups), 1)))
    for letters, size in ((groups, effect), (donors or "", 3.0)):
        for letter in sorted(set(letters)):
            change = random.normal(0, size, TRANSCRIPTS) * (random.random(TRANSCRIPTS) < 0.2)
            logs[np.array(list(letters)) == letter] += change
    return random.poisson(np.exp(logs + random.normal(size=logs.shape) * np.c_[noise]))


def outliers(counts, labels="", unspliced=10):
    samples = []
    for number, background in enumerate(np.broadcast_to(unspliced, len(counts))):
        ledger = {"assigned": 100 - background, "unspliced": background}
        meta = {"ledger": ledger, "library": {}, "num_mapped": counts[number].sum()}
        samples.append(ResultFolder(str(number), Path(), meta, labels[number : number + 1]))
    found = find_outliers(samples, similarity_of(counts))
    return {number: " ".join(reasons) for number, reasons in found.items()}


def test_all_follows_from_the_log_counts():
    random = np.random.default_rng(1)
    counts = random.poisson(random.gamma(0.2, 60, 9000) * random.gamma(2, 1, (6, 9000)))
    totals = counts.sum(axis=1, keepdims=True)
    typical = (counts / totals).mean(axis=0) * np.median(totals)
    top = np.argsort(-typical)[:2000]
    ratios = np.where(counts[:, top] > 0, counts[:, top] / typical[top], np.nan)
    logs = np.log2(counts / np.nanmedian(ratios, axis=1, keepdims=True) + 10)[:, typical >= 10]
    scale = np.sqrt(logs.shape[1])

    similarity = similarity_of(counts)
    assert similarity.distances == pytest.approx(squareform(pdist(logs)) / scale, abs=1e-5)
    assert similarity.correlation == pytest.approx(np.corrcoef(logs), abs=1e-5)
    scores, shares = similarity.principal_components()
    reference = PCA(2, svd_solver="full")
    assert abs(scores) == pytest.approx(abs(reference.fit_transform(logs)) / scale, abs=1e-4)
    assert shares == pytest.approx(reference.explained_variance_ratio_, abs=1e-5)


def test_neither_depth_nor_one_huge_transcript_parts_two_samples():
    counts = study("a") * np.c_[[1, 3]]
    counts[1, 0] = 10 * counts.sum()
    only_that_one = np.log2(counts[1, 0] / 3 / counts[0, 0]) / np.sqrt(TRANSCRIPTS)
    assert similarity_of(counts).distances[0, 1] == pytest.approx(only_that_one, rel=0.1)


@pytest.mark.parametrize("groups", ["aaa", "aabb", "abcd", "aaabbb", "aabbbbbbbb", "abcd" * 50])
@pytest.mark.parametrize("effect", [0.0, 1.0, 2.0])
def test_a_sound_study_has_no_outlier(groups, effect):
    for seed in range(5 if len(groups) < 20 else 1):
        counts = study(groups, seed, effect=effect)
        assert outliers(counts, groups) == outliers(counts) == {}


def test_a_paired_design_has_no_outlier():
    assert outliers(study("abab", effect=0.3, donors="xxyy"), "abab") == {}
    assert outliers(study("ababab", effect=0.3, donors="xxyyzz"), "ababab") == {}


def test_a_condition_that_varies_more_has_no_outlier():
    assert outliers(study("aaabbb", noise=[0.1] * 3 + [0.6] * 3), "aaabbb") == {}
    assert outliers(study("aabb", noise=[0.05, 0.05, 0.3, 0.3], effect=3.0), "aabb") == {}


@pytest.mark.parametrize("groups", ["aaa", "aaaa", "aabb", "aaabbb", "abcd" * 50])
def test_a_failed_sample_stands_apart(groups):
    noise = np.where(np.arange(len(groups)) == 1, 1.0, 0.2)
    found = outliers(study(groups, noise=noise), groups)
    assert list(found) == [1]
    assert "times as far from the nearest samples" in found[1]


def test_a_few_that_failed_alike_stand_apart_in_a_large_study():
    assert list(outliers(study("xxx" + "a" * 197), "a" * 200)) == [0, 1, 2]


def test_swapped_labels_are_pointed_out():
    assert outliers(study("aaabbb"), "aababb") == {
        2: "It is labelled b, but is more like the samples of a.",
        3: "It is labelled a, but is more like the samples of b.",
    }


def test_odd_depth_and_background_are_pointed_out():
    counts = study("aaaaaa")
    counts[4] //= 20
    found = outliers(counts, unspliced=[10, 12, 50, 9, 11, 10])
    assert list(found) == [2, 4]
    assert "Its unspliced share is 50%, where 10% is usual." in found[2]
    assert f"It has {counts[4].sum():,} assigned fragments" in found[4]
    assert outliers(study("aaaa"), unspliced=[10, 10, 50, 50]) == {}
