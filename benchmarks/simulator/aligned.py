"""Reads written as a perfect aligner would report them, for depths that no aligner has time for.

Everything is a stream of bytes, one chromosome after another, so no depth needs a large disk.
"""

import struct
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pysam
from numba import njit
from numpy.typing import NDArray

from benchmarks.annotation import Annotation, Isoform
from benchmarks.sequences import LETTERS, encode
from benchmarks.simulator.library import Library
from benchmarks.simulator.short_reads import NAME_DIGITS, draw_qualities, substitute
from benchmarks.tables import Floats

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

QUALITY_STRINGS = 50_021  # a prime, so that no two nearby fragments get the same pair
BUFFER_BYTES = 1 << 23
PAIRED, PROPER, REVERSE, MATE_REVERSE, FIRST, SECOND, SECONDARY = 1, 2, 16, 32, 64, 128, 256
MATCH, SKIP = 0, 3


class Molecules(NamedTuple):
    """What fragments come from, on one chromosome: isoforms, then their precursors, then DNA.

    Positions on a molecule count from its left end on the genome, whatever its strand.
    """

    exons: Integers  # rows of (start, end, the molecule's bases before the exon)
    first_exons: Integers  # one more than there are molecules
    lengths: Integers
    on_minus: NDArray[np.bool_]
    siblings: Integers  # for each isoform, the range of those of its gene

    @classmethod
    def of(cls, isoforms: list[Isoform], chromosome_length: int) -> "Molecules":
        """The isoforms of each gene must be together."""
        precursors = [np.array([[each.exons[0, 0], each.exons[-1, 1]]]) for each in isoforms]
        spans = (
            [each.exons for each in isoforms] + precursors + [np.array([[0, chromosome_length]])]
        )
        first_exons = np.cumsum([0, *map(len, spans)])
        exons = np.concatenate(spans)
        before = np.r_[0, np.cumsum(exons[:, 1] - exons[:, 0])]
        within = before[:-1] - np.repeat(before[first_exons[:-1]], np.diff(first_exons))
        genes = np.array([each.gene for each in isoforms])
        return cls(
            np.c_[exons, within],
            first_exons,
            np.diff(before[first_exons]),
            np.array([each.strand == "-" for each in isoforms] * 2 + [False]),
            np.c_[genes.searchsorted(genes), genes.searchsorted(genes, "right")],
        )


class Chromosome(NamedTuple):
    """One chromosome's share of a library. Mate 0 of a fragment is its left one."""

    number: int
    first_transcript: int
    first_serial: int
    bases: Bytes
    molecules: Molecules
    sources: Integers  # the molecule of each fragment
    starts: Integers  # of each fragment's two mates, on its molecule
    first_mates: Integers  # which mate is read 1
    qualities: Bytes
    errors: Bytes  # for each string of qualities, what is added to the true bases


class DeepLibrary:
    """An unbiased library of pairs, whose background is even along each precursor."""

    def __init__(
        self, genome: Path, annotation: Annotation, profile: dict[str, float], library: Library
    ) -> None:
        self.genome, self.library = genome, library
        with pysam.FastaFile(str(genome)) as fasta:
            self.sizes = {name: fasta.get_reference_length(name) for name in annotation}
        isoforms = [sorted(each, key=lambda isoform: isoform.gene) for each in annotation.values()]
        self.names = [isoform.name for each in isoforms for isoform in each]
        self.molecules = list(map(Molecules.of, isoforms, self.sizes.values()))
        self.lengths = self.of_isoforms([molecules.lengths for molecules in self.molecules])
        self.counts = self.draw_counts([[profile[i.name] for i in each] for each in isoforms])

    def of_isoforms(self, by_molecule: list[Integers]) -> Integers:
        return np.concatenate([values[: len(values) // 2] for values in by_molecule])

    def draw_counts(self, molarities: list[list[float]]) -> list[Integers]:
        library = self.library
        levels = np.concatenate([[*each, *each, 1] for each in molarities])
        kinds = np.concatenate([np.repeat([0, 1, 2], [len(m), len(m), 1]) for m in molarities])
        lengths = np.concatenate([molecules.lengths for molecules in self.molecules])
        yields: Floats = levels * (lengths - library.fragment_mean).clip(0)
        shares = np.array([1 - library.unspliced - library.dna, library.unspliced, library.dna])
        chances = yields * (shares / np.bincount(kinds, yields))[kinds]
        random = np.random.default_rng(library.seed)
        counts = random.multinomial(round(library.fragments / shares[0]), chances)
        return np.split(counts, np.cumsum([2 * len(each) + 1 for each in molarities])[:-1])

    def chromosomes(self) -> Iterator[Chromosome]:
        library, random = self.library, np.random.default_rng([self.library.seed, 1])
        qualities = draw_qualities(QUALITY_STRINGS, library.read_length, random)
        errors = np.zeros_like(qualities)
        substitute(errors, random.random(errors.shape) < 10 ** (qualities / -10), random)
        frequencies = library.length_frequencies
        transcripts = serial = 0
        for number, name in enumerate(self.sizes):
            molecules, counts = self.molecules[number], self.counts[number]
            sources = np.repeat(np.arange(len(counts)), counts)
            room = molecules.lengths[sources]
            lengths = np.minimum(random.choice(len(frequencies), len(room), p=frequencies), room)
            left = random.integers(room - lengths + 1)
            is_dna = sources == len(counts) - 1
            sense = random.random(len(room)) < np.where(is_dna, 0.5, library.forward_share)
            with pysam.FastaFile(str(self.genome)) as fasta:
                bases = encode(fasta.fetch(name))
            starts = np.c_[left, left + lengths - library.read_length]
            first_mates = (sense == molecules.on_minus[sources]).astype(np.int64)
            fragments = sources, starts, first_mates
            yield Chromosome(
                number, transcripts, serial, bases, molecules, *fragments, qualities, errors
            )
            transcripts += len(molecules.siblings)
            serial += len(sources)

    def fastq(self, read: int) -> Iterator[bytes]:
        for chromosome in self.chromosomes():
            yield from in_pieces(partial(put_fastq, chromosome, read), len(chromosome.sources))

    def transcriptome_bam(self) -> Iterator[bytes]:
        """Before compression. A pair is placed on each isoform of its gene that holds it."""
        yield bam_header("unsorted", dict(zip(self.names, self.lengths.tolist(), strict=True)))
        for chromosome in self.chromosomes():
            mature = np.count_nonzero(chromosome.sources < len(chromosome.molecules.siblings))
            yield from in_pieces(partial(put_on_transcripts, chromosome), int(mature))

    def genome_bam(self) -> Iterator[bytes]:
        """Before compression, and sorted by coordinate."""
        yield bam_header("coordinate", self.sizes)
        for chromosome in self.chromosomes():
            order = np.argsort(genome_starts(chromosome), axis=None, kind="stable")
            yield from in_pieces(partial(put_on_genome, chromosome, order), len(order))


def in_pieces(put: Callable[[int, Bytes], tuple[int, int]], total: int) -> Iterator[bytes]:
    """`put` writes items, from the one given, until half the buffer is full.

    It returns the next item and the number of bytes.
    """
    buffer, done = np.empty(BUFFER_BYTES, np.uint8), 0
    while done < total:
        done, size = put(done, buffer)
        yield buffer[:size].tobytes()


def bam_header(order: str, lengths: dict[str, int]) -> bytes:
    def sized(data: bytes) -> bytes:
        return struct.pack("<i", len(data)) + data

    lines = [
        f"@HD\tVN:1.6\tSO:{order}",
        *(f"@SQ\tSN:{n}\tLN:{size}" for n, size in lengths.items()),
    ]
    targets = (sized(f"{n}\0".encode()) + struct.pack("<i", size) for n, size in lengths.items())
    text = sized("\n".join([*lines, ""]).encode())
    return b"BAM\1" + text + struct.pack("<i", len(lengths)) + b"".join(targets)


kernel = njit(cache=True, nogil=True)


@kernel
def to_genome(molecules: Molecules, molecule: int, position: int) -> tuple[int, int]:
    """Return the exon that holds a position on a molecule, and its position on the genome."""
    exon = molecules.first_exons[molecule + 1] - 1
    while molecules.exons[exon, 2] > position:
        exon -= 1
    return exon, molecules.exons[exon, 0] + position - molecules.exons[exon, 2]


@kernel
def from_genome(molecules: Molecules, molecule: int, position: int) -> int:
    """-1 if the position is in none of the molecule's exons."""
    exons = molecules.exons
    for exon in range(molecules.first_exons[molecule], molecules.first_exons[molecule + 1]):
        if position < exons[exon, 1]:
            return (
                int(exons[exon, 2] + position - exons[exon, 0])
                if position >= exons[exon, 0]
                else -1
            )
    return -1


@kernel
def genome_starts(chromosome: Chromosome) -> Integers:
    starts = np.empty_like(chromosome.starts)
    for fragment, source in enumerate(chromosome.sources):
        for mate in range(2):
            start = chromosome.starts[fragment, mate]
            starts[fragment, mate] = to_genome(chromosome.molecules, source, start)[1]
    return starts


@kernel
def sequence(chromosome: Chromosome, fragment: int, mate: int, read: Bytes, cigar: Integers) -> int:
    """Fill `read` with a row of bases and one of qualities, along the genome's forward strand.

    Fill `cigar` too, and return the number of its operations.
    """
    exons, length = chromosome.molecules.exons, read.shape[1]
    start = chromosome.starts[fragment, mate]
    exon, position = to_genome(chromosome.molecules, chromosome.sources[fragment], start)
    string = ((chromosome.first_serial + fragment) * 2 + mate) * 7919 % QUALITY_STRINGS
    done = operations = 0
    while True:
        block = min(length - done, exons[exon, 1] - position)
        for offset in range(block):
            cycle = length - 1 - done - offset if mate else done + offset
            error = chromosome.errors[string, cycle]
            read[0, done + offset] = (chromosome.bases[position + offset] + error) % 4
            read[1, done + offset] = chromosome.qualities[string, cycle]
        cigar[operations] = block << 4 | MATCH
        done += block
        if done == length:
            return operations + 1
        exon += 1
        position = exons[exon, 0]
        cigar[operations + 1] = (position - exons[exon - 1, 1]) << 4 | SKIP
        operations += 2


@kernel
def reverse_complement(read: Bytes) -> None:
    last = read.shape[1] - 1
    for at in range(last // 2 + 1):
        read[0, at], read[0, last - at] = 3 - read[0, last - at], 3 - read[0, at]
        read[1, at], read[1, last - at] = read[1, last - at], read[1, at]


@kernel
def put_name(out: Bytes, at: int, serial: int) -> int:
    out[at] = ord("r")
    for digit in range(NAME_DIGITS):
        out[at + NAME_DIGITS - digit] = ord("0") + serial % 10
        serial //= 10
    return at + 1 + NAME_DIGITS


@kernel
def put_word(out: Bytes, at: int, value: int) -> int:
    for byte in range(4):
        out[at + byte] = value >> 8 * byte & 255
    return at + 4


@kernel
def put_record(
    out: Bytes,
    at: int,
    serial: int,
    flag: int,
    place: tuple[int, int, int, int],
    cigar: Integers,
    read: Bytes,
) -> int:
    """`place` is the target, the position, the mate's position and the template's length."""
    target, position, mate_position, template = place
    length, begin = read.shape[1], at
    name_and_quality, cigar_and_flag = (NAME_DIGITS + 2) | 255 << 8, len(cigar) | flag << 16
    at += 4
    for word in (target, position, name_and_quality, cigar_and_flag, length):
        at = put_word(out, at, word)
    for word in (target, mate_position, template):
        at = put_word(out, at, word)
    at = put_name(out, at, serial) + 1
    out[at - 1] = 0
    for operation in cigar:
        at = put_word(out, at, operation)
    for base in range(0, length, 2):
        out[at] = 16 << read[0, base] | (1 << read[0, base + 1] if base + 1 < length else 0)
        at += 1
    for base in range(length):
        out[at + base] = read[1, base]
    put_word(out, begin, at + length - begin - 4)
    return at + length


@kernel
def flag_of(is_first: bool, is_reverse: bool) -> int:
    return (
        PAIRED
        | PROPER
        | (FIRST if is_first else SECOND)
        | (REVERSE if is_reverse else MATE_REVERSE)
    )


@kernel
def put_fastq(chromosome: Chromosome, number: int, fragment: int, out: Bytes) -> tuple[int, int]:
    length, at = chromosome.qualities.shape[1], 0
    read, cigar = np.empty((2, length), np.uint8), np.empty(2 * length, np.int64)
    while fragment < len(chromosome.sources) and at < len(out) // 2:
        mate = chromosome.first_mates[fragment] ^ (number - 1)
        sequence(chromosome, fragment, mate, read, cigar)
        if mate:
            reverse_complement(read)
        out[at] = ord("@")
        at = put_name(out, at + 1, chromosome.first_serial + fragment) + 1
        for base in range(length):
            out[at + base] = LETTERS[read[0, base]]
            out[at + length + 3 + base] = read[1, base] + 33
        out[at + length + 1] = ord("+")
        for line_end in (-1, length, length + 2, 2 * length + 3):
            out[at + line_end] = ord("\n")
        at += 2 * length + 4
        fragment += 1
    return fragment, at


@kernel
def put_on_genome(
    chromosome: Chromosome, order: Integers, done: int, out: Bytes
) -> tuple[int, int]:
    length, at = chromosome.qualities.shape[1], 0
    read, cigar = np.empty((2, length), np.uint8), np.empty(2 * length, np.int64)
    while done < len(order) and at < len(out) // 2:
        fragment, mate = divmod(order[done], 2)
        source, starts = chromosome.sources[fragment], chromosome.starts[fragment]
        left = to_genome(chromosome.molecules, source, starts[0])[1]
        right = to_genome(chromosome.molecules, source, starts[1])[1]
        span = to_genome(chromosome.molecules, source, starts[1] + length - 1)[1] + 1 - left
        number = chromosome.number
        place = (number, right, left, -span) if mate else (number, left, right, span)
        operations = sequence(chromosome, fragment, mate, read, cigar)
        flag = flag_of(mate == chromosome.first_mates[fragment], mate == 1)
        serial = chromosome.first_serial + fragment
        at = put_record(out, at, serial, flag, place, cigar[:operations], read)
        done += 1
    return done, at


@kernel
def put_on_transcripts(chromosome: Chromosome, fragment: int, out: Bytes) -> tuple[int, int]:
    """An isoform is taken to hold a mate if it has the mate's two ends, the same distance apart."""
    molecules, length, at = chromosome.molecules, chromosome.qualities.shape[1], 0
    reads, cigar = np.empty((2, 2, length), np.uint8), np.empty(2 * length, np.int64)
    whole = np.array([length << 4 | MATCH])
    ends, starts = np.empty((2, 2), np.int64), np.empty(2, np.int64)
    while fragment < len(chromosome.sources) and at < len(out) // 2:
        source, secondary = chromosome.sources[fragment], 0
        if source >= len(molecules.siblings):
            break
        minus = molecules.on_minus[source]
        for mate in range(2):
            sequence(chromosome, fragment, mate, reads[mate], cigar)
            if minus:
                reverse_complement(reads[mate])
            for end in range(2):
                position = chromosome.starts[fragment, mate] + end * (length - 1)
                ends[mate, end] = to_genome(molecules, source, position)[1]
        for isoform in range(molecules.siblings[source, 0], molecules.siblings[source, 1]):
            holds = molecules.on_minus[isoform] == minus
            for mate in range(2):
                first = from_genome(molecules, isoform, ends[mate, 0]) if holds else -1
                holds = (
                    first >= 0
                    and from_genome(molecules, isoform, ends[mate, 1]) == first + length - 1
                )
                starts[mate] = molecules.lengths[isoform] - length - first if minus else first
            if not holds:
                continue
            span = abs(starts[1] - starts[0]) + length
            for read in range(2):
                mate = chromosome.first_mates[fragment] ^ read
                reverse = (mate == 1) != minus
                target = chromosome.first_transcript + isoform
                place = target, starts[mate], starts[1 - mate], -span if reverse else span
                flag = flag_of(read == 0, reverse) | secondary
                serial = chromosome.first_serial + fragment
                at = put_record(out, at, serial, flag, place, whole, reads[mate])
            secondary = SECONDARY
        fragment += 1
    return fragment, at
