"""The sample in test_data, from end to end."""

import gzip
import sys
from collections import Counter

import pytest
from support import (
    READS,
    TEST_DATA,
    TRANSCRIPTS,
    TRUTH,
    read_records,
    read_table,
    tool,
    true_counts,
)


def test_counts_are_near_the_truth(sample_output):
    truth = true_counts()
    assert list(sample_output.counts) == list(truth)
    errors = {name: sample_output.counts[name] - count for name, count in truth.items()}
    # Genes share no sequence, so theirs are exact. Isoforms differ by an exon, and are estimates.
    by_gene = Counter()
    for row in read_table(TRUTH):
        by_gene[row["gene"]] += errors[row["transcript"]]
    assert max(map(abs, by_gene.values())) < 0.01
    assert sum(map(abs, errors.values())) / 2 < 0.12 * sum(truth.values())
    assert sum(sample_output.tpm.values()) == pytest.approx(1e6)


def test_the_ledger_and_the_library_are_those_simulated(sample_output):
    nothing = dict.fromkeys(["qc_failed", "discordant", "wrong_strand", "noise"], 0)
    assert sample_output.ledger == {"total": 4000, "unaligned": 100, "assigned": 3900, **nothing}
    library = sample_output.meta["library"]
    assert library["type"] == "ISR"
    assert library["fragment_length"]["mean"] == pytest.approx(200, abs=3)
    assert library["fragment_length"]["sd"] == pytest.approx(30, abs=3)
    assert sample_output.meta["warnings"] == []


def test_the_script_makes_these_files(tmp_path):
    tool(sys.executable, TEST_DATA / "make_test_data.py", tmp_path)
    assert read_records(tmp_path / "sample.bam") == read_records()
    for path in (TRANSCRIPTS, TRUTH):
        assert (tmp_path / path.name).read_bytes() == path.read_bytes()
    for path in READS:
        made = (tmp_path / path.name).read_bytes()
        assert gzip.decompress(made) == gzip.decompress(path.read_bytes())
