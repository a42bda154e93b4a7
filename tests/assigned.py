"""Reading a file of assignments, as its documentation says to."""

from collections import Counter

import pysam
import pytest


def records_of(path):
    with pysam.AlignmentFile(str(path)) as bam:
        assert bam.has_index()
        return list(bam.fetch(until_eof=True))


def source_of(record):
    return record.get_tag("ZT" if record.has_tag("ZT") else "ZB")


def assert_sums_match(records, output):
    """Transcripts match quant.sf, and each kind of background matches the ledger."""
    sums = Counter()
    for record in records:
        if not record.is_read2 or record.mate_is_unmapped:
            sums[source_of(record)] += record.get_tag("ZW")
    kinds = {"unspliced", "intergenic", "novel"} & output.ledger.keys()
    expected = output.counts | {kind: output.ledger[kind] for kind in kinds}
    assert sums.keys() <= expected.keys()
    assert {name: sums[name] for name in expected} == pytest.approx(expected, rel=2e-3, abs=1e-3)


def mismatches(record, sequences):
    reference, bases = sequences[record.reference_name], record.query_sequence
    return sum(bases[one] != reference[other] for one, other in record.get_aligned_pairs(True))
