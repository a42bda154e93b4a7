"""The sample sheet's reader."""

import pytest

from bitseq_vb import InputError
from bitseq_vb.study.sheet import Sample, read_sheet


@pytest.fixture
def sheet(tmp_path):
    def sheet(content):
        path = tmp_path / "samples.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(path)

    return sheet


@pytest.mark.parametrize(
    "content",
    [
        "sample\tfastq_1\tfastq_2\tbam\nwt 1\ta\tb\t\nwt 1\tc\td\nko\t\t\te\n",
        "\ufeffSample;FASTQ 1;FASTQ 2;BAM\r\nwt 1;a;b;\r\n;;;\r\nwt 1;c;d;\r\nko;;;e\r\n",
        "My study,,\n\nid,sample_name,R1,R2,bam\n1,wt 1 , a,b,NA\n2,wt 1,c,d,NA\n3,ko,NA,NA,e",
        '"" "sample" "fq1" "fq2" "bam"\n"1" "wt 1" a b NA\n"2" "wt 1" c d NA\n"3" ko NA NA e\n',
        "#sample,fq1,fq2,bam\rwt 1,a,b\r# failed,x,y\rko,,,e\rwt 1,c,d\r",
        b"sample,fq1,fq2,bam,dose\nwt 1,a,b,,1 \xb5M\nwt 1,c,d\nko,,,e\n",
    ],
)
def test_sheets_as_they_are_saved(sheet, content):
    assert sheet(content) == {
        "wt_1": Sample("wt 1", {}, lanes=[("a", "b"), ("c", "d")]),
        "ko": Sample("ko", {}, alignments=["e"]),
    }


def test_lanes_may_differ_in_all_but_the_design(sheet):
    rows = "a,L1,é,a_L1_R1.fq\na,L2,E\u0301,a_L2_R1.fq\na,L3,,a_L3_R1.fq\n"
    assert len(sheet(f"sample,read group,condition,fastq_R1\n{rows}")["a"].lanes) == 3


def test_a_sample_has_options_of_its_own(sheet):
    samples = sheet("sample;fastq;library_type;fragment_mean\n../NA;a;sr;180,5\nNA;b\n")
    assert samples["_._NA"].reading == {"--fragment-mean": "180.5", "--library": "SR"}
    assert samples["NA"] == Sample("NA", {}, lanes=[("b",)])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no line is a header"),
        ("sample,bam\n", "no samples"),
        ("sample,bam,BAM\na,b,c", "two columns are called bam"),
        ("sample,bam\na,b\n,c", "line 3: the sample has no name"),
        ("sample,bam\na,b\nA,c", "would share the folder"),
        ("sample,bam\na,b\nc,./b", "./b is listed twice"),
        ("sample,bam\na,{b}", "cannot pass on the '{'"),
        ("sample,bam\na,it's", 'cannot pass on the "\'"'),
        ("sample,bam\na,-b", "cannot pass on the '-'"),
        ("sample,bam\na,b,c", "more cells than the header"),
        ("sample,bam\n#1,b", "could be a name or the start of a comment"),
        ('sample,bam,note\na,b,"x\nc,d,y\n', "line 2 is not closed"),
        ("sample,fq1,fq2\na,,b", "'a' has fastq_2"),
        ("sample,fq1,bam\na,b,c", "'a' has fastq_1 and bam"),
        ("sample,fq1,fq2\na,b,c\na,d", "mix single reads, pairs or alignments"),
        ("sample,fq1,library_type\na,b,reverse", "must be one of"),
        ("sample,fq1,library_type\na,b,SR\na,c,SF", "differ in --library"),
        ("sample,Condition,bam\nrep1,wt,a\nrep1,ko,b", "line 3: .* differ in Condition"),
        ("Sample_ID,Sample_Name,bam\n1,wt,a\n2,wt,b", "differ in Sample_ID"),
        ("sample,fastq,mate\na,x.fq.gz,y.fq.gz", "y.fq.gz is in the column 'mate'"),
        ("sample,fastq\na,x_R1_001.fastq.gz\na,x_R2_001.fastq.gz", "named like mates"),
        ("sample,fastq\na,x_2.fq\na,x_1.fq", "named like mates"),
        ("sample;fq1;fragment_mean\na;b;1,000", "not a plain number"),
        (b"sample,bam\nM\xfcller,b", "not UTF-8"),
    ],
)
def test_a_doubtful_sheet_is_refused(sheet, content, cause):
    with pytest.raises(InputError, match=cause):
        sheet(content)
