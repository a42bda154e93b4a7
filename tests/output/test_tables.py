"""transcripts.tsv and genes.tsv, on a sample small enough to work by hand."""

import gzip
import re

import pytest
from support import read_records, read_sequences, read_table, write_bam, write_fasta

TRANSCRIPTS = (
    "A a1 1000 800\nB b1 600 500\nA a2 400 200\nnone c 300 100\nD d1 100 50\nD d2 300 150\n"
)
# The entries of each kind of fragment, and their number. Shared ones fit each transcript alike.
FRAGMENTS = {"1 1 0": 4, "1 3 0": 4, "2 1 0 3 0": 8, "1 2 0": 4, "1 4 0": 4, "2 2 0 4 0": 2}


@pytest.fixture
def tables(run, tmp_path):
    def tables(transcripts=TRANSCRIPTS):
        lines = [f"r {entries}\n" for entries, count in FRAGMENTS.items() for _ in range(count)]
        (tmp_path / "x.prob").write_text(f"# Nmap {len(lines)} LOGFORMAT\n" + "".join(lines))
        (tmp_path / "x.tr").write_text(transcripts)
        run("infer", tmp_path / "x.prob", "--prior", 1, "-o", tmp_path / "out")
        return tmp_path / "out"

    return tables


def texts(path, column):
    return [row[column] for row in read_table(path)]


def assert_numbers(path, expected):
    for column, values in expected.items():
        assert list(map(float, texts(path, column))) == pytest.approx(values), column


def test_transcripts(tables):
    path = tables() / "transcripts.tsv"
    assert texts(path, "name") == ["a1", "b1", "a2", "c", "d1", "d2"]
    assert texts(path, "gene") == ["A", "B", "A", "", "D", "D"]
    expected = {
        "length": [1000, 600, 400, 300, 100, 300],
        "effective_length": [800, 500, 200, 100, 50, 150],
        "count": [8, 5, 8, 5, 0, 0],
        "tpm": [1e6 * rate / 11 for rate in (1, 1, 4, 5, 0, 0)],
        "unique": [4, 4, 4, 4, 0, 0],
        "ambiguous": [8, 2, 8, 2, 0, 0],
        "posterior_mean": [alpha / 32 for alpha in (9, 6, 9, 6, 1, 1)],
    }
    assert_numbers(path, expected)


def test_genes(tables):
    path = tables() / "genes.tsv"
    assert texts(path, "name") == ["A", "B", "c", "D"]
    expected = {
        "transcripts": [2, 1, 1, 2],
        # A's are weighted 1 to 4, by TPM. D has no fragments, so its are plain means.
        "length": [520, 600, 300, 200],
        "effective_length": [320, 500, 100, 100],
        "count": [16, 5, 5, 0],
        "tpm": [1e6 * rate / 11 for rate in (5, 1, 5, 0)],
        # A fragment that two isoforms share is still unique to their gene.
        "unique": [16, 4, 4, 0],
        "ambiguous": [0, 2, 2, 0],
        "posterior_mean": [alpha / 32 for alpha in (18, 6, 6, 2)],
    }
    assert_numbers(path, expected)


def test_without_genes_there_is_no_gene_table_not_even_an_earlier_one(tables):
    assert (tables() / "genes.tsv").exists()
    folder = tables("".join(f"none t{index} 100 50\n" for index in range(6)))
    assert not (folder / "genes.tsv").exists()
    assert texts(folder / "transcripts.tsv", "gene") == [""] * 6


def test_names_stay_text_in_a_spreadsheet(tables):
    folder = tables(TRANSCRIPTS.replace("B b1", '=1+1 @b"1').replace("D", "Δ"))
    assert texts(folder / "genes.tsv", "name") == ["A", "'=1+1", "c", "Δ"]
    assert texts(folder / "transcripts.tsv", "name")[1] == "'@b\"1"


def test_the_samples_tables_agree_with_its_quant_sf(sample_output):
    rows = read_table(sample_output.folder / "transcripts.tsv")
    assert {row["name"]: float(row["count"]) for row in rows} == sample_output.counts
    assert {row["name"]: float(row["tpm"]) for row in rows} == sample_output.tpm
    for gene in read_table(sample_output.folder / "genes.tsv"):
        own = [row for row in rows if row["gene"] == gene["name"]]
        assert int(gene["transcripts"]) == len(own)
        assert float(gene["count"]) == pytest.approx(sum(float(row["count"]) for row in own))
        assert float(gene["count"]) <= int(gene["unique"]) + int(gene["ambiguous"]) + 0.01


def with_titles(folder, title):
    """The sample's alignments and FASTA, with each transcript under a title of this form."""
    sequences = read_sequences()
    titles = {name: title(number, name) for number, name in enumerate(sequences)}
    names = {name: text.split()[0] for name, text in titles.items()} | {"*": "*", "=": "="}
    records = [
        record.but(
            transcript=names[record.transcript], mate_transcript=names[record.mate_transcript]
        )
        for record in read_records()
    ]
    bam = write_bam(folder / "a.bam", {names[n]: bases for n, bases in sequences.items()}, records)
    return bam, write_fasta(folder / "a.fa", {titles[n]: bases for n, bases in sequences.items()})


def test_gencodes_names_are_shortened_and_their_symbols_kept(run, quant, sample_output, tmp_path):
    biotypes = ["retained_intron", "nonsense_mediated_decay", "processed_transcript", "snoRNA"]
    bam, fasta = with_titles(
        tmp_path, lambda n, name: f"{name}|G{n // 2}|-|-|x-201|=S{n // 2}|99|{biotypes[n % 4]}|"
    )
    output = quant(bam, "--gencode", "--samples", 2, transcripts=fasta)
    assert output.quant_sf == sample_output.quant_sf
    listed = gzip.decompress((output.folder / "aux_info/bootstrap/names.tsv.gz").read_bytes())
    assert listed.decode().split() == list(sample_output.counts)
    expected = [("G0", "'=S0", "protein_coding"), ("G1", "'=S1", "snoRNA")]
    genes = read_table(output.folder / "genes.tsv")
    assert [(row["name"], row["symbol"], row["biotype"]) for row in genes[:2]] == expected
    assert texts(output.folder / "transcripts.tsv", "biotype")[:4] == biotypes

    run("merge", output.folder, "--name=a", "-o", tmp_path / "merged")
    for name in ("gene_names", "gene_counts_named", "gene_tpm_named"):
        rows = read_table(tmp_path / f"merged/{name}.tsv")
        assert [(row["gene"], row["symbol"], row["biotype"]) for row in rows[:2]] == expected
    counts = texts(tmp_path / "merged/gene_counts_named.tsv", "a")
    assert counts == [row["count"] for row in genes]
    run("report", output.folder, "-o", tmp_path / "report.html")
    assert re.search(r"=S\d+</td><td[^>]*>snoRNA<", (tmp_path / "report.html").read_text())


def test_names_that_would_become_one_are_not_shortened(refused, tmp_path):
    bam, fasta = with_titles(tmp_path, lambda _, name: f"gi|{name}")
    assert "more than one transcript's name to 'gi'" in refused(bam, "--gencode", transcripts=fasta)
