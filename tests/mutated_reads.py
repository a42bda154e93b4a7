"""Feed damaged FASTQ and FASTA to the parser, with NUMBA_BOUNDSCHECK=1 in the environment.

Any exception but InputError ends the script. `python mutated_reads.py [TRIALS]` prints a tally.
"""

import io
import json
import random
import sys
from collections import Counter

from bitseq_vb.errors import InputError
from bitseq_vb.formats.fastq import text
from bitseq_vb.formats.fastq.lanes import Lane
from bitseq_vb.runtime.workers import SERIAL


def random_file(rng, names, is_fasta):
    """The text, and the lengths of its reads."""
    end, width = rng.choice(["\n", "\r\n"]), rng.choice([7, 1000])
    lines, lengths = [], [rng.choice([0, 1, 8, 33, 64, 150]) for _ in names]

    def wrapped(letters, length):
        letters = "".join(rng.choices(letters, k=length))
        return [letters[at : at + width] for at in range(0, max(length, 1), width)]

    for name, length in zip(names, lengths, strict=True):
        lines += [">@"[not is_fasta] + name, *wrapped("ACGTNacgt", length)]
        lines += [] if is_fasta else ["+", *wrapped("!#+5@>I", length)]
    return (end.join(lines) + end * rng.randint(not lines[-1], 2)).encode(), lengths


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        size = rng.choice([0, 1, 1, 5, len(data)])
        data[at : at + size] = rng.choices(b"\n\n\r@+> \0\xffAI/2", k=rng.choice([0, 1, 1, 3]))
    return bytes(data)


def lengths_in(files):
    lane = Lane([text.ReadText(io.BytesIO(data), "test") for data in files], True, SERIAL)
    return [length for found in lane.map(lambda reads: reads.lengths()) for length in found]


def main(trials):
    rng, outcomes = random.Random(1), Counter()
    for _ in range(trials):
        text.PIECE = rng.choice([64, 300, 5000])  # So that pieces end at every kind of place.
        stems = [rng.choice(["r", "n" * 300]) + str(number) for number in range(rng.randint(1, 9))]
        layouts = [stems], [stems, stems], [[f"{stem}/{mate}" for stem in stems for mate in "12"]]
        is_fasta = rng.random() < 0.3
        made = [random_file(rng, names, is_fasta) for names in rng.choice(layouts)]
        files, lengths = map(list, zip(*made, strict=True))
        assert lengths_in(files) == [size for mates in zip(*lengths, strict=True) for size in mates]
        chosen = rng.randrange(len(files))
        files[chosen] = mutate(files[chosen], rng)
        try:
            lengths_in(files)
            outcomes["read"] += 1
        except InputError:
            outcomes["refused"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3_000)
