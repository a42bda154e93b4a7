"""The `cluster` and `topics` commands, on files."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest
from support import SAMPLE, TRANSCRIPTS

from benchmarks.papers.planted import sample_groups

SAMPLES = ["a1", "a2", "a3", "a4", "b1", "b2", "=b3"]
MERGED = ["start", "end", "µ, 1", "007"]


@pytest.fixture(scope="module")
def counts(tmp_path_factory):
    matrix, _ = sample_groups([4, 3], seed=0, genes=1500, changed=0.3)
    path = tmp_path_factory.mktemp("matrix") / "counts.csv"
    with path.open("w") as file:
        rows = ([gene, *row] for gene, row in zip(matrix.genes, matrix.values, strict=True))
        csv.writer(file).writerows([["gene", *SAMPLES], *rows])
    return path


def table(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def numbers(rows):
    return np.array([row[1:] for row in rows], float)


@pytest.mark.parametrize("method", ["fr", "svi"])
def test_cluster(run, counts, tmp_path, method):
    result = run("cluster", counts, "-k", 20, "-o", tmp_path, "--method", method)
    assert "2 of at most 20, with 4, 3 samples" in result.stderr
    header, *rows = table(tmp_path / "memberships.tsv")
    assert header == ["sample", "cluster_1", "cluster_2"]
    assert [row[0] for row in rows] == [*SAMPLES[:-1], "'=b3"]
    np.testing.assert_allclose(numbers(rows), [[1, 0]] * 4 + [[0, 1]] * 3, atol=1e-3)
    _, *rows = table(tmp_path / "clusters.tsv")
    assert [row[1] for row in rows] == ["cluster_1"] * 4 + ["cluster_2"] * 3
    parameters = json.loads((tmp_path / "parameters.json").read_text())
    first_mean = np.mean([float(row[2]) for row in rows[:4]])
    assert parameters["means"][0][0] == pytest.approx(first_mean, rel=0.02)
    assert parameters["optimiser"]["method"] == method


def test_cluster_genes(run, counts, tmp_path):
    run("cluster", counts, "-k", 2, "-o", tmp_path, "--genes", "--top-genes", 100)
    header, *rows = table(tmp_path / "memberships.tsv")
    assert (header, len(rows)) == (["gene", "cluster_1", "cluster_2"], 100)


def test_topics(run, counts, tmp_path):
    run("topics", counts, "-k", 2, "-o", tmp_path)
    header, *rows = table(tmp_path / "memberships.tsv")
    assert header == ["sample", "topic_1", "topic_2"]
    assert numbers(rows).argmax(axis=1).tolist() == [0] * 4 + [1] * 3
    _, *rows = table(tmp_path / "topics.tsv")
    np.testing.assert_allclose(numbers(rows).sum(axis=0), 1e6)
    shares = dict(zip((row[0] for row in rows), numbers(rows), strict=True))
    _, *markers = table(tmp_path / "genes.tsv")
    assert [row[0] for row in markers] == ["topic_1"] * 100 + ["topic_2"] * 100
    for _, gene, _, ratio, _ in markers[:100]:
        assert np.log2(np.divide(*shares[gene])) == pytest.approx(float(ratio), abs=0.01)


@pytest.fixture(scope="module")
def merged(run, tmp_path_factory):
    """What `merge` makes of two pairs of samples, whose names could be taken for other things."""
    folder, random = tmp_path_factory.mktemp("study"), np.random.default_rng(0)
    (folder / "x.tr").write_text("".join(f"g{t // 2} t{t} 900 700\n" for t in range(200)))
    profiles = random.gamma(1, 30, (2, 200)).repeat(2, axis=0)
    for name, profile in zip(MERGED, profiles, strict=True):
        reads = np.repeat(np.arange(1, 201), random.poisson(profile))
        lines = "".join(f"r 1 {index} -5\n" for index in reads)
        (folder / "x.prob").write_text(f"# Nmap {len(reads)} LOGFORMAT\n{lines}")
        run("infer", folder / "x.prob", "-o", folder / name)
    run("merge", *(folder / name for name in MERGED), "-o", folder / "merged")
    return folder / "merged"


@pytest.mark.parametrize("command", ["cluster", "topics"])
class TestBoth:
    @pytest.mark.parametrize("level", ["gene", "transcript"])
    def test_the_output_of_merge(self, run, merged, tmp_path, command, level):
        result = run(command, merged / f"{level}_counts.tsv", "-k", 2, "-o", tmp_path, "-q")
        _, *rows = table(tmp_path / "memberships.tsv")
        assert ([row[0] for row in rows], result.output) == (MERGED, "")
        a, b, c, d = numbers(rows).argmax(axis=1)
        assert a == b != c == d

    def test_threads_do_not_change_the_files(self, run, counts, tmp_path, command):
        for threads in "12":
            run(command, counts, "-k", 3, "-o", tmp_path / threads, "-p", threads)
        for path in (tmp_path / "1").iterdir():
            assert path.read_bytes() == (tmp_path / "2" / path.name).read_bytes()

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            ("gene,a,b\nX,1,2\nY,3,-4\n", "line 3, row 'Y', column 'b': '-4' is negative"),
            ("gene,a,b\nX,1,0\nY,3,0\n", "sample 'b' has no counts"),
            ("gene,a\nX,1\nY,3\n", "only one sample"),
        ],
    )
    def test_bad_input_spares_the_earlier_result(
        self, run, counts, tmp_path, command, content, message
    ):
        run(command, counts, "-k", 1, "-o", tmp_path)
        before = (tmp_path / "memberships.tsv").read_text()
        (tmp_path / "bad.csv").write_text(content)
        result = run(command, tmp_path / "bad.csv", "-k", 2, "-o", tmp_path, status=1)
        [line] = result.output.splitlines()
        assert message in line
        assert (tmp_path / "memberships.tsv").read_text() == before

    @pytest.mark.parametrize("rows", ["X,1,9,9\nY,7,2,2\n", "X,1,0,0\nY,0,2,0\nZ,0,0,3\nW,0,0,0\n"])
    def test_tiny_matrices(self, run, tmp_path, command, rows):
        (tmp_path / "tiny.csv").write_text("gene,a,b,c\n" + rows)
        run(command, tmp_path / "tiny.csv", "-k", 3, "-o", tmp_path)
        shares = numbers(table(tmp_path / "memberships.tsv")[1:])
        np.testing.assert_allclose(shares.sum(axis=1), [1, 1, 1], atol=1e-5)

    def test_running_out_of_iterations_is_a_warning(self, run, counts, tmp_path, command):
        more = ["--genes"] * (command == "cluster")
        result = run(command, counts, "-k", 4, "-o", tmp_path, "--max-iterations", 1, "-q", *more)
        assert "NOT CONVERGED" in result.stderr


def test_quant_does_not_import_these_models(tmp_path):
    arguments = ["quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path]
    script = (
        "import sys; from bitseq_vb.cli.main import cli;"
        "cli(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True).split()
    assert "bitseq_vb.models.abundance.fit" in loaded
    assert not {"bitseq_vb.models.mixture", "bitseq_vb.models.topics"} & set(loaded)
