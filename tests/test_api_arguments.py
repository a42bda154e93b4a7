"""The Python API, given arguments that the command line never would."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import SAMPLE, TRANSCRIPTS, Output

import bitseq_vb


def test_alignments_can_come_from_a_glob(tmp_path, sample_output):
    bitseq_vb.quant(SAMPLE.parent.glob(SAMPLE.name), TRANSCRIPTS, tmp_path)
    assert Output(tmp_path).quant_sf == sample_output.quant_sf


def test_numpy_numbers_are_recorded_as_numbers(tmp_path):
    inference = bitseq_vb.Inference(samples=np.int64(2))
    bitseq_vb.quant(SAMPLE, TRANSCRIPTS, tmp_path, inference=inference)
    assert Output(tmp_path).meta["num_bootstraps"] == 2


def test_compare_takes_one_method_by_name():
    table = bitseq_vb.likelihoods(SAMPLE, TRANSCRIPTS)
    assert list(bitseq_vb.compare(table, methods="hs").fits) == ["vbem", "hs"]


def test_several_threads_can_quantify_at_once(sample_output):
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(bitseq_vb.quant, [SAMPLE] * 2, [TRANSCRIPTS] * 2))
    for result in results:
        assert result.counts.tolist() == pytest.approx(list(sample_output.counts.values()))
