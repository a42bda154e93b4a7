"""What `--samples` adds to an output folder."""

import gzip
import zlib

import numpy as np
import pytest
from support import SAMPLE, read_table, true_counts

REPLICATES = "aux_info/bootstrap/bootstraps.gz"


@pytest.fixture(scope="module")
def sampled(quant):
    return quant(SAMPLE, "--samples", 200, "--threads", 1)


def columns(path, *names):
    rows = read_table(path)
    return [np.array([float(row[name]) for row in rows]) for name in names]


def test_sampling_leaves_the_estimates_alone(sampled, sample_output):
    assert sampled.quant_sf == sample_output.quant_sf
    assert "count_sd" not in read_table(sample_output.folder / "transcripts.tsv")[0]
    assert not (sample_output.folder / REPLICATES).parent.exists()


@pytest.mark.parametrize("table", ["transcripts.tsv", "genes.tsv"])
def test_intervals_hold_the_count_and_stay_within_the_alignments(sampled, table):
    names = "count", "count_sd", "count_low", "count_high", "unique", "ambiguous"
    count, sd, low, high, unique, ambiguous = columns(sampled.folder / table, *names)
    assert np.all((low >= 0) & (low <= count) & (count <= high) & (high <= unique + ambiguous))
    assert np.all(sd <= unique + ambiguous)


def test_intervals_hold_the_truth(sampled):
    low, high = columns(sampled.folder / "transcripts.tsv", "count_low", "count_high")
    truth = np.array([true_counts()[name] for name in sampled.counts])
    assert np.mean((low <= truth) & (truth <= high)) > 0.85


def test_a_gene_is_surer_than_its_isoforms(sampled):
    [of_genes] = columns(sampled.folder / "genes.tsv", "count_sd")
    [of_transcripts] = columns(sampled.folder / "transcripts.tsv", "count_sd")
    assert np.sum(of_genes**2) < np.sum(of_transcripts**2) / 2


def test_replicates_are_one_gzip_member_with_counting_noise(sampled):
    member = zlib.decompressobj(wbits=31)
    data = member.decompress((sampled.folder / REPLICATES).read_bytes())
    assert member.eof
    assert not member.unused_data
    names = gzip.decompress((sampled.folder / "aux_info/bootstrap/names.tsv.gz").read_bytes())
    assert names.decode() == "\t".join(sampled.counts) + "\n"

    replicates = np.frombuffer(data, "<f8").reshape(200, len(sampled.counts))
    totals, assigned = replicates.sum(axis=1), sampled.ledger["assigned"]
    assert totals.mean() == pytest.approx(assigned, rel=0.01)
    assert totals.var() == pytest.approx(assigned, rel=0.35)
    [sd] = columns(sampled.folder / "transcripts.tsv", "count_sd")
    assert replicates.var(axis=0) == pytest.approx(sd**2 + replicates.mean(axis=0), 0.4, abs=1)


def test_the_run_reports_its_mixing(sampled):
    assert (sampled.meta["num_bootstraps"], sampled.meta["samp_type"]) == (200, "gibbs")
    assert sampled.meta["mixing"]["median_r_hat"] == pytest.approx(1, abs=0.05)
    assert "Samples:    200 from 4 chains" in sampled.stderr
    assert "POOR MIXING" not in sampled.stderr


def test_files_depend_on_the_seed_and_not_on_threads(quant, sampled):
    same = quant(SAMPLE, "--samples", 200, "--threads", 3)
    other = quant(SAMPLE, "--samples", 200, "--seed", 2)
    for name in REPLICATES, "transcripts.tsv":
        expected = (sampled.folder / name).read_bytes()
        assert (same.folder / name).read_bytes() == expected
        assert (other.folder / name).read_bytes() != expected


def test_two_samples_are_enough_to_run(quant):
    output = quant(SAMPLE, "--samples", 2)
    assert len(gzip.decompress((output.folder / REPLICATES).read_bytes())) == 16 * len(
        output.counts
    )
    assert output.meta["mixing"] is None
