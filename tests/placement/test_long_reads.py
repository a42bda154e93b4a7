"""Long reads, from alignments to transcripts and from FASTQ."""

import sys
from random import Random

import pytest
from genomes import genes_column
from long_molecules import OTHERS, align, noisy, write_reads
from support import (
    SECONDARY,
    needs,
    random_bases,
    read_records,
    reverse_complement,
    write_bam,
    write_fasta,
)

pytestmark = needs("minimap2", "samtools")


def pieces(seed, *sizes):
    return [random_bases(size, 10 * seed + number) for number, size in enumerate(sizes)]


A, B, TAIL, MICRO = pieces(1, 500, 500, 2000, 3)
C, EXON, D = pieces(2, 400, 90, 600)
FIRST, OTHER_FIRST, BODY = pieces(3, 200, 200, 1200)
[NESTING] = pieces(4, 2000)
E, BEYOND, F = pieces(5, 900, 200, 700)
OPERON = dict(zip(("op1", "op2", "op3"), pieces(6, 600, 300, 800), strict=True))
G, H, LEFT, RIGHT = pieces(7, 500, 500, 800, 900)
SEQUENCES = OTHERS | OPERON | {
    "distal": A + B + TAIL,
    "with_micro": A + MICRO + B,
    "included": C + EXON + D,
    "promoter": FIRST + BODY,
    "outer": NESTING,
    "inner_5": NESTING[700:],
    "inner_3": NESTING[:1300],
    "short_utr": G + E,
    "long_utr": G + MICRO + H[:20] + E + BEYOND,
    "hairpin": F,
    "left": LEFT,
    "right": RIGHT,
}  # fmt: skip
MOLECULES = [
    *list(OTHERS.values()) * 10,
    *[A + B] * 30,
    *[C + EXON + D, C + D] * 25,
    *[FIRST + BODY, OTHER_FIRST + BODY] * 20,
    *[NESTING, NESTING[700:], NESTING[:1300]] * 30,
    *[G + E + BEYOND] * 30,
    *[random_bases(40, 1).join(OPERON.values())] * 15,
    *[F + reverse_complement(F[200:])] * 10,
    *[LEFT + reverse_complement(RIGHT)] * 5,
]
EXTRA_PARTS = 2 * 15 + 5


def with_adapters(molecules):
    random, (head, foot) = Random(2), pieces(8, 50, 50)
    inserts = (head + bases + "A" * random.randrange(15, 60) + foot for bases in molecules)
    return [bases if random.random() < 0.5 else reverse_complement(bases) for bases in inserts]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    reads = write_reads(tmp_path_factory.mktemp("long") / "reads.fq", with_adapters(MOLECULES))
    genes = reads.with_name("genes.tsv")
    genes.write_text("".join(f"{name}\tg_{name}\n" for name in SEQUENCES))
    return reads, *align(reads, SEQUENCES), genes


@pytest.fixture(scope="module")
def output(quant, files):
    _, bam, fasta, genes = files
    return quant(bam, "-g", genes, transcripts=fasta)


def counts_of(output, *names):
    return pytest.approx([output.counts[name] for name in names], abs=1.5)


def test_error_rates_are_learned(output):
    expected = {"mismatch": 0.02, "insertion": 0.01, "deletion": 0.02}
    assert output.meta["library"]["error_rates"] == pytest.approx(expected, rel=0.15)


def test_adapters_and_tails_cost_no_reads(output):
    assert counts_of(output, *OTHERS) == [10] * len(OTHERS)


def test_three_bases_outweigh_an_annotated_end(output):
    assert counts_of(output, "distal", "with_micro") == [30, 0]


def test_a_read_that_runs_past_its_isoform_is_neither_novel_nor_a_longer_one(output):
    assert counts_of(output, "short_utr", "long_utr") == [30, 0]


def test_nested_isoforms_are_told_apart(output):
    assert counts_of(output, "outer", "inner_5", "inner_3") == [30, 30, 30]


def test_novel_isoforms_have_their_own_count(output):
    assert counts_of(output, "included", "promoter") == [25, 20]
    novel = genes_column(output, "novel")
    assert [novel["g_included"], novel["g_promoter"]] == pytest.approx([25, 20], abs=1.5)
    assert output.ledger["novel"] == pytest.approx(45, abs=2)
    assert genes_column(output, "count")["g_included"] == output.counts["included"]


def test_parts_count_once_for_each_gene(output):
    assert counts_of(output, *OPERON, "left", "right", "hairpin") == [15, 15, 15, 5, 5, 10]
    ledger = dict(output.ledger)
    assert (ledger.pop("total"), ledger.pop("extra_parts")) == (len(MOLECULES), EXTRA_PARTS)
    assert sum(ledger.values()) == pytest.approx(len(MOLECULES) + EXTRA_PARTS, abs=0.01)


@pytest.mark.parametrize("as_reads", [False, True])
@pytest.mark.parametrize("named_in", ["map", "headers"])
def test_parts_on_two_isoforms_of_a_known_gene_count_once(quant, tmp_path, as_reads, named_in):
    sequences = OTHERS | {"left": LEFT, "right": RIGHT}
    reads = write_reads(tmp_path / "reads.fq", [*OTHERS.values()] * 3 + [LEFT + RIGHT] * 10)
    bam, fasta = align(reads, sequences)
    arguments = ["-r", reads] if as_reads and pytest.importorskip("mappy") else [bam]
    genes = {name: name if name in OTHERS else "both" for name in sequences}
    if named_in == "map":
        (tmp_path / "genes.tsv").write_text("".join(f"{t}\tg_{g}\n" for t, g in genes.items()))
        arguments += ["-g", tmp_path / "genes.tsv"]
    else:
        write_fasta(fasta, {f"{t} gene=g_{g}": sequences[t] for t, g in genes.items()})
    output = quant(*arguments, transcripts=fasta)
    assert output.ledger["extra_parts"] == 0
    in_gene = sum(genes_column(output, column)["g_both"] for column in ("count", "novel"))
    assert in_gene == pytest.approx(10, abs=0.1)


def shuffled(records):
    return Random(3).sample(records, len(records))


def without_tags(records):
    return [record.but(tags=()) for record in records]


def with_stale_edits(records):
    return [record.but(tags=("NM:i:0",)) for record in records]


def with_repeated_hits(records):
    return records + [record for record in records if record.flag & SECONDARY]


@pytest.mark.parametrize("change", [shuffled, without_tags, with_stale_edits, with_repeated_hits])
def test_the_result_does_not_depend_on_the_form_of_the_records(
    quant, files, output, tmp_path, change
):
    bam = write_bam(tmp_path / "changed.bam", SEQUENCES, change(read_records(files[1])))
    assert quant(bam, "-p", 2, transcripts=files[2]).quant_sf == output.quant_sf


def test_records_without_bases_are_scored_by_their_edits(quant, files, output, tmp_path):
    records = [record.but(bases="*", qualities="*") for record in read_records(files[1])]
    bare = quant(write_bam(tmp_path / "bare.bam", SEQUENCES, records), transcripts=files[2])
    assert bare.counts == pytest.approx(output.counts, abs=1.5)


def test_saved_likelihoods_keep_novel_reads_and_parts(run, files, output, tmp_path):
    run("likelihoods", files[1], "-t", files[2], "-o", tmp_path / "table.npz")
    run("infer", tmp_path / "table.npz", "-o", tmp_path / "out")
    assert type(output)(tmp_path / "out").ledger == output.ledger


def test_stated_fragments_have_no_novel_reads(quant, files):
    fragments = quant(files[1], "--protocol", "fragments", "--no-bias", transcripts=files[2])
    assert "novel" not in fragments.ledger
    assert fragments.counts["included"] == pytest.approx(50, abs=1)


def test_a_wrong_fasta_is_refused(refused, files, tmp_path):
    others = {name: random_bases(len(bases), 0) for name, bases in SEQUENCES.items()}
    assert "do not match" in refused(files[1], transcripts=write_fasta(tmp_path / "t.fa", others))


def test_fastq_of_rna_gives_what_its_alignments_give(quant, files, output, tmp_path):
    pytest.importorskip("mappy")
    (tmp_path / "rna.fq").write_text(files[0].read_text().replace("T", "U"))
    mapped = quant("-r", tmp_path / "rna.fq", "-p", 2, transcripts=files[2])
    assert mapped.counts == pytest.approx(output.counts, abs=1)
    assert mapped.ledger["extra_parts"] == EXTRA_PARTS


def test_a_first_file_of_short_reads_does_not_decide_for_long_ones(quant, files, output, tmp_path):
    pytest.importorskip("mappy")
    short = write_reads(tmp_path / "short.fq", [OTHERS["t0"][-200:]])
    short.write_text(short.read_text().replace("@r", "@short"))
    mapped = quant("-r", short, files[0], transcripts=files[2])
    assert mapped.counts == pytest.approx(output.counts, abs=1.5)


@pytest.mark.parametrize(
    ("name", "quality", "longest"),
    [("r", "-", 280), ("r", "-", 520), ("0a1b2c3d-0a1b-4c3d-8e9f-0a1b2c3d4", "7", 520)],
)
def test_short_whole_molecules_are_mapped_as_long_reads(quant, tmp_path, name, quality, longest):
    pytest.importorskip("mappy")
    sequences = {t: bases[: longest - 3 * n] for n, (t, bases) in enumerate(OTHERS.items())}
    random, path = Random(1), tmp_path / "reads.fq"
    reads = [noisy(bases, random) for bases in [*sequences.values()] * 10]
    entries = (f"@{name}{n:03}\n{read}\n+\n{quality * len(read)}\n" for n, read in enumerate(reads))
    path.write_text("".join(entries))
    output = quant("-r", path, transcripts=write_fasta(tmp_path / "t.fa", sequences))
    assert output.ledger["assigned"] > 0.97 * len(reads)


def test_without_mappy_the_message_says_what_to_install(refused, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "mappy", None)
    assert "pip install mappy" in refused("-r", files[0], transcripts=files[2])
