"""The benchmarks' background, variants and adapters, and the reads that need no aligner."""

import gzip
from dataclasses import replace

import numpy as np
import pysam
import pytest
from test_benchmarks import read_fastq, reverse_complement

from benchmarks.annotation import read_bed, read_gtf
from benchmarks.genome import write_genome
from benchmarks.inputs import Inputs, Sample
from benchmarks.metrics import gene_mard
from benchmarks.references import Reference
from benchmarks.scale import DEEP, as_bgzf, write_stream
from benchmarks.sequences import Transcripts, read_fasta, read_transcripts, spell
from benchmarks.simulator.aligned import DeepLibrary
from benchmarks.simulator.background import Genome, draw_dna
from benchmarks.simulator.fragments import Fragments
from benchmarks.simulator.library import DNA, ORIGINS, UNSPLICED, Library, simulate
from benchmarks.simulator.short_reads import ADAPTERS
from benchmarks.simulator.variants import add_variants
from benchmarks.workspace import Workspace

BED = (
    b"chr1 1000 5400 whole 0 + 0 0 0 3 400,150,400 0,2000,4000 A\n"
    b"chr1 1000 5400 skipping 0 + 0 0 0 2 400,400 0,4000 A\n"
    b"chr2 3000 6500 minus 0 - 0 0 0 2 300,500 0,3000 B\n"
    b"chr2 3000 6400 minus_short 0 - 0 0 0 2 300,400 0,3000 B\n"
)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    reference = Reference(Workspace(tmp_path_factory.mktemp("work")), "tiny")
    reference.folder.mkdir(parents=True)
    bed = reference.folder / "annotation.bed.gz"
    bed.write_bytes(gzip.compress(BED.replace(b" ", b"\t")))
    write_genome(bed, reference.folder, shrink=False)
    return reference


@pytest.fixture(scope="module")
def genome(reference):
    no_gaps = np.empty(0, np.int64)
    return Genome(read_transcripts(reference.genome), no_gaps, read_gtf(reference.annotation))


def mismatches(first, second):
    return sum(a != b for a, b in zip(first, second, strict=True))


def test_an_unshrunk_genome_keeps_the_true_coordinates(reference):
    def listed(annotation):
        return [(*i[:3], i.exons.tolist()) for isoforms in annotation.values() for i in isoforms]

    source = read_bed(reference.folder / "annotation.bed.gz")
    assert listed(read_gtf(reference.annotation)) == listed(source)
    chr1 = read_fasta(reference.genome)["chr1"]
    assert read_fasta(reference.fasta)["skipping"] == chr1[1000:1400] + chr1[5000:5400]


def test_background_has_its_shares_and_strands_and_leaves_mature_rna_alone(
    reference, genome, tmp_path
):
    transcripts, library = read_transcripts(reference.fasta), Library(900, strand="reverse")
    clean = simulate(transcripts, np.ones(4), library, tmp_path)
    mixed = replace(library, unspliced=0.5, dna=0.2)
    truth = simulate(transcripts, np.ones(4), mixed, tmp_path, genome)
    assert truth.counts.tolist() == clean.counts.tolist()

    chr1, chr2 = read_fasta(reference.genome).values()
    origins = np.load(tmp_path / ORIGINS)
    seeds = np.array([read.sequence[:20] for read in read_fastq(tmp_path / "reads_2.fq")])
    assert [np.sum(origins == kind) for kind in (UNSPLICED, DNA)] == [1500, 600]

    def share_in(kind, sequence):
        return np.mean([seed in sequence for seed in seeds[origins == kind]])

    assert share_in(UNSPLICED, chr1[1000:5400] + reverse_complement(chr2[3000:6500])) > 0.9
    assert share_in(UNSPLICED, "".join(read_fasta(reference.fasta).values())) < 0.5
    for strand in chr1 + chr2, reverse_complement(chr1 + chr2):
        assert share_in(DNA, strand) == pytest.approx(0.48, abs=0.07)


def test_dna_avoids_gaps_and_stays_on_its_contig(genome):
    gapped = genome._replace(gaps=np.arange(2000, 2100))
    dna = draw_dna(gapped, 5000, Library(1).length_frequencies, np.random.default_rng(1))
    assert (dna.end <= genome.contigs.lengths[dna.transcript]).all()
    assert not ((dna.transcript == 0) & (dna.start < 2100) & (dna.end > 2000)).any()


def test_variants_have_their_rates_and_are_shared_by_copies_on_either_strand():
    random, size = np.random.default_rng(1), 100_000
    bases = random.integers(4, size=size, dtype=np.uint8)
    sources = Transcripts(list("abc"), np.r_[bases, bases, 3 - bases[::-1]], np.arange(4) * size)
    fragments = Fragments(np.arange(2), np.full(2, 50_000), np.full(2, 50_040))

    donor, _ = add_variants(sources, fragments, 0.01, 0, random)
    first, second, opposite = (spell(donor.sequence(t))[20:-20] for t in range(3))
    assert first == second == reverse_complement(opposite)
    assert np.mean(donor.bases != sources.bases) == pytest.approx(0.01, rel=0.1)

    donor, moved = add_variants(sources, fragments, 0, 0.001, random)
    assert donor.lengths[0] != size
    for t, start, end in zip(*moved, strict=True):
        assert spell(donor.sequence(t)[start:end]) == spell(bases[50_000:50_040])


def test_reads_run_past_short_fragments_into_the_adapters(reference, tmp_path):
    library = Library(200, read_length=100, fragment_mean=50, fragment_sd=5, adapters=True)
    simulate(read_transcripts(reference.fasta), np.ones(4), library, tmp_path)
    for first, second in zip(*map(read_fastq, library.fastq_files(tmp_path)), strict=True):

        def errors_if(length, first=first.sequence, second=second.sequence):
            inserts = reverse_complement(second[:length]), reverse_complement(first[:length])
            expected = (insert + adapter for insert, adapter in zip(inserts, ADAPTERS, strict=True))
            return sum(
                mismatches(read, text.ljust(100, "G")[:100])
                for read, text in zip((first, second), expected, strict=True)
            )

        assert min(map(errors_if, range(30, 80))) < 15


def test_streamed_reads_agree_with_their_references_and_with_each_other(reference, tmp_path):
    transcripts, chromosomes = read_fasta(reference.fasta), read_fasta(reference.genome)
    library = DeepLibrary(
        reference.genome,
        read_gtf(reference.annotation),
        dict.fromkeys(transcripts, 1.0),
        replace(DEEP, fragments=400, read_length=75),
    )
    reads = {}
    for number in 1, 2:
        write_stream(tmp_path / "reads.fq", library.fastq(number))
        reads |= {(r.name, number == 1): r.sequence for r in read_fastq(tmp_path / "reads.fq")}

    def checked_records(pieces, targets):
        write_stream(tmp_path / "reads.bam", as_bgzf(pieces))
        with pysam.AlignmentFile(str(tmp_path / "reads.bam")) as file:
            records = list(file)
        observed = foreseen = 0
        for record in records:
            target = targets[record.reference_name]
            expected = "".join(target[start:end] for start, end in record.get_blocks())
            observed += mismatches(record.query_sequence, expected)
            foreseen += np.sum(10 ** (np.array(record.query_qualities) / -10))
            assert record.get_forward_sequence() == reads[record.query_name, record.is_read1]
        assert observed == pytest.approx(foreseen, rel=0.25)
        return records

    on_genome = checked_records(library.genome_bam(), chromosomes)
    places = [(record.reference_id, record.reference_start) for record in on_genome]
    assert places == sorted(places)
    assert len(on_genome) == len(reads) == 2 * round(400 / 0.78)

    on_transcripts = checked_records(library.transcriptome_bam(), transcripts)
    assert all(record.is_reverse == record.is_read1 for record in on_transcripts)
    primary = sum(not record.is_secondary for record in on_transcripts)
    assert 2 * library.of_isoforms(library.counts).sum() == primary < len(on_transcripts)


def test_a_form_is_built_when_a_command_names_it(reference, tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHMARK_SALMON2", "/a folder/salmon")
    (reads := tmp_path / "reads.fq").write_text("@r\nACGT\n+\nIIII\n")
    inputs = Inputs(Sample("one", reference, tmp_path / "none.bam", "single", reads=(reads,)))
    command = inputs.fill("{salmon2} {reads}")
    (gzipped,) = inputs.used
    assert command == f"'/a folder/salmon' -r {gzipped}"
    assert gzip.decompress(gzipped.read_bytes()) == reads.read_bytes()


def test_gene_mard_forgives_errors_within_a_gene():
    estimate, truth = np.array([4.0, 0, 3, 0.001]), np.array([1.0, 3, 1, 0])
    assert gene_mard(estimate, truth, list("aabc")) == pytest.approx(0.5 / 3)
