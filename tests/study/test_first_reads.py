import pytest
from support import FIRST, PAIRED, Record, write_bam

from bitseq_vb import InputError
from bitseq_vb.study.first_reads import dedup_options


@pytest.fixture
def options(tmp_path):
    def options(record, finds_umis=True):
        return dedup_options(str(write_bam(tmp_path / "a.bam", {"c": "A"}, [record])), finds_umis)

    return options


def test_umis_are_found_where_tools_put_them(options):
    assert options(Record("SRR1.1_ACGTNA")) == ["--umi-separator=_"]
    assert options(Record("A_1:7:1204:ACGT+TTGA")) == ["--umi-separator=:"]
    assert options(Record("r", tags=("RX:Z:ACGT",))) == ["--extract-umi-method=tag", "--umi-tag=RX"]
    assert "--paired" in options(Record("r_ACGT").flagged(PAIRED | FIRST))


def test_reads_without_umis_are_refused_unless_the_user_says_where_they_are(options):
    with pytest.raises(InputError, match="such as A_1:7:1204, have no UMI"):
        options(Record("A_1:7:1204"))
    assert options(Record("A_1:7:1204"), finds_umis=False) == []
