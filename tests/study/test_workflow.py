"""The workflow, under the real Snakemake and aligners."""

import gzip
import json
import random
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest
from studies import CHECKOUT, ENVIRONMENT, read_matrix, run_r
from support import (
    READS,
    SAMPLE,
    TRANSCRIPTS,
    Output,
    needs,
    random_bases,
    read_sequences,
    read_table,
    reverse_complement,
    write_fasta,
)

from bitseq_vb.output.multiqc import GENERAL_STATISTICS_JSON

SNAKEFILE = CHECKOUT / "workflow/Snakefile"
ODD = 'a "b", $(touch x) `touch x`; é'

needs_snakemake = pytest.mark.skipif(not find_spec("snakemake"), reason="needs the workflow extra")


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
    cells = [["sample", "fastq_1", "fastq_2", "bam", "fragment_mean", "group"], *rows]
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
    single = ["-single", first_reads(READS[0], tmp_path / "s.fq"), "", "", 210, "<b>"]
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
    page = (results / "report.html").read_text()
    assert re.search(r'-single</th>\s*<td class="text">&lt;b&gt;', page)
    assert not list(tmp_path.rglob("x"))


@needs_snakemake
def test_as_a_module_with_the_comparison(tmp_path, sample_output):
    (tmp_path / "map.tsv").write_text("".join(f"{name}\tall\n" for name in sample_output.counts))
    chosen = {"compare": True, "gene_map": "map.tsv", "gibbs_samples": 5, "protocol": "fragments"}
    settings = configure(tmp_path, [["own", "", "", "own.bam"]], **chosen)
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
    detected = sample_output.meta["library"]["protocol_reason"]
    assert own.meta["library"]["protocol_reason"] != detected
    genes = read_matrix(tmp_path / "results/matrices/gene_counts.tsv")
    assert genes == {"all": [pytest.approx(3900, abs=0.1)]}
    methods = [row["method"] for row in read_table(tmp_path / "results/compare/own/comparison.tsv")]
    assert methods[:2] == ["vbem", "fr"]
    assert not (tmp_path / "results/bitseq-vb-index").exists()


@needs_snakemake
@needs("bowtie2")
def test_a_truncated_lane_leaves_no_result(tmp_path):
    (tmp_path / "cut.fq.gz").write_bytes(READS[0].read_bytes()[:40_000])
    configure(tmp_path, [["s", READS[0]], ["s", "cut.fq.gz"]], aligner="bowtie2")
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
    plan = snakemake(tmp_path, "-s", SNAKEFILE, "--profile", profile, "--dry-run", "-p")
    assert plan.count("rule quant:") == 2
    assert "mem_mb=8000" in plan
    assert "-1 test_data/reads_1.fq.gz -2 test_data/reads_2.fq.gz" in plan
    assert not re.search("bowtie2|--protocol|--fragment|length-correction", plan)


@needs_snakemake
def test_long_reads_pass_by_the_chosen_aligner(tmp_path):
    longest = sorted(read_sequences().values(), key=len)[-4:]
    reads = [bases[start:] for bases in longest for start in range(50)]
    entries = (f"@r{n}\n{read}\n+\n{'5' * len(read)}\n" for n, read in enumerate(reads))
    (tmp_path / "long.fq").write_text("".join(entries))
    configure(tmp_path, [["l", "long.fq"]], aligner="bowtie2")
    snakemake(tmp_path, "-s", SNAKEFILE, "--cores", 1)
    assert not (tmp_path / "results/bitseq-vb-index").exists()
    output = Output(tmp_path / "results/quant/l")
    assert output.meta["library"]["protocol"] == "long"
    assert output.ledger["assigned"] == pytest.approx(200, abs=1)
    assert (tmp_path / "results/matrices/gene_novel.tsv").exists()


@pytest.fixture
def genome(tmp_path):
    """A spliced gene and two identical ones, as settings; and their transcripts."""
    contig, twin = random_bases(9000, 1), random_bases(900, 2)
    contig += twin + random_bases(3000, 3) + twin + random_bases(2000, 4)
    exons = [("a", 2000, 2600), ("a", 3600, 4400), ("b", 9000, 9900), ("c", 12900, 13800)]
    fasta = write_fasta(tmp_path / "genome.fa", {"chr1": contig})
    (tmp_path / "genome.fa.gz").write_bytes(gzip.compress(fasta.read_bytes()))
    line = 'chr1\t.\texon\t{}\t{}\t.\t+\t.\tgene_id "{}"; transcript_id "{}.1";\n'
    lines = (line.format(start + 1, stop, gene.upper(), gene) for gene, start, stop in exons)
    (tmp_path / "genes.gtf").write_text("".join(lines))
    settings = {"transcripts": None, "genome": "genome.fa.gz", "annotation": "genes.gtf"}
    return settings, [contig[2000:2600] + contig[3600:4400], twin]


@needs_snakemake
def test_bowtie2_beside_genome_bams_is_refused_before_any_work(tmp_path, genome):
    configure(tmp_path, [["a", READS[0]], ["b", "", "", SAMPLE]], aligner="bowtie2", **genome[0])
    assert "cannot be merged" in snakemake(tmp_path, "-s", SNAKEFILE, "-n", succeeds=False)


@needs_snakemake
@needs("STAR", "samtools", "umi_tools")
def test_each_molecule_counts_once_through_star_and_umi_tools(tmp_path, genome):
    """Its copies lie in both lanes, and those of the twin genes have two loci."""
    settings, transcripts = genome
    draw, fragments = random.Random(0), []
    for transcript in [transcripts[0]] * 200 + [transcripts[1]] * 100:
        start, umi = draw.randrange(len(transcript) - 260), "".join(draw.choices("ACGT", k=8))
        insert = transcript[start : start + draw.randint(170, 260)]
        fragments += [(umi + insert[:70], reverse_complement(insert)[:70])] * draw.randint(1, 4)
    rows = [["s", f"{ODD}{lane}_1.fq", f"{ODD}{lane}_2.fq"] for lane in (0, 1)]
    for lane, (_, *paths) in enumerate(rows):
        for mate, path in enumerate(paths):
            reads = list(enumerate(fragment[mate] for fragment in fragments))[lane::2]
            entries = (f"@r{n}/{mate + 1}\n{read}\n+\n{'I' * len(read)}\n" for n, read in reads)
            (tmp_path / path).write_text("".join(entries))
    configure(tmp_path, rows, umi_pattern="NNNNNNNN", output="my results", **settings)
    snakemake(tmp_path, "-s", SNAKEFILE, "--cores", 1)
    assert Output(tmp_path / "my results/quant/s").ledger["total"] == 300
    genes = read_matrix(tmp_path / "my results/matrices/gene_counts.tsv")
    assert [genes[gene][0] for gene in "ABC"] == pytest.approx([200, 50, 50], abs=3)
    assert (tmp_path / "my results/matrices/gene_unspliced.tsv").exists()
    assert (tmp_path / "my results/aligned/s/s.lane2.Log.final.out").exists()
    general = json.loads((tmp_path / "my results/quant/s" / GENERAL_STATISTICS_JSON).read_text())
    assert general["data"]["s"]["unspliced"] < 1


@needs_snakemake
def test_the_airway_example_finds_a_planted_change_with_edger_and_deseq2(tmp_path, public_data):
    """Its samples are quarters of one real sample, and the treated ones get more of one isoform."""
    for name in ("examples", "config"):
        (tmp_path / name).symlink_to(CHECKOUT / name)
    data = tmp_path / "example/ARMOR/example_data"
    (data / "FASTQ").mkdir(parents=True)
    (data / "reference/Gencode28").mkdir(parents=True)
    fasta = data / "reference/Gencode28/gencode.v28.transcripts.1.1.10M.fa.gz"
    fasta.symlink_to(public_data / "airway/transcripts.fa.gz")
    sequences = read_sequences(fasta)
    planted = max((name for name in sequences if "|PER3|" in name), key=lambda n: len(sequences[n]))
    inserts = [sequences[planted][start : start + 160] for start in range(0, 4000, 5)]
    for mate, ends in enumerate((inserts, list(map(reverse_complement, inserts))), 1):
        source = public_data / f"airway/SRR1039508_R{mate}.fastq.gz"
        real = re.findall("(?:.*\n){4}", gzip.decompress(source.read_bytes()).decode())
        extra = [f"@p{n}\n{end[:63]}\n+\n{'I' * 63}\n" for n, end in enumerate(ends)]
        for number, sample in enumerate(read_table(CHECKOUT / "examples/airway/samples.tsv")):
            reads = real[number::4] + extra[:: 8 if sample["treatment"] == "untreated" else 1]
            (tmp_path / sample[f"fastq_{mate}"]).write_bytes(
                gzip.compress("".join(reads).encode(), 1)
            )

    configuration = CHECKOUT / "examples/airway/config.yaml"
    snakemake(tmp_path, "-s", SNAKEFILE, "--cores", 1, "--configfile", configuration)
    run_r(tmp_path, "edgeR", 'source("examples/airway/edger.R")')
    run_r(tmp_path, "DESeq2", 'source("examples/airway/deseq2.R")')
    transcripts = read_table(tmp_path / "example/airway/edger_transcripts.tsv")
    assert transcripts[0]["transcript"] == planted.partition("|")[0]
    assert float(transcripts[0]["logFC"]) == pytest.approx(3, abs=0.5)
    assert max(float(row["overdispersion"]) for row in transcripts) > 2
    genes = read_table(tmp_path / "example/airway/deseq2_genes.tsv")
    [changed] = [row for row in genes if row["padj"] != "NA" and float(row["padj"]) < 0.05]
    assert changed["symbol"] == "PER3"
    assert float(changed["log2FoldChange"]) == pytest.approx(3, abs=0.5)
