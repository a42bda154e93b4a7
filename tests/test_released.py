"""Output folders and saved tables that version 0.1.0 wrote open whole. See released/make.sh."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from studies import read_matrix
from support import Output, read_table

import bitseq_vb

RELEASED = Path(__file__).parent / "released"
FOLDERS = [RELEASED / name for name in ("plain", "genes_and_samples", "from_prob")]
THEN = Output(RELEASED / "genes_and_samples")
TABLES = {"table.npz": THEN, "table.prob.gz": Output(RELEASED / "from_prob")}


def numbers_in(path):
    return {
        (row["name"], title): float(cell)
        for row in read_table(path)
        for title, cell in row.items()
        if title not in ("name", "gene", "symbol", "biotype")
    }


def test_everything_in_a_saved_table_is_read():
    likelihoods = bitseq_vb.load_likelihoods(RELEASED / "table.npz")
    with np.load(RELEASED / "table.npz") as arrays:
        about = json.loads(arrays["about"].tobytes())
        for name in ("row_edges", "transcripts", "log_weights", "log_noise", "fragments"):
            np.testing.assert_array_equal(getattr(likelihoods.table, name), arrays[name])
        np.testing.assert_array_equal(likelihoods.fragment_lengths, arrays["fragment_lengths"])
    assert likelihoods.transcripts.names == about["names"]
    assert likelihoods.transcripts.genes == about["genes"]
    assert likelihoods.left_out.items() >= about["left_out"].items()
    assert likelihoods.library.items() >= about["library"].items()


@pytest.mark.parametrize("table", TABLES)
def test_infer_gives_what_it_gave(run, tmp_path, table):
    run("infer", RELEASED / table, "-o", tmp_path, "--samples", 2)
    now, then = Output(tmp_path), TABLES[table]
    assert list(now.counts) == list(then.counts)
    assert now.effective_lengths == then.effective_lengths
    for name in ("transcripts.tsv", "genes.tsv"):
        old, new = numbers_in(then.folder / name), numbers_in(tmp_path / name)
        old = {key: value for key, value in old.items() if not key[1].startswith("count_")}
        assert {key: new[key] for key in old} == pytest.approx(old, rel=1e-3, abs=0.02)
    assert now.ledger.items() >= then.ledger.items()
    assert now.meta.keys() >= then.meta.keys()
    assert now.meta["bound"] == pytest.approx(then.meta["bound"], abs=1e-3)
    for key in ("index_seq_hash", "index_name_hash", "library_types", "fragment_lengths"):
        assert now.meta[key] == then.meta[key]


@pytest.mark.parametrize("table", TABLES)
def test_compare_reaches_the_bound_that_it_reached(run, tmp_path, table):
    run("compare", RELEASED / table, "-o", tmp_path, "--methods", "fr")
    bounds = {row["method"]: float(row["bound"]) for row in read_table(tmp_path / "comparison.tsv")}
    assert bounds["fr"] == pytest.approx(TABLES[table].meta["bound"], abs=1e-3)


def test_old_folders_merge_with_a_new_one(run, tmp_path, sample_output):
    samples = [*map(Output, FOLDERS), sample_output]
    run("merge", *(sample.folder for sample in samples), "-o", tmp_path)
    for matrix, column in (("counts", "NumReads"), ("tpm", "TPM"), ("lengths", "EffectiveLength")):
        columns = [sample.column(column) for sample in samples]
        expected = {name: [values[name] for values in columns] for name in THEN.counts}
        assert read_matrix(tmp_path / f"transcript_{matrix}.tsv") == expected
    genes = {name: row[1] for name, row in read_matrix(tmp_path / "gene_counts.tsv").items()}
    expected = {row["name"]: float(row["count"]) for row in read_table(THEN.folder / "genes.tsv")}
    assert genes == pytest.approx(expected, abs=0.005)


def test_old_folders_are_reported_beside_a_new_one(run, tmp_path, sample_output):
    run("report", *FOLDERS, sample_output.folder, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    top = max(read_table(THEN.folder / "transcripts.tsv"), key=lambda row: float(row["count"]))
    for text in (*(folder.name for folder in FOLDERS), top["name"], top["gene"], "ISR"):
        assert text in page


def test_a_new_run_replaces_an_old_folder_and_leaves_nothing_stale(run, tmp_path):
    folder = shutil.copytree(THEN.folder, tmp_path / "sample")
    assert gzip.decompress((folder / "aux_info/bootstrap/names.tsv.gz").read_bytes())
    run("infer", RELEASED / "table.npz", "-o", folder)
    assert not (folder / "aux_info/bootstrap").exists()
    assert not (folder / "quant.m_alphas").exists()
