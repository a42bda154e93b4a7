import json
import shutil
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from studies import read_matrix, run_r, write_result
from support import read_table, tool

import bitseq_vb

NAMES, GENES = ["a1", "a2", "b1", "b2", "c1", "c2"], list("AABBCC")
MATRICES = [
    f"{level}_{measure}.tsv"
    for level in ("transcript", "gene")
    for measure in ("counts", "tpm", "lengths")
]


@pytest.fixture
def result(sample_output, tmp_path):
    def result(folder, counts=(1, 2, 3, 4, 5, 6), names=NAMES, genes=GENES, **others):
        return write_result(tmp_path / folder, sample_output.meta, names, genes, counts, **others)

    return result


@pytest.fixture
def refusal(refused_by):
    return partial(refused_by, "merge")


def test_a_real_result_comes_back_as_it_was(run, sample_output, tmp_path):
    run("merge", sample_output.folder, "--name", "one", "-o", tmp_path)
    for measure, expected in [
        ("counts", sample_output.counts),
        ("tpm", sample_output.tpm),
        ("lengths", sample_output.effective_lengths),
    ]:
        rows = read_table(tmp_path / f"transcript_{measure}.tsv")
        assert [(row["transcript"], float(row["one"])) for row in rows] == list(expected.items())
    genes = {row["name"]: row["count"] for row in read_table(sample_output.folder / "genes.tsv")}
    assert {row["gene"]: row["one"] for row in read_table(tmp_path / "gene_counts.tsv")} == genes


def test_gene_lengths_by_hand(run, result, tmp_path):
    """A is in every sample, B in the first two and C in none."""
    run(
        "merge",
        result("x", [100, 300, 5, 0, 0, 0], effective=[100, 300, 100, 900, 10, 20]),
        result("y", [300, 300, 0, 7, 0, 0], effective=[100, 300, 100, 400, 30, 40]),
        result("z", [0, 50, 0, 0, 0, 0], effective=[100, 300, 700, 700, 50, 60]),
        *("-o", tmp_path / "out"),
    )
    assert read_matrix(tmp_path / "out/gene_lengths.tsv") == {
        "A": [200, 150, 300],
        "B": [100, 400, 200],
        "C": [35, 35, 35],
    }
    assert read_matrix(tmp_path / "out/gene_counts.tsv")["A"] == [400, 600, 50]


def test_the_matrices_equal_tximports(run, result, tmp_path):
    random = np.random.default_rng(1)
    names, genes = [f"t{i}" for i in range(600)], [f"g{i}" for i in random.integers(300, size=600)]
    folders = [
        result(
            f"s{sample}",
            random.gamma(0.5, 300, 600) * (random.random(600) < 0.25),
            names,
            genes,
            effective=random.uniform(20, 5000, 600),
        )
        for sample in range(4)
    ]
    run("merge", *folders, "-o", tmp_path / "ours")
    run_r(
        tmp_path,
        "tximport",
        """
        files <- setNames(file.path(paste0("s", 0:3), "quant.sf"), paste0("s", 0:3))
        transcript <- tximport(files, "salmon", txOut = TRUE)
        gene <- summarizeToGene(transcript, read.delim("ours/tx2gene.tsv"))
        parts <- c(counts = "counts", tpm = "abundance", lengths = "length")
        for (level in c("transcript", "gene")) for (part in names(parts))
          write.table(get(level)[[parts[part]]], paste0(level, "_", part, ".tsv"),
                      sep = "\\t", col.names = NA)
        """,
    )
    expressed_in = np.count_nonzero(list(read_matrix(tmp_path / "gene_tpm.tsv").values()), axis=1)
    assert set(expressed_in) == {0, 1, 2, 3, 4}
    for name in MATRICES:
        ours, theirs = read_matrix(tmp_path / "ours" / name), read_matrix(tmp_path / name)
        assert ours.keys() == theirs.keys()
        rounding = 5.01e-4 if name == "gene_lengths.tsv" else 1e-8
        for row in ours:
            assert ours[row] == pytest.approx(theirs[row], abs=rounding, rel=0), (name, row)


def test_rows_are_matched_by_name(run, result, tmp_path):
    backwards = result("y", [6, 5, 4, 3, 2, 1], NAMES[::-1], GENES[::-1])
    run("merge", result("x"), backwards / "quant.sf", "-o", tmp_path / "out")
    counts = read_matrix(tmp_path / "out/transcript_counts.tsv")
    assert counts == {name: [count, count] for count, name in enumerate(NAMES, 1)}


def test_a_gene_map_replaces_the_samples_genes(run, result, tmp_path):
    (tmp_path / "map.csv").write_text("transcript,gene\na1,P\na2,Q\nb1,Q\nb2,Q\nc1,P\n")
    said = run("merge", result("x"), "-g", tmp_path / "map.csv", "-o", tmp_path / "out").stderr
    assert read_matrix(tmp_path / "out/gene_counts.tsv") == {"P": [6], "Q": [9], "c2": [6]}
    assert "no gene for 1 of 6" in said


def test_an_annotation_names_the_genes(run, result, tmp_path):
    feature = 'c\t.\texon\t1\t9\t.\t+\t.\ttranscript_id "{}"; gene_id "{}"; gene_name "{}";\n'
    lines = (feature.format(t, g, g.lower() + "1") for t, g in zip(NAMES, GENES, strict=True))
    (tmp_path / "genes.gtf").write_text("".join(lines))
    run("merge", result("x"), "-g", tmp_path / "genes.gtf", "-o", tmp_path / "out")
    named = (tmp_path / "out/gene_counts_named.tsv").read_text()
    assert named.startswith("gene\tsymbol\tbiotype\tx\nA\ta1\t\t3.000\n")
    assert read_table(tmp_path / "out/transcript_names.tsv")[2]["symbol"] == "b1"
    assert read_matrix(tmp_path / "out/gene_counts.tsv")["A"] == [3]


def test_counts_that_only_genes_have(run, result, tmp_path):
    ledger = {"total": 40, "unspliced": 6, "novel": 13, "assigned": 21}
    for name, rows in (("x", "A 1 4,B 2 0,C 3 9"), ("y", "C 6 13,A 0 0,B 0 0")):
        table = f"name unspliced novel,{rows},".replace(" ", "\t").replace(",", "\n")
        (result(name, ledger=ledger) / "genes.tsv").write_text(table)
    out = tmp_path / "out"
    run("merge", tmp_path / "x", tmp_path / "y", "-o", out)
    assert read_matrix(out / "gene_unspliced.tsv") == {"A": [1, 0], "B": [2, 0], "C": [3, 6]}
    assert read_matrix(out / "gene_novel.tsv") == {"A": [4, 0], "B": [0, 0], "C": [9, 13]}
    said = run("merge", tmp_path / "x", result("z"), "-o", out).stderr
    assert "no gene_unspliced.tsv, because z has" in said
    assert not (out / "gene_unspliced.tsv").exists()


def test_genes_come_from_the_sample_that_knows_most(run, result, tmp_path):
    unknown = result("x", genes=[""] * 6)
    run("merge", unknown, result("y"), "-o", tmp_path / "out")
    assert read_matrix(tmp_path / "out/gene_counts.tsv")["B"] == [7, 7]
    assert "--gene-map" in run("merge", unknown, "-o", tmp_path / "out").stderr
    assert not list(tmp_path.glob("out/gene_*"))


def test_names_stay_text(run, result, tmp_path):
    names, genes = ["=1+1", 'a"b', *NAMES[2:]], ["@x", 'g"', *GENES[2:]]
    folders = [result(name, names=names, genes=genes) for name in ("=cmd", "gene", "ü 1")]
    run("merge", *folders, "-o", tmp_path / "out")
    rows = read_table(tmp_path / "out/transcript_counts.tsv")
    assert list(rows[0]) == ["transcript", "'=cmd", "gene", "ü 1"]
    assert [row["transcript"] for row in rows[:2]] == ["'=1+1", 'a"b']
    assert list(read_matrix(tmp_path / "out/gene_counts.tsv"))[:2] == ["'@x", 'g"']


def test_mixed_settings_are_warned_of(run, result, tmp_path):
    said = run("merge", result("x"), result("y", prior=7.0), "-o", tmp_path / "out", "-q").stderr
    assert "x and y differ in their prior" in said


def test_mixed_protocols_are_refused(run, result, refusal, sample_output, tmp_path):
    library = sample_output.meta["library"]
    tags = result("tags", library=library | {"protocol": "tags"})
    said = refusal(result("x"), tags)
    assert "its protocol is tags" in said
    assert "--protocol" in said
    run("merge", tags, result("blank", [0] * 6, num_mapped=0), "-o", tmp_path / "with_blank")

    released = {key: value for key, value in library.items() if key != "protocol"}
    old_long = result("long", library=released | {"long_reads": True, "length_correction": False})
    assert "its protocol is long" in refusal(tmp_path / "x", old_long)
    # Version 0.1.0 took tags this way, and a .prob has no library.
    old_tags = result("old", library=released | {"length_correction": False})
    done = run("merge", result("prob", library={}), old_tags, tags, "-o", tmp_path / "out")
    assert "old has the library model of version 0.1.0 and tags a newer" in done.stderr


def test_the_same_name_is_refused_unless_renamed(run, result, refusal, tmp_path):
    folders = result("x/quant"), result("y/quant")
    assert "same name, 'quant'" in refusal(*folders)
    assert "given twice" in refusal(folders[0], folders[0], "--name=x", "--name=y")
    assert "2 folders need 2 names" in refusal(*folders, "--name=x")
    run("merge", *folders, "--name=x", "--name=y", "-o", tmp_path / "out")
    assert (tmp_path / "out/gene_tpm.tsv").read_text().startswith("gene\tx\ty\n")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"index_seq_hash": "0" * 64}, "sequences differ"),
        ({"names": ["a0", *NAMES[1:]]}, "only one has a0"),
        ({"length": 999, "index_seq_hash": ""}, "lengths differ"),
    ],
)
def test_another_reference_is_refused(result, refusal, changes, cause):
    assert cause in refusal(result("x"), result("y", **changes))


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-3],
        lambda text: text[: text.index("c2")],
        lambda text: text[: text.index("a1")],
        lambda text: text + "d\t1\t1\t1\t1\n",
        lambda text: text.replace("\t1.000\n", "\tNaN\n"),
        lambda text: text.replace("\t1.000\n", "\n"),
        lambda text: text.replace("a2\t", "a2\n"),
        lambda text: text.replace("TPM", "FPKM"),
        lambda text: "",
    ],
)
def test_a_damaged_table_is_refused(result, refusal, damage):
    path = result("y") / "quant.sf"
    path.write_text(damage(path.read_text()))
    assert f"{path}: this file is damaged" in refusal(result("x"), path.parent)


@pytest.mark.parametrize(("command", "output"), [("merge", "out"), ("report", "out.html")])
def test_a_table_that_was_sorted_gives_no_wrong_genes(run, result, tmp_path, command, output):
    path = result("x") / "transcripts.tsv"
    header, *rows = path.read_text().splitlines(keepends=True)
    path.write_text("".join([header, *reversed(rows)]))
    said = run(command, path.parent, "-o", tmp_path / output, status=1).output
    assert f"{path}: this file is damaged or has been edited" in said
    assert not (tmp_path / output).exists()


def test_another_programs_matrices_are_not_overwritten(run, result, tmp_path):
    theirs = tmp_path / "transcript_counts.tsv"
    theirs.write_text("tx\tgene_id\ts1\n")
    assert "did not write" in run("merge", result("x"), "-o", tmp_path, status=1).output
    assert theirs.read_text() == "tx\tgene_id\ts1\n"


def test_a_name_need_not_be_utf8(run, result, tmp_path):
    run("merge", result("x"), "--name", "M\udcfcller", "-o", tmp_path / "out")
    assert (tmp_path / "out/gene_tpm.tsv").read_text().startswith("gene\tM\ufffdller\n")


def test_other_folders_are_refused(result, refusal, tmp_path):
    assert "has no quant.sf" in refusal(tmp_path)
    meta = result("x") / "aux_info/meta_info.json"
    for content, cause in [
        ("{", "damaged"),
        (json.dumps({"program": "bitseq-vb", "format_version": 1}), "damaged"),
        (json.dumps({"salmon_version": "1.10.1"}), "another program"),
    ]:
        meta.write_text(content)
        assert cause in refusal(tmp_path / "x")


def test_a_failure_keeps_the_earlier_matrices(run, result, tmp_path):
    out = tmp_path / "out"
    run("merge", result("x"), "-o", out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    run("merge", tmp_path / "x", result("y", length=999), "-o", out, status=1)
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_memory_does_not_follow_the_number_of_samples(result, tmp_path):
    names = [f"t{i}" for i in range(20_000)]
    first = result("s0", np.arange(20_000), names, names)
    folders = [first, *(shutil.copytree(first, tmp_path / f"s{i}") for i in range(1, 70))]
    bitseq_vb.merge(first, tmp_path / "warm")

    def peak(count):
        tracemalloc.start()
        bitseq_vb.merge(folders[:count], tmp_path / f"out{count}", threads=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    # Both are enough to fill the table writer's buffer.
    one_matrix_of_the_extra_samples = 40 * 20_000 * 8
    assert peak(70) - peak(30) < one_matrix_of_the_extra_samples / 2
    assert read_matrix(tmp_path / "out70/gene_counts.tsv")["t19999"] == [19_999] * 70


def test_quant_and_help_import_none_of_this():
    script = """
import sys, bitseq_vb.cli.merge, bitseq_vb.cli.report
assert "numpy" not in sys.modules
import bitseq_vb.api
print([name for name in ("bitseq_vb.study.folders", "jinja2", "matplotlib") if name in sys.modules])
"""
    assert tool(sys.executable, "-c", script) == "[]\n"
