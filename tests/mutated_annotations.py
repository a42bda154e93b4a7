"""Feed damaged annotations to their parser, with NUMBA_BOUNDSCHECK=1 in the environment.

Each is then joined to names, as `-g` does, and cut from a genome, as `--annotation` does. Any
exception but InputError ends the script. `python mutated_annotations.py FOLDER [TRIALS]`.
"""

import json
import random
import sys
from collections import Counter
from pathlib import Path

from support import random_bases, write_fasta

from bitseq_vb.errors import InputError
from bitseq_vb.progress import SILENT
from bitseq_vb.runtime.workers import SERIAL
from bitseq_vb.targets.gene_map import read_gene_map
from bitseq_vb.targets.genome.reference import read_genome

GTF = """#!genome-build toy
c x gene 101 900 . + . gene_id~"g";~gene_name~"A;1";
c x transcript 101 900 . + . gene_id~"g";~transcript_id~"a";~transcript_version~"2";
c x exon 101 300 . + . gene_id~"g";~transcript_id~"a";~exon_number~1;
c x exon 601 900 . + . gene_id~"g";~transcript_id~"a";~exon_number~2;
c x exon 101 900 . + . gene_id~"g";~transcript_id~"b";
d x CDS 1 3e+02 . - 0 gene_id~"h";~transcript_id~"c";~protein_id~"p";
"""
GFF3 = """##gff-version~3
c x gene 101 900 . + . ID=gene:g;Name=A%3B1
c x mRNA 101 900 . + . ID=transcript:a;Parent=gene:g
c x mRNA 101 900 . ? . ID=b;Parent=gene:g
c x exon 101 300 . + . Parent=transcript:a,b
c x exon 601 900 . + . Parent=transcript:a
d x CDS 1 300 . - 0 ID=c;locus_tag=h
##FASTA
>c
ACGT
"""
PIECES = (
    *(bytes([byte]) for byte in b'\t\n\r ";=,#%.+-09\0\xff'),
    *(b"", b"1e+99", b"4294967297", b"99999999999999999999", b"\td\t", b"Parent=b;", b"ID=gene:g;"),
)


def mutate(text, rng):
    lines = text.replace(" ", "\t").replace("~", " ").encode().splitlines(keepends=True)
    for _ in range(rng.randint(1, 3)):
        number, kind = rng.randrange(len(lines)), rng.randrange(5)
        line, cells = lines[number], lines[number].split(b"\t")
        at = rng.randint(0, len(line))
        if kind == 0:
            lines[number] = line[:at] + rng.choice(PIECES) + line[at + rng.randrange(3) :]
        elif kind == 1:
            lines[number] = line[:at] + rng.choice([b"", b"\n"])
        elif kind == 2:
            lines.insert(rng.randrange(len(lines)), line)
        else:  # A whole column: junk, or the same one of another line.
            column, others = rng.randrange(len(cells)), rng.choice(lines).split(b"\t")
            cells[column] = rng.choice(PIECES) if kind == 3 else others[column % len(others)]
            lines[number] = b"\t".join(cells)
    return b"".join(lines)


def main(folder, trials):
    genome = write_fasta(folder / "g.fa", {"c": random_bases(1_000, 1), "d": random_bases(300, 2)})
    rng, path, outcomes = random.Random(1), folder / "genes.gtf", Counter()
    readers = (
        lambda: read_gene_map(path, SERIAL).labels_of(["a.2", "b", "c"]),
        lambda: read_genome(path, genome, SERIAL, SILENT),
    )
    for _ in range(trials):
        path.write_bytes(mutate(rng.choice([GTF, GFF3]), rng))
        for read in readers:
            try:
                read()
                outcomes["read"] += 1
            except InputError:
                outcomes["refused"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 500)
