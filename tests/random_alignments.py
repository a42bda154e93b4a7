"""Seeded random records that use every CIGAR operation, base code and type of tag."""

import random

from support import FIRST, PAIRED, REVERSE, SECOND, SECONDARY, Record, random_bases

SEQUENCES = {
    f"t{length}": random_bases(length - 8, length) + "NNRYACGT" for length in (31, 150, 333, 600)
}
_TAGS = ("NM:i:3", "AS:i:-70000", "MD:Z:10A5", "ZB:B:S,1,2,3", "ZF:f:1.5", "XS:A:+", "ZH:H:1AE3")


def random_cigar(rng):
    """A list of (size, operation)."""

    def clips():
        return [(rng.randint(1, 6), letter) for letter in "SH" if rng.random() < 0.2]

    middle = [(rng.randint(1, 70), rng.choice("MM=X"))]
    for _ in range(rng.choice([0, 0, 1, 2, 5])):
        gap = rng.choice("IIIIDDDDP" if rng.random() < 0.9 else "N")
        size = rng.randint(1, 40 if gap in "DN" else 3)
        middle += [(size, gap), (rng.randint(1, 40), rng.choice("MM=X"))]
    return [*clips()[::-1], *middle, *clips()]


def random_hit(rng, name, flag=0):
    """A read that mostly matches its transcript, and may hang over the end."""
    transcript, cigar = rng.choice(list(SEQUENCES)), random_cigar(rng)
    at = start = rng.randrange(len(SEQUENCES[transcript]))
    bases = ""
    for size, operation in cigar:
        if operation in "M=X":
            bases += SEQUENCES[transcript][at : at + size].ljust(size, "A")
        elif operation in "IS":
            bases += random_bases(size, rng.random())
        at += size * (operation in "M=XDN")
    bases = "".join(rng.choice("ACGTACGTNR") if rng.random() < 0.05 else base for base in bases)
    qualities = "".join(chr(33 + rng.randint(10, 93) * (rng.random() < 0.9)) for _ in bases)
    return Record(
        name,
        flag | rng.choice([0, REVERSE]),
        transcript,
        start,
        "".join(f"{size}{operation}" for size, operation in cigar),
        bases,
        qualities if rng.random() < 0.8 else "*",
        tuple(rng.sample(_TAGS, rng.randint(0, 4))),
    )


def bare_secondary(rng, primary):
    """Another hit of the same read, anywhere and on either strand, with no bases of its own."""
    transcript = rng.choice([name for name in SEQUENCES if name != primary.transcript])
    clip = rng.randrange(min(len(primary.bases), 9))
    matched, clipped = f"{len(primary.bases) - clip}M", f"{clip}{rng.choice('SH')}" * (clip > 0)
    return Record(
        primary.name,
        (primary.flag ^ rng.choice([0, REVERSE])) | SECONDARY,
        transcript,
        rng.randrange(len(SEQUENCES[transcript])),
        rng.choice([clipped + matched, matched + clipped]),
    )


def random_reads(seed, count, paired=False):
    """The records of each read, in a random order."""
    rng = random.Random(seed)
    for number in range(count):
        name = f"{'r' * rng.randrange(20)}{number}"
        flags = [PAIRED | FIRST, PAIRED | SECOND] if paired else [0]
        records = [random_hit(rng, name, flag) for flag in flags]
        records += [bare_secondary(rng, hit) for hit in records if "H" not in hit.cigar]
        yield rng.sample(records, len(records))
