"""Making reads, and writing them as FASTQ."""

import random

from support import random_bases, reverse_complement

TRUSEQ = "AGATCGGAAGAGCACACGTCTGAACTCCAGTCACATCACGATCTCGTATGCCGTCTTCTGCTTG"
NEXTERA = "CTGTCTCTTATACACATCTCCGAGCCCACGAGACTAAGGCGAATCTCGTATGCCGTCTTCTGCTTG"


def unrelated(count, length=1000):
    return {f"t{number}": random_bases(length, 100 + number) for number in range(count)}


def sheared(sequences, counts, mean=200, sd=20, seed=1):
    """Fragments of the transcripts that `counts` names, or `counts` of each, in random order."""
    rng, fragments = random.Random(seed), []
    for name, count in (
        dict.fromkeys(sequences, counts) if isinstance(counts, int) else counts
    ).items():
        for _ in range(count):
            size = min(len(sequences[name]), max(round(rng.gauss(mean, sd)), 40))
            start = rng.randrange(len(sequences[name]) - size + 1)
            fragments.append(sequences[name][start : start + size])
    rng.shuffle(fragments)
    return fragments


def mates_of(fragments, length=75, adapter=""):
    """Read 1s, on the transcripts' strand, and read 2s."""
    strands = fragments, map(reverse_complement, fragments)
    return [[(bases + adapter)[:length] for bases in strand] for strand in strands]


def substituted(bases, *positions):
    letters = list(bases)
    for at in positions:
        letters[at] = "CGTA"["ACGT".index(letters[at])]
    return "".join(letters)


def fastq(reads, title="r{}", quality="I"):
    return "".join(
        f"@{title.format(number)}\n{bases}\n+\n{quality * len(bases)}\n"
        for number, bases in enumerate(reads)
    )


def write_reads(folder, *mates, name="reads", **style):
    """Write one list of reads or two, and return the options that name the files."""
    options = []
    for option, reads in zip(["-r"] if len(mates) == 1 else ["-1", "-2"], mates, strict=True):
        path = folder / f"{name}{option}.fq"
        path.write_text(fastq(reads, **style))
        options += [option, path]
    return options
