"""The record kernels, against pysam's reading of the same records and a plain scorer."""

import json
import math
import os
import sys
from itertools import chain, groupby
from pathlib import Path

import numpy as np
import pysam
import pytest
from random_alignments import SEQUENCES, random_reads
from support import tool, write_bam, write_fasta

from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.placement.alignments import reader
from bitseq_vb.placement.placements import COST_UNIT, SINGLE, Spool
from bitseq_vb.progress import SILENT
from bitseq_vb.runtime.workers import SERIAL

COMPLEMENT = str.maketrans("ACGTRYN", "TGCAYRN")


def in_units(nats):
    return round(COST_UNIT * nats)


def mismatch(quality):
    error = min(max(10 ** (-quality / 10), 1e-4), 0.75)
    return in_units(math.log((1 - error) / (error / 3)))


RANDOM_BASE = in_units(math.log(4))


def whole_read(hit, lender):
    """The bases and qualities of `lender`, on the strand of `hit`."""
    qualities = lender.query_qualities or [20] * lender.query_length
    read = list(zip(lender.query_sequence, qualities, strict=True))
    if hit.is_reverse != lender.is_reverse:
        read = [(base.translate(COMPLEMENT), quality) for base, quality in reversed(read)]
    return read


def plain_score(hit, lender):
    """The cost of an alignment and where it stops, one base at a time."""
    transcript, read = SEQUENCES[hit.reference_name], whole_read(hit, lender)
    cost, at, in_read, is_clipped = 0, hit.reference_start, 0, []
    for code, size in hit.cigartuples:
        operation = "MIDNSHP=X"[code]
        if operation in "IDN":
            cost += max(mismatch(read[in_read][1]), in_units(3))
            cost += RANDOM_BASE * (size if operation == "I" else min(size, 30))
        elif operation in "SH":
            is_clipped += [True] * size
        elif operation in "M=X":
            for step, (base, quality) in enumerate(read[in_read : in_read + size]):
                expected = transcript[at + step : at + step + 1]
                is_clipped.append(not expected)
                if expected and base != expected:
                    cost += mismatch(quality) if {base, expected} <= set("ACGT") else RANDOM_BASE
        at += size * (operation in "M=XDN")
        in_read += size * (operation in "M=XIS" or (operation == "H" and hit is not lender))
    for clipped, run in groupby(is_clipped):
        cost += clipped * (mismatch(40) + RANDOM_BASE * (len(list(run)) - 1))
    return cost, min(at, len(transcript))


@pytest.mark.parametrize("seed", range(3))
def test_the_kernels_score_as_the_plain_scorer_does(tmp_path, monkeypatch, seed):
    # These records are odd on purpose, and many would not pass for a real sample.
    monkeypatch.setattr(reader, "check_sample", lambda *_: [])
    bam = write_bam(tmp_path / "in.bam", SEQUENCES, chain(*random_reads(seed, 700)))
    fasta = read_fasta(write_fasta(tmp_path / "t.fa", SEQUENCES), SERIAL)
    with Spool(None) as spool:
        reader.SampleReader(fasta, spool, SERIAL, None, SILENT).read([str(bam)])
        batches = list(spool.map(lambda placed: placed, SERIAL))
    fragments, placements = (np.concatenate(parts) for parts in zip(*batches, strict=True))

    expected_fragments, expected_placements = [], []
    with pysam.AlignmentFile(str(bam)) as file:
        for _, group in groupby(file, lambda hit: hit.query_name):
            hits = sorted(group, key=lambda hit: hit.reference_id)
            [primary] = (hit for hit in hits if not hit.is_secondary)
            expected_fragments.append((len(hits), primary.infer_read_length() * RANDOM_BASE))
            for hit in hits:
                (cost, stop), start = plain_score(hit, primary), hit.reference_start
                kind = 2 * SINGLE + hit.is_reverse
                expected_placements.append((hit.reference_id, start, stop - start, kind, cost))
    assert fragments[["placements", "noise_cost"]].tolist() == expected_fragments
    fields = ["transcript", "start", "length", "kind", "cost"]
    assert placements[fields].tolist() == expected_placements


def test_mutated_records_are_scored_or_refused_without_reading_out_of_bounds(tmp_path):
    script = Path(__file__).parent.parent / "mutated_records.py"
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    outcomes = json.loads(tool(sys.executable, script, tmp_path, env=checked))
    assert min(outcomes["scored"], outcomes["refused"]) > 2_000
