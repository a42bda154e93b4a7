"""Our folders, read by the real downstream tools. A test is skipped without its reader."""

import gzip
import json
import os
import re
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from studies import read_matrix, run_r
from support import (
    SAMPLE,
    TRANSCRIPTS,
    Output,
    needs,
    read_records,
    read_sequences,
    read_table,
    tool,
    write_bam,
)

REPLICATES = 30
SAMPLES = ["whole", "half"]


def needs_module(name):
    return pytest.mark.skipif(not find_spec(name), reason=f"needs {name}")


@pytest.fixture(scope="module")
def study(run, tmp_path_factory):
    """Two samples with replicates, and their matrices."""
    folder = tmp_path_factory.mktemp("study")
    records = read_records()
    kept = set(sorted({record.name for record in records})[::2])
    half = write_bam(folder / "half.bam", read_sequences(), [r for r in records if r.name in kept])
    for name, bam in zip(SAMPLES, (SAMPLE, half), strict=True):
        run("quant", bam, "-t", TRANSCRIPTS, "-o", folder / name, "--samples", REPLICATES)
    run("merge", *(folder / name for name in SAMPLES), "-o", folder / "merged")
    return folder


def merged(study, name):
    return np.array(list(read_matrix(study / f"merged/{name}.tsv").values()))


def replicates(folder):
    """Transcripts by replicates."""
    data = gzip.decompress((folder / "aux_info/bootstrap/bootstraps.gz").read_bytes())
    return np.frombuffer(data, "<f8").reshape(REPLICATES, -1).T


def test_tximport_reads_counts_and_replicates(study):
    printed = run_r(
        study,
        "tximport",
        """
        txi <- tximport(c("whole/quant.sf", "half/quant.sf"), "salmon", txOut = TRUE)
        cat(jsonlite::toJSON(txi, digits = NA))
        """,
    )
    read = json.loads(printed)
    assert np.allclose(read["counts"], merged(study, "transcript_counts"), rtol=1e-12)
    assert np.allclose(read["length"], merged(study, "transcript_lengths"), rtol=1e-12)
    for sample, theirs in zip(SAMPLES, read["infReps"], strict=True):
        assert np.allclose(theirs, replicates(study / sample), rtol=1e-12)
        assert np.allclose(np.sum(theirs, axis=0), Output(study / sample).ledger["assigned"], 0.1)


def test_edger_finds_the_overdispersion_of_ambiguous_transcripts(study):
    printed = run_r(
        study,
        "edgeR",
        """
        caught <- catchSalmon(c("whole", "half"), verbose = FALSE)
        cat(jsonlite::toJSON(list(caught$counts, caught$annotation$Overdispersion), digits = NA))
        """,
    )
    counts, overdispersion = json.loads(printed)
    assert np.allclose(counts, merged(study, "transcript_counts"), rtol=1e-12)
    assert min(overdispersion) < 1.5
    assert max(overdispersion) > 3


@needs_module("pytximport")
def test_pytximport_reads_counts_and_replicates(study):
    script = """
import numpy, pytximport
options = dict(return_transcript_data=True, output_type="xarray")
plain = pytximport.tximport(["whole/quant.sf", "half/quant.sf"], "salmon", **options)
drawn = pytximport.tximport(["whole", "half"], "salmon", inferential_replicates=True, **options)
numpy.savez("read.npz", counts=plain["counts"], replicates=drawn["inferential_replicates"])
"""
    tool(sys.executable, "-c", script, cwd=study)
    with np.load(study / "read.npz") as read:
        assert np.allclose(read["counts"], merged(study, "transcript_counts"))
        assert np.allclose(read["replicates"][:, :, 1], replicates(study / "half"))


@needs_module("multiqc")
def test_multiqc_has_our_table_and_general_statistics(run, study, tmp_path):
    run("quant", SAMPLE, "-t", TRANSCRIPTS, "-o", study / "third_trimmed.fastq.gz")
    tool(sys.executable, "-m", "multiqc", "--no-version-check", "--strict", study, "-o", tmp_path)
    data = json.loads((tmp_path / "multiqc_data/multiqc_data.json").read_text())
    page = (tmp_path / "multiqc_report.html").read_text()
    table = data["report_saved_raw_data"]["multiqc_bitseq_vb_table"]
    fragments = {name: row["fragments"] for name, row in table.items()}
    assert fragments == {"whole": 4000, "half": 2000, "third": 4000}
    general = read_table(tmp_path / "multiqc_data/multiqc_general_stats.txt")
    assert [row["Sample"] for row in general] == ["half", "third", "whole"]
    assert float(general[1]["custom_content_bitseq_vb-assigned"]) == 97.5
    assert float(general[1]["custom_content_bitseq_vb-strand_rate"]) > 99
    assert (table["whole"]["assigned"], table["whole"]["library"]) == (97.5, "ISR")
    sections = re.findall(r'id="mqc-module-section-(\w+)"', page)
    assert sections == ["bitseq_vb"]
    assert re.search(r"<h2[^>]*>\s*bitseq-vb\s*<", page)


def test_multiqc_is_given_no_markup(run, tmp_path):
    run("quant", SAMPLE, "-t", TRANSCRIPTS, "-o", tmp_path / "<b>1")
    row = json.loads((tmp_path / "<b>1/aux_info/bitseq_vb_mqc.json").read_text())
    assert list(row["data"]) == ["‹b›1"]


@needs("salmon")
def test_the_hashes_for_tximeta_are_those_of_salmon_index(quant, tmp_path):
    bases = next(iter(read_sequences().values()))
    # salmon changes each of these before indexing it, but not before hashing it.
    extra = f">lower|x y\n{bases[:90].lower()}\n>n\n{bases[:50]}NNR{bases[:70]}{'A' * 30}\n"
    fasta = tmp_path / "transcripts.fa"
    fasta.write_text(f"{extra}{TRANSCRIPTS.read_text()}>twin\n{bases}\n")
    offline = os.environ | {"SALMON_NO_VERSION_CHECK": "1"}
    tool("salmon", "index", "-t", fasta, "-i", tmp_path / "index", "-p", 1, env=offline)
    theirs = json.loads((tmp_path / "index/info.json").read_text())
    ours = quant(SAMPLE, transcripts=fasta).meta
    assert ours["index_seq_hash"] == theirs["SeqHash"]
    assert ours["index_name_hash"] == theirs["NameHash"]
