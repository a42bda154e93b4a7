"""Which reads the FASTQ door places, and where."""

import random

import pytest
from reads import NEXTERA, TRUSEQ, mates_of, sheared, substituted, unrelated, write_reads
from support import READS, Output, random_bases, reverse_complement, true_counts, write_fasta

from bitseq_vb.formats.fasta import read_fasta
from bitseq_vb.placement.long.mapper import are_long
from bitseq_vb.placement.reads.mapper import mapper_for
from bitseq_vb.placement.reads.sources import open_lane
from bitseq_vb.runtime.workers import SERIAL

OTHERS = unrelated(10)
GENE = random_bases(1500, 1)


@pytest.fixture
def places(tmp_path):
    """Map reads, and give the set of (transcript, start) for each that is placed."""

    def places(sequences, *mates):
        fasta = read_fasta(write_fasta(tmp_path / "t.fa", sequences), SERIAL)
        mapper = mapper_for(fasta.sequences, fasta.digests[:0], SERIAL)
        files, found = tuple(map(str, write_reads(tmp_path, *mates)[1::2])), []
        with open_lane(files, False, SERIAL, int) as lane:
            for outputs in lane.map(lambda reads: mapper(None, reads)):
                for fragments, placements in (output.filled() for output in outputs):
                    each = iter(placements[["transcript", "start"]].tolist())
                    for size in fragments["placements"]:
                        own = [next(each) for _ in range(size)]
                        found.append({(fasta.names[target], start) for target, start in own})
        return found

    return places


@pytest.fixture
def mapped(quant, tmp_path):
    def mapped(sequences, *mates, options=()):
        fasta = write_fasta(tmp_path / "t.fa", sequences)
        return quant(*write_reads(tmp_path, *mates), *options, transcripts=fasta)

    return mapped


def both_strands(reads):
    return [*reads, *map(reverse_complement, reads)]


def test_the_sample_is_counted_as_through_an_aligner(quant, sample_output):
    output, truth = quant("-1", READS[0], "-2", READS[1]), true_counts()
    errors = [
        sum(abs(counts[name] - truth.get(name, 0)) for name in counts)
        for counts in (output.counts, sample_output.counts)
    ]
    assert errors[0] <= 1.05 * errors[1]
    assert output.meta["library"]["type"] == "ISR"


@pytest.mark.parametrize("length", [32, 36, 101, 600])
def test_every_read_without_errors_is_found_at_every_place(places, length):
    tandem = random_bases(300, 2) + "CAG" * 9 + "GT" * 12 + "A" * 15 + GENE[:700]
    sequences = {"gene": GENE, "tandem": tandem, "opposite": reverse_complement(GENE[400:1100])}
    reads = both_strands([tandem[at : at + length] for at in range(len(tandem) - length + 1)])
    for read, found in zip(reads, places(sequences, reads), strict=True):
        strands = both_strands([read])
        wanted = {
            (name, own.find(r)) for name, own in sequences.items() for r in strands if r in own
        }
        assert wanted <= found


@pytest.mark.parametrize("length", [36, 50])
def test_a_short_read_is_found_wherever_its_error_is(places, length):
    reads = [substituted(GENE[7 * at : 7 * at + length], at % length) for at in range(200)]
    found = places({"gene": GENE}, both_strands(reads))
    assert len(found) == 400


@pytest.mark.parametrize("paired", [False, True])
def test_no_copy_of_a_large_family_is_lost(places, paired):
    family = {f"copy{n}": random_bases(40, n + 2) + GENE[:300] for n in range(3_000)}
    fragments = [GENE[50:250], substituted(GENE[50:250], 15, 185)]
    found = places(family, *mates_of(fragments)[: 1 + paired])
    assert found == [{(name, 90) for name in family}] * 2


@pytest.mark.parametrize("size", [-9, -1, 1, 3, 12])
def test_a_read_with_an_indel_is_on_all_the_isoforms_that_share_it(places, size):
    sequences = {f"same{n}": random_bases(50, n + 2) + GENE[:400] for n in range(40)}
    sequences |= {f"other{n}": GENE[:150] + random_bases(300, n + 50) for n in range(10)}
    variant = GENE[:150] + random_bases(max(-size, 0), 99) + GENE[150 + max(size, 0) :]
    starts = range(75, 125)
    for start, found in zip(
        starts, places(sequences, [variant[at : at + 100] for at in starts]), strict=True
    ):
        assert {(f"same{n}", start + 50) for n in range(40)} <= found


@pytest.mark.parametrize("size", [-2, 1, 5])
def test_an_indel_is_found_beside_a_snp(places, size):
    variant = GENE[:200] + random_bases(max(-size, 0), 99) + GENE[200 + max(size, 0) :]
    reads = [substituted(variant, at)[125:275] for at in range(190, 210)]
    assert places({"gene": GENE}, both_strands(reads)) == [{("gene", 125)}] * 40


def test_a_short_insert_with_an_error_is_found_before_its_adapter(places):
    reads = [substituted(GENE[7 * at : 7 * at + 40], at % 40) + TRUSEQ for at in range(120)]
    assert len(places({"gene": GENE}, reads)) == 120


def test_ns_and_snps(places):
    read = GENE[100:200]
    reads = [read[:10] + "N" + read[11:85] + "NN" + read[87:], substituted(read, 12, 30, 50, 88)]
    assert places({"gene": GENE}, both_strands(reads)) == [{("gene", 100)}] * 4


def test_a_read_must_be_mostly_explained(places):
    noise = random_bases(100, 3)
    diverged = substituted(GENE[600:700], *range(35, 100, 5))
    reads = [
        GENE[100:125] + noise[:75],
        GENE[200:270] + noise[:30],
        diverged,
        GENE[-25:] + noise[:75],
    ]
    assert places({"gene": GENE}, both_strands(reads)) == []
    overhanging = [GENE[-50:] + noise[:50], noise[:40] + GENE[:60]]
    assert places({"gene": GENE}, overhanging) == [{("gene", 1450)}, {("gene", 0)}]


def test_a_mate_maps_alone_unless_the_other_runs_into_an_intron(places):
    first, noise = GENE[100:175], random_bases(75, 3)
    assert places({"gene": GENE}, [first] * 2, [noise, "G" * 75]) == [{("gene", 100)}] * 2
    assert places({"gene": GENE}, [first], [reverse_complement(GENE[250:290] + noise[:35])]) == []


@pytest.mark.parametrize(
    ("adapter", "paired"),
    [
        (TRUSEQ, True),
        (TRUSEQ, False),
        (NEXTERA, False),
        (random_bases(70, 4), True),
        (TRUSEQ[:20] + "G" * 50, True),
        ("G" * 70, False),
        ("A" * 20 + TRUSEQ, False),
    ],
    ids=["TruSeq", "single", "Nextera", "unknown", "dark", "poly(G)", "poly(A)"],
)
def test_untrimmed_reads_give_the_counts_of_trimmed_ones(mapped, adapter, paired):
    sequences = OTHERS | {"long": GENE, "skipping": GENE[:500] + GENE[700:], "short": GENE[:600]}
    fragments = sheared(sequences, 200, mean=90, sd=30)
    trimmed = mapped(sequences, *mates_of(fragments, 100)[: 1 + paired])
    untrimmed = mapped(sequences, *mates_of(fragments, 100, adapter)[: 1 + paired])
    assert untrimmed.ledger["unaligned"] <= 3
    assert untrimmed.counts == pytest.approx(trimmed.counts, rel=0.02)


def test_mates_that_reach_into_the_tail(places):
    fragments = [GENE[-150:] + "A" * 35, GENE[-150:] + "A" * 80, GENE[500:650] + "A" * 35]
    found = places({"gene": GENE}, *mates_of(fragments))
    assert found == [{("gene", 1350)}, {("gene", 1350)}, {("gene", 500)}]


def test_dovetailed_mates_are_one_fragment(places):
    found = places({"gene": GENE}, [GENE[105:180]], [reverse_complement(GENE[100:175])])
    assert found == [{("gene", 105)}]


def test_short_and_identical_transcripts_keep_their_rows(mapped):
    sequences = OTHERS | {"tiny": "ACGTTGCAAC", "twin": OTHERS["t0"]}
    counts = mapped(sequences, *mates_of(sheared(OTHERS, 20))).counts
    assert list(counts) == list(sequences)
    assert [counts["tiny"], counts["twin"], counts["t0"]] == pytest.approx([0, 10, 10], abs=0.01)


@pytest.mark.parametrize("form", ["@r{}\n{}\n+\n{}\n", ">r{}\n{}\n"], ids=["Q17", "FASTA"])
def test_merged_mates_are_not_taken_for_long_reads(quant, tmp_path, form):
    reads = [bases[:600] for bases in sheared(OTHERS, 30, mean=450, sd=120)]
    path = tmp_path / "merged"
    path.write_text("".join(form.format(n, read, "2" * len(read)) for n, read in enumerate(reads)))
    with open_lane((str(path),), False, SERIAL, int) as lane:
        assert not are_long(lane.opening)
    output = quant("-r", path, transcripts=write_fasta(tmp_path / "t.fa", OTHERS))
    assert output.counts == pytest.approx(dict.fromkeys(OTHERS, 30), abs=0.01)


def test_reads_of_25_bases_are_refused_for_their_length(refused, tmp_path):
    options = write_reads(tmp_path, *mates_of(sheared(OTHERS, 20), 25))
    fasta = write_fasta(tmp_path / "t.fa", OTHERS)
    assert "no read of 32 bases" in refused(*options, transcripts=fasta)


def test_a_low_rate_is_reported_and_none_is_refused_unless_allowed(mapped, refused, tmp_path):
    host = sheared({"host": random_bases(50_000, 5)}, 3_000)
    output = mapped({"virus": GENE}, *mates_of(host + sheared({"virus": GENE}, 5)))
    assert output.counts == pytest.approx({"virus": 5}, abs=0.01)
    assert "TPM is relative to" in output.stderr

    relative = substituted(GENE[:200], *range(5, 35, 6), *range(170, 200, 6))
    for fragments in (host, [*host, relative]):
        options = write_reads(tmp_path, *mates_of(fragments, 100))
        assert "no better than chance" in refused(*options, transcripts=tmp_path / "t.fa")
    for fragments in (host, []):
        output = mapped({"virus": GENE}, *mates_of(fragments), options=["--allow-unmapped"])
        assert (output.counts, output.ledger["unaligned"]) == ({"virus": 0}, len(fragments))


@pytest.mark.parametrize(
    ("name", "spacer"),
    [("chr1", 0), ("IV", 60_000), ("scaffold_12", 60_000), ("NW_0133.9", 60_000)],
)
def test_a_genome_after_the_transcripts_is_left_out(mapped, refused, tmp_path, name, spacer):
    genome = {"chrM": GENE, name: "".join(OTHERS.values()) + random_bases(spacer, 6), "Un": GENE}
    output = mapped(OTHERS | genome, *mates_of(sheared(OTHERS, 20)))
    assert output.counts == pytest.approx(dict.fromkeys(OTHERS, 20), abs=0.01)
    assert "look like a genome" in output.stderr
    alone = write_fasta(tmp_path / "genome.fa", genome)
    assert "looks like a genome" in refused("-r", READS[0], transcripts=alone)


GENOME = random_bases(200_000, 7)
EXONS = {
    f"t{gene}": [(5_000 * gene + start, 5_000 * gene + start + 600) for start in (500, 3_000)]
    for gene in range(40)
}
MATURE = {
    name: "".join(GENOME[start:stop] for start, stop in EXONS[name]) for name in list(EXONS)[:8]
}


@pytest.fixture
def on_genome(run, tmp_path):
    def on_genome(first, second, *options):
        (tmp_path / "genes.gtf").write_text(
            "".join(
                f'chr1\tx\texon\t{start + 1}\t{stop}\t.\t+\t.\tgene_id "g{name}"; '
                f'transcript_id "{name}";\n'
                for name, exons in EXONS.items()
                for start, stop in exons
            )
        )
        reference = ["--annotation", tmp_path / "genes.gtf", "--genome"]
        reference.append(write_fasta(tmp_path / "genome.fa", {"chr1": GENOME}))
        reads = write_reads(tmp_path, first, second)
        run("quant", *reads, *reference, *options, "-o", tmp_path / "out")
        return Output(tmp_path / "out")

    return on_genome


@pytest.mark.parametrize("library", ["A", "ISF"])
def test_unspliced_reads_go_to_the_background(on_genome, library):
    unspliced = {name: GENOME[EXONS[name][0][0] : EXONS[name][1][1]] for name in MATURE}
    fragments = sheared(MATURE, 300) + sheared(unspliced, 900)
    random.Random(1).shuffle(fragments)
    output = on_genome(*mates_of(fragments), "-l", library)
    # Some 2,000 of the unspliced fragments lie wholly in exons.
    assert sum(output.counts.values()) == pytest.approx(2_400, rel=0.12)


def test_dna_is_measured_beside_silent_genes(on_genome):
    dna = sheared({"+": GENOME, "-": reverse_complement(GENOME)}, 200)
    output = on_genome(*mates_of(sheared(MATURE, 300) + dna))
    level = output.meta["library"]["background"]["dna_per_megabase"]
    assert level == pytest.approx(2_000, rel=0.4)


def test_another_copy_of_a_repeat_is_not_counted_to_an_exon(on_genome):
    repeat, elsewhere = GENOME[EXONS["t20"][0][0] :][200:300], random_bases(100, 8)
    first, second = mates_of(sheared(MATURE, 50), 100)
    first += [substituted(repeat, 35, 45, 55, 65)] * 30 + [substituted(repeat, 50)] * 5
    counts = on_genome(first, second + [elsewhere] * 35).counts
    assert counts["t20"] == pytest.approx(5, abs=0.1)
