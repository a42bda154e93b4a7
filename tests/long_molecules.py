"""Noisy long reads of known molecules, aligned by minimap2."""

from random import Random

from support import random_bases, tool, write_fasta

OTHERS = {f"t{number}": random_bases(700 + 60 * number, 900 + number) for number in range(20)}
"""Transcripts whose whole molecules show the library's usual ends."""


def noisy(bases, random, mismatch=0.02, insertion=0.01, deletion=0.02):
    called = []
    for base in bases:
        draw = random.random()
        if draw < mismatch:
            called.append(random.choice("ACGT".replace(base, "")))
        elif draw < mismatch + insertion:
            called.append(base + random.choice("ACGT"))
        elif draw >= mismatch + insertion + deletion:
            called.append(base)
    return "".join(called)


def write_reads(path, molecules, **rates):
    """Each molecule loses a few bases from its 5' end."""
    random = Random(1)
    reads = (noisy(bases[random.randrange(10) :], random, **rates) for bases in molecules)
    path.write_text("".join(f"@r{n}\n{s}\n+\n{'.' * len(s)}\n" for n, s in enumerate(reads)))
    return path


def align(reads, sequences, options="-x map-ont -N 100"):
    """Returns the alignments and the FASTA."""
    fasta, sam = write_fasta(reads.with_name("reference.fa"), sequences), reads.with_suffix(".sam")
    sam.write_text(tool("minimap2", "-a", "-t1", *options.split(), fasta, reads))
    bam = sam.with_suffix(".bam")
    tool("samtools", "view", "-o", bam, sam)
    return bam, fasta
