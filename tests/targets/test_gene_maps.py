"""Genes from FASTA headers, and from maps as databases, R and spreadsheets write them."""

import gzip

import pytest
from support import SAMPLE, read_sequences, read_table

from bitseq_vb import InputError
from bitseq_vb.targets.gene_map import read_gene_map
from bitseq_vb.targets.genes import genes_in_titles, labels_in_titles

PAIRS = [("T1.2", "GA"), ("T2.1", "GA"), ("T3.10", "GB")]
NAMES, GENES = map(list, zip(*PAIRS, strict=True))


@pytest.fixture
def genes_of(tmp_path):
    def genes_of(text, names=NAMES):
        (tmp_path / "map").write_bytes(text if isinstance(text, bytes) else text.encode())
        labels, warnings = read_gene_map(tmp_path / "map").labels_of(names)
        return [label.gene for label in labels], warnings

    return genes_of


def each(template):
    """The template filled in for each transcript: t is its name, u and v its two parts."""
    return "".join(
        template.format(t=t, g=g, n=n, u=t.split(".")[0], v=t.split(".")[1]) + "\n"
        for n, (t, g) in enumerate(PAIRS, 1)
    )


def feature(kind, attributes):
    return f"1\tsource\t{kind}\t10\t900\t.\t+\t.\t{attributes}"


GTF = each(feature("exon", 'gene_id "{g}"; transcript_id "{t}";'))
GENCODE_GFF3 = "##gff-version 3\n" + each(
    feature("gene", "ID={g};gene_id={g}\n")
    + feature("transcript", "ID={t};Parent={g};gene_id={g};transcript_id={t}\n")
    + feature("exon", "ID=exon:{t}:1;Parent={t};gene_id={g};transcript_id={t}")
)
ENSEMBL_GFF3 = each(
    feature("biological_region", "logic_name=cpg\n")
    + feature("ncRNA_gene", "ID=gene:{g};Name=x;gene_id={g};version=7\n")
    + feature("lnc_RNA", "ID=transcript:{u};Parent=gene:{g};transcript_id={u};version={v}\n###")
)
NCBI_GFF3 = each(
    feature("mRNA", "ID=rna-{t};Parent=gene-{g};Name={t};gbkey=mRNA;transcript_id={t}\n")
    + feature("gene", "ID=gene-{g};Dbxref=GeneID:1;gbkey=Gene\n")
    + feature("mRNA", "ID=rna-{t}-2;Parent=gene-{g}-2;gbkey=mRNA;transcript_id={t}")
)

SAME_MAP = {
    "GTF": GTF,
    "GTF, gzipped": gzip.compress(GTF.encode()),
    "GTF, BOM and CRLF": "\ufeff" + GTF.replace("\n", "\r\n"),
    "GTF, interleaved": GTF * 2,
    "GTF, unquoted": GTF.replace('"', ""),
    "GTF, long comment": "# note\n" * 500 + GTF,
    "GTF, via a spreadsheet": each(feature("exon", '"gene_id ""{g}""; transcript_id ""{t}"";"')),
    "GTF, Ensembl": "#!genome-build X\n"
    + each(
        feature("gene", 'gene_id "{g}"; gene_version "5";\n')
        + feature("exon", 'gene_id "{g}"; transcript_id "{u}"; transcript_version "{v}";')
    ),
    "GTF, NCBI": each(
        feature("gene", 'gene_id "{g}"; transcript_id ""; note "a=b";\n')
        + feature("exon", 'gene_id "{g}"; transcript_id "{t}";\n')
        + feature("CDS", 'gene_id "{g}"; transcript_id "unknown_transcript_1";')
    ),
    "GTF, like keys": each(
        feature(
            "exon", 'ref_gene_id "x"; old_transcript_id "y"; transcript_id "{t}"; gene_id "{g}"'
        )
    ),
    "GFF3, GENCODE": GENCODE_GFF3 + "##FASTA\n>1\nACGT\n",
    "GFF3, Ensembl": ENSEMBL_GFF3,
    "GFF3, NCBI": NCBI_GFF3,
    "GFF3, gffread": each(feature("transcript", "ID={t};geneID={g}")),
    "GFF3, numbered IDs": each(feature("mRNA", "ID=rna{n};Parent={g};transcript_id={t}")),
    "GFF3, escapes": each(feature("mRNA", "ID={u}%2E{v};Parent={g}")),
    "GFF3, nested": each(
        feature("primary_transcript", "ID=p{n};Parent={g}\n")
        + feature("miRNA", "ID={t};Parent=p{n}")
    ),
    "GFF3, WormBase": each(
        feature("gene", "ID=Gene:{g};Name={g};locus=x-{n}\n")
        + feature("mRNA", "ID=Transcript:{t};Parent=Gene:{g};Name={t}")
    ),
    "GFF3, WormBase's coding sequences": each(
        feature("mRNA", "ID=Transcript:{t}.1;Parent=Gene:{g}\n")
        + feature("mRNA", "ID=Transcript:{t}.2;Parent=Gene:{g}\n")
        + feature("CDS", "ID=CDS:{t};Parent=Transcript:{t}.1,Transcript:{t}.2")
    ),
    "GFF3, Phytozome": each(feature("mRNA", "ID={t}.v2.1;Name={t};pacid={n};Parent={g}")),
    "GFF3, Prokka": each(feature("gene", "ID={g}\n") + feature("CDS", "ID={t};Parent={g}")),
    "tabs": each("{t}\t{g}"),
    "gzipped": gzip.compress(each("{t}\t{g}").encode()),
    "unversioned": each("{u}\t{g}"),
    "GENCODE tails": each("{t}|{g}|-|-|x|y|100|lncRNA|\t{g}"),
    "lower case": each("{t}\t{g}").replace("T", "t"),
    "gene first": each("{g}\t{t}"),
    "repeated rows": each("{t}\t{g}") * 2,
    "aligned": each("  {t:8}{g}"),
    "commas and spaces": each("{t} , {g}"),
    "old Mac": each("{t},{g}").replace("\n", "\r"),
    "spreadsheet": "\ufeffMy genes, 2024;;\r\n;;\r\ntx;gene;\r\n" + each("{t};{g};\r\n;;\r"),
    "empty first column": each(",{t},{g}"),
    "write.csv": '"","TXNAME","GENEID"\n' + each('"{n}","{t}","{g}"'),
    "write.table": '"TXNAME" "GENEID"\n' + each('"{n}" "{t}" "{g}"'),
    "row numbers, no header": each("{n}\t{g}\t{t}"),
    "row names": "tx\tsymbol\tgene_id\n" + each("{t}\t{t}\ts{n}\t{g}"),
    "commented header": "#tx\tsymbol\tgene_id\n" + each("{t}\ts{n}\t{g}"),
    "BioMart": "Gene type,Gene name,Gene stable ID,Transcript stable ID,Gene description\n"
    + each('coding,s{n},{g},{u},"a, b; c"'),
    "semicolons in a note": "tx,gene,note\n" + each("{t},{g},a; b"),
    "lengths": each("{t}\t{n}00\t{g}"),
    "BitSeq's .tr": "# M 3\n" + each("{g} {t} 500 40{n}.5"),
}


@pytest.mark.parametrize("text", SAME_MAP.values(), ids=SAME_MAP)
def test_the_same_genes_however_they_are_written(genes_of, text):
    assert genes_of(text) == (GENES, [])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (GTF, "T3"),
        (GTF, "T3.10|GB|-|-|x|y|100|lncRNA|"),
        (ENSEMBL_GFF3, "T3"),
        (ENSEMBL_GFF3, "transcript:T3"),
        (NCBI_GFF3, "rna-T3.10"),
        (each("{t}\t{g}"), "T3"),
    ],
)
def test_other_spellings_in_the_fasta(genes_of, text, name):
    assert genes_of(text, [name]) == (["GB"], [])


def test_isoform_numbers_are_not_taken_for_versions(genes_of):
    text = "AT1\tAT1.1\nAT2\tAT2.1\n"
    assert genes_of(text, ["AT1.1", "AT2.1"]) == (["AT1", "AT2"], [])


def test_numbers_and_odd_words_can_be_genes(genes_of):
    assert genes_of(each("{t},7{n}"))[0] == ["71", "72", "73"]
    assert genes_of("T1.2,nan\nT2.1,NA\nT3.10,\n")[0] == ["nan", "", ""]


def test_a_guess_between_columns_is_reported(genes_of):
    genes, [warning] = genes_of(each("{t}\t{g}\tsymbol{n}"))
    assert genes == GENES
    assert "column 2 (such as 'GA')" in warning


def test_a_low_share_is_reported_and_versions_must_agree(genes_of):
    genes, [warning] = genes_of(GTF, ["T1.2", "T2.9", "spike"])
    assert genes == ["GA", "", ""]
    assert "no gene for 2 of 3 transcripts, such as 'T2.9'" in warning


BAD_MAP = [
    (each("{t}\t{g}") + "T2.1\tGC\n", "'T2.1' is given two genes, 'GA' and 'GC'"),
    (GTF + feature("exon", 'gene_id "GC"; transcript_id "T3.10";'), "'T3.10' is given two genes"),
    (feature("mRNA", "ID=T1.2;Parent=GA,GC"), "'T1.2' is given two genes"),
    (each("X{t}\t{g}"), "none of the transcripts, such as 'T1.2'; its own are named like 'XT1.2'"),
    (GTF.replace('"T', '"X'), "none of the transcripts"),
    (each("{t}\tNA"), "none of the transcripts"),
    (GTF.replace("gene_id", "gene"), "no feature has both a transcript_id and a gene_id"),
    (GTF.replace("\t", " "), "tabs have become spaces"),
    ("", "no line has two columns"),
    (each("{t}"), "no line has two columns"),
    (">T1.2 gene:GA\nACGT\n", "this is a FASTA"),
    (each("{t},{g}").replace("GA", '"GA', 1), "quotation mark"),
    (each("{t}\t{g}").encode("utf-16"), "not UTF-8"),
    (gzip.compress(GTF.encode())[:-12], "truncated"),
]


@pytest.mark.parametrize(("text", "cause"), BAD_MAP, ids=[cause for _, cause in BAD_MAP])
def test_a_bad_map_is_refused(genes_of, text, cause):
    with pytest.raises(InputError) as error:
        genes_of(text)
    assert cause in str(error.value)


def test_a_map_takes_the_place_of_the_fastas_genes(quant, sample_output, tmp_path):
    alone, *names = read_sequences()
    (tmp_path / "map.csv").write_text("".join(f"{name},all\n" for name in names))
    output = quant(SAMPLE, "-g", tmp_path / "map.csv")
    assert output.quant_sf == sample_output.quant_sf
    genes = {row["name"]: float(row["count"]) for row in read_table(output.folder / "genes.tsv")}
    rest = sum(output.counts[name] for name in names)
    assert genes == pytest.approx({alone: output.counts[alone], "all": rest})
    assert output.meta["transcripts_with_gene"] == len(names)
    assert f"known for {len(names)} of {len(names) + 1} transcripts" in output.stderr


def test_the_command_warns_of_a_low_share(quant, tmp_path):
    (tmp_path / "map.csv").write_text(f"{next(iter(read_sequences()))},one\n")
    output = quant(SAMPLE, "-g", tmp_path / "map.csv", "--quiet")
    assert "gives no gene for" in output.stderr
    assert "gives no gene for" in output.meta["warnings"][-1]


def test_a_map_of_other_transcripts_leaves_no_result(refused, tmp_path):
    (tmp_path / "map.gtf").write_text(GTF)
    assert "none of the transcripts" in refused(SAMPLE, "-g", tmp_path / "map.gtf")


def test_an_unreadable_map_fails_before_the_alignments_are_read(refused, tmp_path):
    (tmp_path / "map.txt").touch()
    (tmp_path / "bad.bam").write_text("not alignments")
    assert "map.txt: no line" in refused(tmp_path / "bad.bam", "-g", tmp_path / "map.txt")


@pytest.mark.parametrize(
    ("title", "gene"),
    [
        ("T1.2|G1.5|OG.2|OT.1|NAME-002|NAME|1657|processed_transcript|", "G1.5"),
        ("T1.2_PAR_Y|G1.5_PAR_Y|-|-|NAME-201|NAME|2618|UTR5:1-60|CDS:61-1041|", "G1.5_PAR_Y"),
        ("T1.2 cdna chromosome:X:1:9:1 gene:G1.5 gene_biotype:x description:a gene:b", "G1.5"),
        ("T1 gene=G1 CDS=1-90", "G1"),
        ("lcl|NC_1.3_cds_1 [gene=abc] [locus_tag=b1]", "abc"),
        ("T1 gene_biotype:x pseudogene:y", ""),
        ("gi|123|ref|NM_1.1| a gene: of some kind", ""),
        ("G1|G1.5|T1|T1.2|NAME|coding|X", ""),
        ("T1", ""),
        ("", ""),
    ],
)
def test_genes_in_fasta_headers(title, gene):
    assert genes_in_titles([title]) == [gene]


def test_unversioned_names_that_end_like_versions(genes_of):
    found = genes_of("G1\tY74C9A.3\nG2\tY74C9A.4\n", ["Y74C9A.3.1", "Y74C9A.4.1"])
    assert found == (["G1", "G2"], [])


def test_a_semicolon_may_be_part_of_a_gene(genes_of):
    text = each(feature("exon", 'gene_id "PIP1;{n}"; transcript_id "{t}";'))
    assert genes_of(text)[0] == ["PIP1;1", "PIP1;2", "PIP1;3"]


@pytest.mark.parametrize("separator", ", \t")
def test_a_semicolon_in_every_gene_of_a_table_is_no_separator(genes_of, separator):
    assert genes_of(each("{t}" + separator + "PIP1;{n}"))[0] == ["PIP1;1", "PIP1;2", "PIP1;3"]


@pytest.mark.parametrize("kind", ["CDS", "tRNA"])
def test_prokkas_mrna_without_a_parent_is_no_second_gene(genes_of, kind):
    text = feature("gene", "ID=A1_gene\n") + feature("mRNA", "ID=A1_mRNA\n")
    text += feature(kind, "ID=A1;Parent=A1_mRNA,A1_gene\n")
    assert genes_of(text, ["A1"]) == (["A1_gene"], [])


def test_coding_sequences_without_genes_are_their_own(genes_of):
    text = each(feature("CDS", "ID={u};locus_tag={u}")) + "##FASTA\n>1\nACGT\n"
    assert genes_of(text, ["T1", "T3"]) == (["T1", "T3"], [])


def test_other_versions_are_named_as_the_cause(genes_of):
    with pytest.raises(InputError, match=r"its versions differ: it has 'T1\.2'"):
        genes_of(GTF, ["T1.3"])


NCBI_TITLES = [
    "lcl|NZ_1.1_cds_WP_1.1_1 [gene=thrL] [locus_tag=b1] [protein_id=WP_1.1]",
    "lcl|NZ_1.1_cds_WP_2.1_2 [gene=tnpA] [locus_tag=b2] [protein_id=WP_2.1]",
    "lcl|NZ_1.1_cds_WP_2.1_3 [gene=tnpA] [locus_tag=b3] [protein_id=WP_2.1]",
    "lcl|NZ_1.1_cds_4 [locus_tag=b4] [pseudo=true]",
]


def test_loci_that_share_a_symbol_are_two_genes():
    labels = labels_in_titles(NCBI_TITLES)
    assert [label.gene for label in labels] == ["thrL", "b2", "b3", "b4"]
    assert [label.symbol for label in labels] == ["thrL", "tnpA", "tnpA", ""]
    assert genes_in_titles(["gene-b2 gene=tnpA", "gene-b3 gene=tnpA"]) == ["b2", "b3"]


def test_a_gene_that_is_on_an_alternate_contig_too_keeps_its_proteins(tmp_path):
    template = feature("gene", "ID=gene-A{0};gene=A\n")
    template += feature("CDS", "ID=cds-NP_1.2{0};Parent=gene-A{0};protein_id=NP_1.2\n")
    (tmp_path / "map").write_text(template.format("") + template.format("-2"))
    labels, _ = read_gene_map(tmp_path / "map").labels_of(["lcl|NC_1.1_cds_NP_1.2_1"], ["A"])
    assert labels[0].gene == "A"


@pytest.mark.parametrize(
    "template",
    [
        feature("gene", "ID=gene-b{n};gene={s};locus_tag=b{n}\n")
        + feature("CDS", "ID=cds-{p}-{n};Parent=gene-b{n};protein_id={p}\n"),
        feature("gene", 'gene_id "b{n}"; transcript_id ""; gene "{s}";\n')
        + feature(
            "CDS", 'gene_id "b{n}"; transcript_id "unknown_transcript_1"; protein_id "{p}"\n'
        ),
    ],
    ids=["GFF3", "GTF"],
)
def test_ncbis_coding_sequences_join_their_annotation(tmp_path, template):
    rows = [("thrL", "WP_1.1"), ("tnpA", "WP_2.1"), ("tnpA", "WP_2.1"), ("", "")]
    text = "".join(template.format(n=n, s=s, p=p) for n, (s, p) in enumerate(rows, 1))
    (tmp_path / "map").write_text(text)
    names = [title.split()[0] for title in NCBI_TITLES]
    labels, _ = read_gene_map(tmp_path / "map").labels_of(names, genes_in_titles(NCBI_TITLES))
    assert [label[:2] for label in labels] == [(f"b{n}", s) for n, (s, _) in enumerate(rows, 1)]


@pytest.mark.parametrize(
    "text",
    [
        feature("exon", 'gene_id "G"; transcript_id "T"; gene_type "lncRNA"; gene_name "X;1";'),
        feature("exon", 'gene_id "G"; transcript_id "T"; gene "X;1"; gene_biotype "lncRNA";'),
        feature("lnc_RNA", "ID=transcript:T;Parent=gene:G;Name=X-201;biotype=retained_intron\n")
        + feature("ncRNA_gene", "ID=gene:G;Name=X%3B1;biotype=lncRNA"),
    ],
)
def test_symbols_and_biotypes_of_an_annotation(tmp_path, text):
    (tmp_path / "map").write_text(text)
    assert read_gene_map(tmp_path / "map").labels_of(["T"]) == ([("G", "X;1", "lncRNA")], [])


def test_symbols_and_biotypes_of_fasta_headers():
    titles = [
        "T|G|OG.2|OT.1|NAME-002|NAME|1657|lncRNA|",
        "T ncrna gene:G gene_biotype:lncRNA transcript_biotype:x gene_symbol:NAME description:y",
    ]
    assert labels_in_titles(titles) == [("G", "NAME", "lncRNA")] * 2
