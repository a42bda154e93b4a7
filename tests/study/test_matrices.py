"""Reading matrices as people save them, and finding the groups planted in them."""

import gzip
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from benchmarks.papers.planted import gene_modules, sample_groups
from bitseq_vb.errors import InputError
from bitseq_vb.study.exploration.api import cluster, topics
from bitseq_vb.study.exploration.depth import at_one_depth, size_factors
from bitseq_vb.study.exploration.embedding import unit_profiles, variable_genes
from bitseq_vb.study.exploration.matrix import Matrix
from bitseq_vb.study.exploration.reading import read_matrix

CLEAN = "gene\ta\tb\nX\t1.5\t20\nY\t0\t3000\nZ\t4\t5\n"
SAVED = {
    "tabs": CLEAN,
    "spreadsheet": "\ufeff" + CLEAN.replace("\t", ",").replace("\n", ",,\r\n") + ",,,,\r\n",
    "old mac": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace("\t", ";").replace(".", ","),
    "title": "Counts of March\n\nSource:\tthe lab\n\n" + CLEAN,
    "wide title": "Counts\t\tMarch\n" + CLEAN,
    "groups above": "group\tcontrol\ttreated\n" + CLEAN,
    "write.table": '"a" "b"\n"X" 1.5 20\n"Y" 0 3e+03\n"Z" 4 5\n',
    "write.table, tabs": CLEAN.removeprefix("gene\t"),
    "write.csv": '"","a","b"\n"X",1.5,20\n"Y",0,3000\n"Z",4,5\n',
    "numbered rows": '"","gene","a","b"\n"1","X",1.5,20\n"2","Y",0,3000\n"3","Z",4,5\n',
    "empty columns": "\tgene\ta\t\tb\n\tX\t1.5\t\t20\n\tY\t0\t\t3000\n\tZ\t4\t\t5\n",
    "names last": "a,b,gene\n1.5,20,X\n0,3000,Y\n4,5,Z\n",
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "counts.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_matrix(path)

    return read


def assert_is_clean(matrix):
    assert (matrix.genes, matrix.samples) == (["X", "Y", "Z"], ["a", "b"])
    assert matrix.values.tolist() == [[1.5, 20], [0, 3000], [4, 5]]


@pytest.mark.parametrize("form", [*SAVED, "gzip"])
def test_ways_of_saving(read, form):
    matrix = read(SAVED.get(form) or gzip.compress(CLEAN.encode()))
    assert_is_clean(matrix)
    assert not matrix.warnings


def test_annotation_and_tallies_are_left_out_with_a_warning(read):
    matrix = read(
        "# Program:featureCounts\nGeneid\tChr\tStrand\tLength\tsymbol\ta\tb\n"
        "X\t1\t+\t900\tACTB\t1.5\t20\nY\t2\t-\t80\tNA\t0\t3000\nZ\t2\t+\t70\tMYC\t4\t5\n"
        "__no_feature\t\t\t\t\t9\t9\n"
    )
    assert_is_clean(matrix)
    assert "'Chr', 'Strand', 'Length', 'symbol'" in matrix.warnings[0]
    assert "'__no_feature'" in matrix.warnings[1]


def test_featurecounts_semicolons_are_not_separators(read):
    assert_is_clean(
        read(
            "Geneid,Chr,Start,gene_id,a,b,Total\n"
            "X,1;1,5;9,7157,1.5,20,21.5\nY,2;2;2,1;4;8,60,0,3000,3000\nZ,3;3,2;6,11,4,5,9\n"
        )
    )


def test_samples_may_be_named_like_annotation(read):
    matrix = read("gene,total,start,end\nX,1,2,3\nY,4,5,6\n")
    assert (matrix.samples, matrix.warnings) == (["total", "start", "end"], [])


def test_names_may_be_numbers(read):
    matrix = read("GeneID,0,24\n7157,1,2\n60,3,4\n")
    assert (matrix.genes, matrix.samples) == (["7157", "60"], ["0", "24"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("3000", "-2"), "line 3, row 'Y', column 'b': '-2' is negative"),
        (CLEAN.replace("3000", "NA"), "line 3, row 'Y', column 'b': the value is missing"),
        (CLEAN.replace("\t3000", ""), "line 3, row 'Y', column 'b': the value is missing"),
        (CLEAN.replace("1.5", ""), "line 2, row 'X', column 'a': the value is missing"),
        (CLEAN.replace("3000", "inf"), "row 'Y', column 'b': 'inf' is not a count"),
        (CLEAN.replace("3000", "many"), "row 'Y', column 'b': 'many' is not a count"),
        (CLEAN.replace("3000", "3,000"), "'3,000' could mark decimals or thousands"),
        ("gene;a;b\nX;1.500;2\nY;3;4\n", "'1.500' could mark decimals or thousands"),
        (CLEAN.replace("3000", "3\t4"), "line 3 has 4 cells"),
        (CLEAN.replace("\tb", "\ta"), "repeats the name 'a'"),
        (CLEAN.replace("Y", ""), "line 3 has no row name"),
        (CLEAN.partition("\n")[2], "line 1 looks like values"),
        ("a,b\n1,2\n3,4\n", "holds numbers and not names"),
        (CLEAN.replace("X", '"X').replace("Z", 'Z"'), "quotation mark on line 2 is not closed"),
        ("Name\tLength\tTPM\tNumReads\nX\t90\t2\t3\nY\t80\t4\t5\n", "table of one sample"),
        ("gene\ta\tb\n", "no rows"),
        ("", "not a table"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_faults_are_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_size_factors_ignore_a_few_huge_genes():
    counts = np.outer(np.arange(1.0, 101), [1, 4])
    counts[:5, 0] *= 1e6
    np.testing.assert_allclose(size_factors(counts), [0.5, 2])


@pytest.mark.parametrize("sizes", [[2, 2], [3, 3], [4] * 3, [6] * 4, [60, 30, 7, 3], [4], [24]])
def test_planted_samples_are_found_when_k_is_too_large(sizes):
    matrix, labels = sample_groups(sizes, seed=0)
    assert adjusted_rand_score(labels, cluster(matrix, 10).fit.labels) == 1


def at_depths(sizes, shares):
    """Planted groups whose samples keep these shares of their reads."""
    matrix, labels = sample_groups(sizes, seed=0, genes=3000, changed=0.15, shared=0)
    shares = shares * size_factors(matrix.values).min() / size_factors(matrix.values)
    counts = np.random.default_rng(0).binomial(matrix.values.astype(int), shares)
    return replace(matrix, values=counts.astype(float)), labels


@pytest.mark.parametrize("sizes", [[3], [12], [4, 2], [5, 4, 3]])
@pytest.mark.parametrize("ratio", [10, 50])
def test_depth_neither_makes_nor_hides_groups(sizes, ratio):
    shares = np.random.default_rng(0).permutation(np.geomspace(1 / ratio, 1, sum(sizes)))
    matrix, labels = at_depths(sizes, shares)
    assert adjusted_rand_score(labels, cluster(matrix, 5, restarts=3).fit.labels) == 1


def test_a_failed_sample_is_named_and_costs_the_others_no_reads():
    matrix, _ = at_depths([6], np.array([1, 1, 1, 0.002, 1, 1]))
    normalised, [warning] = at_one_depth(matrix, seed=1)
    np.testing.assert_array_equal(normalised, matrix.values / size_factors(matrix.values))
    assert "depth: 'S3'." in warning
    assert warning in cluster(matrix, 2).warnings


def test_tpm_is_not_thinned():
    matrix, _ = at_depths([4], np.ones(4))
    matrix.values[0, 0] = 9 * matrix.values[:, 0].sum()
    tpm = 1e6 * matrix.values / matrix.values.sum(axis=0)
    normalised, warnings = at_one_depth(replace(matrix, values=tpm), seed=1)
    np.testing.assert_array_equal(normalised, tpm / size_factors(tpm))
    assert not warnings


def test_noise_in_a_panel_of_few_genes_is_seldom_a_group():
    genes, samples, random = [*"abcdefghijklmnopqrst"], [*"ABCDEFGHIJKL"], np.random.default_rng(0)
    panels = (Matrix("", genes, samples, random.gamma(25, 10, (20, 12))) for _ in range(20))
    assert sum(cluster(panel, 4, restarts=2).fit.labels.any() for panel in panels) <= 1


@pytest.mark.parametrize("samples", [4, 12, 100])
def test_planted_genes_are_found_when_k_is_too_large(samples):
    matrix, labels = gene_modules(samples, seed=0)
    found = cluster(matrix, 10, genes=True, restarts=3)
    labels = labels[np.isin(matrix.genes, found.names)]
    assert (labels >= 0).sum() > 700
    assert adjusted_rand_score(labels[labels >= 0], found.fit.labels[labels >= 0]) > 0.9


def test_genes_that_rise_in_a_group_part_from_those_that_fall():
    matrix, groups = sample_groups([6] * 4, seed=0)
    found = cluster(matrix, 12, genes=True, restarts=3)
    profiles = unit_profiles(variable_genes(at_one_depth(matrix, 1)[0], 2000)[1])
    patterns = set()
    for label in set(found.fit.labels):
        means = np.bincount(groups, profiles[found.fit.labels == label].mean(axis=0)) / 6
        if np.abs(means).max() > 0.2:
            patterns.add((np.abs(means).argmax(), means.max() > -means.min()))
    assert len(patterns) == 8


def test_each_planted_group_gets_its_own_topic():
    matrix, labels = sample_groups([4] * 3, seed=0, genes=5000, changed=0.3)
    assert adjusted_rand_score(labels, topics(matrix, 3).fit.memberships.argmax(axis=1)) == 1
