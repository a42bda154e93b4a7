"""Small genomes, their annotations, and reads aligned to them as an aligner would write them."""

from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from random import Random

from support import (
    FIRST,
    MATE_REVERSE,
    PAIRED,
    PROPER,
    REVERSE,
    SECOND,
    SECONDARY,
    Output,
    Record,
    random_bases,
    read_table,
    write_bam,
    write_fasta,
)

import bitseq_vb

SORTED = "@HD\tVN:1.6\tSO:coordinate"


@dataclass(frozen=True)
class Rna:
    """Exons are counted from 0, and are in the genome's order."""

    name: str
    exons: list[tuple[int, int]]
    strand: str = "+"
    gene: str = ""
    contig: str = "chr1"

    def but(self, **changes):
        return replace(self, **changes)

    def moved(self, distance, **changes):
        exons = [(start + distance, stop + distance) for start, stop in self.exons]
        return self.but(exons=exons, **changes)

    @property
    def unspliced(self):
        return self.but(name=f"pre-{self.name}", exons=[(self.exons[0][0], self.exons[-1][1])])

    @property
    def positions(self):
        return [at for start, stop in self.exons for at in range(start, stop)]

    def gtf(self, kind="exon"):
        ids = f'gene_id "{self.gene or "g" + self.name}"; transcript_id "{self.name}";'
        return "".join(line(kind, *exon, ids, self.strand, self.contig) for exon in self.exons)


def line(kind, start, stop, attributes, strand="+", contig="chr1"):
    return f"{contig}\ttest\t{kind}\t{start + 1}\t{stop}\t.\t{strand}\t.\t{attributes}\n"


@dataclass
class World:
    """A genome, and the records of the reads that have been made from it."""

    folder: object
    genome: dict = field(default_factory=lambda: {"chr1": random_bases(60_000, 1)})
    records: list = field(default_factory=list)
    random: Random = field(default_factory=lambda: Random(1))
    made: int = 0

    def copy(self, start, stop, to, contig="chr1"):
        """Copy some bases of chr1 to another place."""
        bases, old = self.genome["chr1"][start:stop], self.genome[contig]
        self.genome[contig] = old[:to] + bases + old[to + len(bases) :]

    def read(self, name, contig, positions, flag=0, tags=("NH:i:1",)):
        runs = [[at for _, at in run] for _, run in groupby(enumerate(positions), _offset)]
        cigar = f"{len(runs[0])}M" + "".join(
            f"{run[0] - before[-1] - 1}N{len(run)}M" for before, run in pairwise(runs)
        )
        bases = "".join(self.genome[contig][run[0] : run[-1] + 1] for run in runs).upper()
        return Record(name, flag, contig, positions[0], cigar, bases, "I" * len(bases), tags)

    def fragment(self, rna, positions, paired=True, sense=True):
        """Its reads, with read 1 on the RNA's strand if `sense`."""
        self.made += 1
        name, left_is_first = f"{rna.name}:{self.made}", (rna.strand != "-") == sense
        left = self.read(name, rna.contig, positions[:50])
        right = self.read(name, rna.contig, positions[-50:], REVERSE)
        if not paired:
            return [left if left_is_first else right]
        mates = (FIRST, SECOND) if left_is_first else (SECOND, FIRST)
        both = PAIRED | PROPER
        return [left.flagged(both | mates[0] | MATE_REVERSE), right.flagged(both | mates[1])]

    def sequence(self, rna, count, paired=True, sense_share=1.0, also_at=()):
        """Add evenly sheared fragments. `also_at` are distances to copies of the locus."""
        positions = rna.positions
        for _ in range(count):
            size = min(len(positions), round(self.random.gauss(200, 20)))
            start = self.random.randrange(len(positions) - size + 1)
            sense = self.random.random() < sense_share
            records = self.fragment(rna, positions[start : start + size], paired, sense)
            records = [each.but(tags=(f"NH:i:{1 + len(also_at)}",)) for each in records]
            self.records += records + [
                each.but(start=each.start + distance).flagged(SECONDARY)
                for distance in also_at
                for each in records
            ]

    def tags(self, rna, count):
        """Add single reads that begin some 150 bases before a forward RNA's end."""
        positions = rna.positions
        for _ in range(count):
            start = len(positions) - 50 - min(round(self.random.gammavariate(4, 25)), 600)
            self.records += self.fragment(rna, positions[start : start + 50], paired=False)

    def dna(self, count, paired=True):
        whole = Rna("dna", [(0, len(self.genome["chr1"]))])
        self.sequence(whole, count, paired, sense_share=0.5)

    def within(self, rna):
        """The number of fragments whose bases all lie in these exons."""
        exonic, by_name = set(rna.positions), {}
        for record in self.records:
            ends = {record.start, record.start + 49} if record.cigar == "50M" else {record.start}
            by_name[record.name] = by_name.get(record.name, True) and ends <= exonic
        return sum(by_name.values())

    def bam(self, name="in.bam", header=None):
        contigs = header or self.genome
        order = {contig: number for number, contig in enumerate([*contigs, "*"])}
        records = sorted(self.records, key=lambda each: (order[each.transcript], each.start))
        return write_bam(self.folder / name, contigs, records, SORTED)

    def files(self, annotation):
        """The reference's files, from the annotation's text or from a list of RNAs."""
        text = annotation if isinstance(annotation, str) else "".join(r.gtf() for r in annotation)
        (self.folder / "genes.txt").write_text(text)
        genome = write_fasta(self.folder / "genome.fa", self.genome)
        return {"annotation": self.folder / "genes.txt", "genome": genome}

    def quant(self, annotation, alignments=None, **settings):
        files = settings.pop("files", None) or self.files(annotation)
        bitseq_vb.quant(alignments or self.bam(), output=self.folder / "out", **files, **settings)
        return Output(self.folder / "out")


def genes_column(output, name):
    return {row["name"]: float(row[name]) for row in read_table(output.folder / "genes.tsv")}


def _offset(item):
    return item[1] - item[0]
