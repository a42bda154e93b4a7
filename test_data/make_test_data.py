"""Make the small sample in this folder: `python test_data/make_test_data.py [FOLDER]`.

The genes are random sequence, and their isoforms skip exons. The library is reverse-stranded
(ISR), and sample.bam holds every place where both mates of a pair fit.
"""

import gzip
import random
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pysam

SEED = 1
GENES = 12
PAIRS, FOREIGN_PAIRS = 3_900, 100
READ_LENGTH = 75
FRAGMENT_MEAN, FRAGMENT_SD = 200, 30
QUALITIES, QUALITY_WEIGHTS = (37, 25, 11), (94, 5, 1)

_COMPLEMENT = str.maketrans("ACGT", "TGCA")


class Transcript(NamedTuple):
    name: str
    gene: str
    bases: str


class Mate(NamedTuple):
    """One end of a fragment, on the transcript's strand."""

    true_bases: str
    called_bases: str
    qualities: list[int]


class Pair(NamedTuple):
    """In a reverse-stranded library, read 1 is the right mate and read 2 the left."""

    name: str
    origin: Transcript | None
    left: Mate
    right: Mate


def random_bases(rng: random.Random, length: int) -> str:
    return "".join(rng.choices("ACGT", k=length))


def make_transcripts(rng: random.Random) -> Iterator[Transcript]:
    for gene in range(1, GENES + 1):
        exons = [random_bases(rng, rng.randint(110, 300)) for _ in range(rng.randint(6, 8))]
        skipped = [None, *rng.sample(range(len(exons)), rng.randint(1, 3))]
        for isoform, skip in enumerate(skipped, start=1):
            bases = "".join(exon for number, exon in enumerate(exons) if number != skip)
            yield Transcript(f"TX{gene:02}{isoform}.1", f"GENE{gene:02}.1", bases)


def sequence(rng: random.Random, bases: str) -> Mate:
    qualities = rng.choices(QUALITIES, QUALITY_WEIGHTS, k=len(bases))
    called = (
        rng.choice("ACGT".replace(base, "")) if rng.random() < 10 ** (-quality / 10) else base
        for base, quality in zip(bases, qualities, strict=True)
    )
    return Mate(bases, "".join(called), qualities)


def make_pairs(rng: random.Random, transcripts: list[Transcript]) -> Iterator[Pair]:
    molecules = [rng.lognormvariate(0, 1.2) * (rng.random() > 0.15) for _ in transcripts]
    weights = [
        count * (len(transcript.bases) - FRAGMENT_MEAN)
        for count, transcript in zip(molecules, transcripts, strict=True)
    ]
    origins = [*rng.choices(transcripts, weights, k=PAIRS), *[None] * FOREIGN_PAIRS]
    rng.shuffle(origins)
    for number, origin in enumerate(origins, start=1):
        bases = origin.bases if origin else random_bases(rng, 1_000)
        length = max(READ_LENGTH, round(rng.gauss(FRAGMENT_MEAN, FRAGMENT_SD)))
        start = rng.randint(0, len(bases) - length)
        fragment = bases[start : start + length]
        left, right = sequence(rng, fragment[:READ_LENGTH]), sequence(rng, fragment[-READ_LENGTH:])
        yield Pair(f"read{number}", origin, left, right)


def as_text(qualities: list[int]) -> str:
    return "".join(chr(33 + quality) for quality in qualities)


def as_read(mate: Mate, reverse: bool) -> tuple[str, str]:
    """The bases and qualities as the sequencer gave them."""
    if reverse:
        return mate.called_bases.translate(_COMPLEMENT)[::-1], as_text(mate.qualities[::-1])
    return mate.called_bases, as_text(mate.qualities)


def sam_lines(pair: Pair, transcripts: list[Transcript]) -> Iterator[str]:
    def line(*fields: object) -> str:
        return "\t".join(map(str, (pair.name, *fields)))

    def aligned(mate: Mate, flag: int, target: str, start: int, other: int, span: int) -> str:
        fields = target, start + 1, 255, f"{READ_LENGTH}M", "=", other + 1, span
        return line(flag, *fields, mate.called_bases, as_text(mate.qualities))

    hits = 0
    for name, _, bases in transcripts:
        left, right = bases.find(pair.left.true_bases), bases.find(pair.right.true_bases)
        if 0 <= left <= right:
            secondary, span = 256 * (hits > 0), right + READ_LENGTH - left
            yield aligned(pair.right, 83 + secondary, name, right, left, -span)
            yield aligned(pair.left, 163 + secondary, name, left, right, span)
            hits += 1
    if not hits:
        yield line(77, "*", 0, 0, "*", "*", 0, 0, *as_read(pair.right, reverse=True))
        yield line(141, "*", 0, 0, "*", "*", 0, 0, *as_read(pair.left, reverse=False))


def write_fasta(path: Path, transcripts: list[Transcript]) -> None:
    with path.open("w") as file:
        for name, gene, bases in transcripts:
            file.write(f">{name} cdna gene:{gene} gene_biotype:protein_coding\n")
            file.writelines(f"{bases[at : at + 60]}\n" for at in range(0, len(bases), 60))


def write_fastqs(folder: Path, pairs: list[Pair]) -> None:
    for number in (1, 2):
        entries = []
        for pair in pairs:
            bases, qualities = as_read(pair.right if number == 1 else pair.left, number == 1)
            entries.append(f"@{pair.name}\n{bases}\n+\n{qualities}\n")
        compressed = gzip.compress("".join(entries).encode(), mtime=0)
        (folder / f"reads_{number}.fq.gz").write_bytes(compressed)


def write_bam(path: Path, pairs: list[Pair], transcripts: list[Transcript]) -> None:
    targets = [{"SN": name, "LN": len(bases)} for name, _, bases in transcripts]
    header = {"HD": {"VN": "1.6", "SO": "unsorted", "GO": "query"}, "SQ": targets}
    with pysam.AlignmentFile(str(path), "wb", header=header) as bam:
        for pair in pairs:
            for line in sam_lines(pair, transcripts):
                bam.write(pysam.AlignedSegment.fromstring(line, bam.header))


def write_truth(path: Path, pairs: list[Pair], transcripts: list[Transcript]) -> None:
    counts = Counter(pair.origin for pair in pairs)
    rows = (f"{each.name}\t{each.gene}\t{counts[each]}\n" for each in transcripts)
    path.write_text("transcript\tgene\tfragments\n" + "".join(rows))


def main(folder: Path) -> None:
    rng = random.Random(SEED)
    transcripts = list(make_transcripts(rng))
    pairs = list(make_pairs(rng, transcripts))
    write_fasta(folder / "transcripts.fa", transcripts)
    write_fastqs(folder, pairs)
    write_bam(folder / "sample.bam", pairs, transcripts)
    write_truth(folder / "truth.tsv", pairs, transcripts)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
