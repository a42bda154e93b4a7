"""The sample sheet's reader, and the workflow under the real Snakemake and bowtie2."""

import gzip
import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from studies import CHECKOUT, ENVIRONMENT, read_matrix
from support import READS, SAMPLE, TRANSCRIPTS, Output, needs, read_table

from bitseq_vb import InputError
from bitseq_vb.study.sheet import Sample, read_sheet

SNAKEFILE = CHECKOUT / "workflow/Snakefile"
ODD = 'a "b", $(touch x) `touch x`; é'

needs_snakemake = pytest.mark.skipif(not find_spec("snakemake"), reason="needs the workflow extra")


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


def snakemake(folder, *arguments, succeeds=True):
    command = [sys.executable, "-m", "snakemake", "--directory", folder, "--scheduler", "greedy"]
    done = subprocess.run(
        list(map(str, [*command, *arguments])),
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        timeout=300,
    )
    logs = [path.read_text() for path in folder.glob("**/logs/**/*.log")]
    assert (done.returncode == 0) == succeeds, "\n".join([done.stdout, done.stderr, *logs])
    return done.stdout + done.stderr


def configure(folder, rows, **settings):
    cells = [["sample", "fastq_1", "fastq_2", "bam", "fragment_mean"], *rows]
    quoted = (['"' + str(cell).replace('"', '""') + '"' for cell in row] for row in cells)
    (folder / "samples.csv").write_text("".join(",".join(row) + "\n" for row in quoted))
    settings = {"samples": "samples.csv", "transcripts": str(TRANSCRIPTS)} | settings
    (folder / "config").mkdir()
    (folder / "config/config.yaml").write_text(json.dumps(settings))
    return settings


def first_reads(source, path, count=500):
    lines = gzip.decompress(source.read_bytes()).splitlines(keepends=True)[: 4 * count]
    path.write_bytes(gzip.compress(b"".join(lines)) if path.suffix == ".gz" else b"".join(lines))
    return path.name


@needs_snakemake
@needs("bowtie2")
def test_from_reads_to_the_report_on_a_cluster(tmp_path):
    """Each job is a process of its own, and no name or path is taken for a command."""
    name = f"{ODD}'s {{sample}}"
    lanes = [
        [name, *(first_reads(READS[mate], tmp_path / f"{ODD}{mate}{ending}") for mate in (0, 1))]
        for ending in (".fq.gz", ".fq")
    ]
    single = ["-single", first_reads(READS[0], tmp_path / "s.fq"), "", "", 210]
    fasta = shutil.copy(TRANSCRIPTS, tmp_path / f"{ODD}.fa")
    configure(
        tmp_path,
        [*lanes, single],
        transcripts=str(fasta),
        output="my results",
        bowtie2_options="--very-fast",
    )
    submit = tmp_path / "submit"
    submit.write_text('#!/bin/sh\nsh "$1" >> jobs.out 2>&1 &\necho $! | tee -a jobs.txt\n')
    submit.chmod(0o755)
    snakemake(
        *(tmp_path, "-s", SNAKEFILE, "--executor", "cluster-generic", "--jobs", 2, "--cores", 1),
        *("--cluster-generic-submit-cmd", submit, "--seconds-between-status-checks", 1),
    )
    assert len(set((tmp_path / "jobs.txt").read_text().split())) == 5
    results = tmp_path / "my results"
    # A spreadsheet would take -single for a formula.
    assert list(read_table(results / "matrices/gene_counts.tsv")[0]) == ["gene", name, "'-single"]
    singles, pairs = map(Output, sorted(results.glob("quant/*")))
    # The two lanes have the same read names.
    assert (pairs.ledger["total"], pairs.meta["library_types"]) == (1000, ["ISR"])
    assert (singles.ledger["total"], singles.meta["library_types"]) == (500, ["SR"])
    assert singles.meta["library"]["fragment_length"]["mean"] == 210
    # An option for bowtie2 does not take the place of -k.
    assert any(int(row["ambiguous"]) for row in read_table(pairs.folder / "transcripts.tsv"))
    assert "-single" in (results / "report.html").read_text()
    assert not list(tmp_path.rglob("x"))


@needs_snakemake
def test_as_a_module_with_the_comparison(tmp_path, sample_output):
    (tmp_path / "map.tsv").write_text("".join(f"{name}\tall\n" for name in sample_output.counts))
    settings = configure(
        tmp_path, [["own", "", "", "own.bam"]], compare=True, gene_map="map.tsv", gibbs_samples=5
    )
    shutil.rmtree(tmp_path / "config")
    (tmp_path / "Snakefile").write_text(f"""
module bitseq_vb:
    snakefile: {str(SNAKEFILE)!r}
    config: {settings!r}

use rule * from bitseq_vb as bitseq_vb_*

rule align:
    input: {str(SAMPLE)!r}
    output: "own.bam"
    shell: "cp {{input:q}} {{output}}"
""")
    notes = [tmp_path / f"results/{at}/notes" for at in ("quant/own", "compare/own", "matrices")]
    for path in notes:
        path.parent.mkdir(parents=True)
        path.touch()
    snakemake(tmp_path, "-s", tmp_path / "Snakefile", "--cores", 1, "bitseq_vb_all")
    assert all(path.exists() for path in notes)
    own = Output(tmp_path / "results/quant/own")
    assert own.quant_sf == sample_output.quant_sf
    assert own.meta["num_bootstraps"] == 5
    genes = read_matrix(tmp_path / "results/matrices/gene_counts.tsv")
    assert genes == {"all": [pytest.approx(3900, abs=0.1)]}
    methods = [row["method"] for row in read_table(tmp_path / "results/compare/own/comparison.tsv")]
    assert methods[:2] == ["vbem", "fr"]
    assert not (tmp_path / "results/bitseq-vb-index").exists()


@needs_snakemake
@needs("bowtie2")
def test_a_truncated_lane_leaves_no_result(tmp_path):
    (tmp_path / "cut.fq.gz").write_bytes(READS[0].read_bytes()[:40_000])
    configure(tmp_path, [["s", READS[0]], ["s", "cut.fq.gz"]])
    said = snakemake(tmp_path, "-s", SNAKEFILE, "--cores", 1, succeeds=False)
    assert "(ERR): bowtie2-align" in said
    assert not list(tmp_path.glob("results/quant/s/*"))


@needs_snakemake
def test_a_misspelled_setting_is_refused(tmp_path):
    configure(tmp_path, [["s", READS[0]]], gibs_samples=100)
    said = snakemake(tmp_path, "-s", SNAKEFILE, "-n", succeeds=False)
    assert "'gibs_samples' was unexpected" in said
    assert "Failed validating" not in said


@needs_snakemake
def test_the_shipped_configuration_plans_under_the_slurm_profile(tmp_path):
    for name in ("config", "test_data"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    profile = CHECKOUT / "workflow/profiles/slurm"
    plan = snakemake(tmp_path, "-s", SNAKEFILE, "--profile", profile, "--dry-run")
    assert plan.count("rule quant:") == 2
    assert "mem_mb=8000" in plan
