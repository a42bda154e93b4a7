"""Signs that the reads, or the reference that they were given with, are not what we need."""

import re

import numpy as np

from bitseq_vb.errors import InputError
from bitseq_vb.formats.bam.records import decode
from bitseq_vb.formats.fastq.records import IN_STEP, Reads
from bitseq_vb.placement.long.bam import LONGEST_SHORT_READ
from bitseq_vb.placement.placements import Placed
from bitseq_vb.placement.sample import Sample
from bitseq_vb.runtime.bits import hash_bytes
from bitseq_vb.runtime.jit import kernel
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.targets.seeds.ranks import WINDOW

_OVERRIDE = "If that is expected, as for a negative control, add --allow-unmapped"
_MATE_NUMBER = re.compile(r"(?<=/)[12](?!\S)|(?<= )[12](?=:[YN]:)")
_UNIQUE_NAME = re.compile(r"[DES]RR\d+\.\d+|[\w-]+(:[\w-]+){2}(:\d+){4}")
"""An archive's or Illumina's, which no read of another lane has."""
_LOW_RATE, _CHANCE_RATE = 0.3, 0.005
_CLOSE_COST, _CLOSE_SHARE = 0.15, 0.2
_MOST_LOST = 0.1
_FEW_TRANSCRIPTS = 1_000


def check_mates_differ(reads: Reads, sources: tuple[str, ...]) -> None:
    pairs, copies = _count_copies(reads)
    if copies > 0.9 * pairs:
        cause = f"its reads are the same as their mates in {sources[-1]}"
        raise InputError(sources[0], cause, "Give each mate's own file, or one file with -r")


def check_not_mates(source: str, title: str, earlier: dict[str, str]) -> list[str]:
    """Mates that are given as two files of single reads would count each fragment twice.

    `earlier` has the first title of each such file before this one.
    """
    for other, others_title in earlier.items():
        names = [_UNIQUE_NAME.match(each) for each in (title, others_title)]
        is_same_fragment = names[0] and names[1] and names[0][0] == names[1][0]
        if title == others_title and not is_same_fragment:
            return [
                f"{source} and {other} begin with the same read name. "
                "If they are mates, give them with -1 and -2, or each fragment counts twice."
            ]
        if is_same_fragment or _MATE_NUMBER.sub("", title) == _MATE_NUMBER.sub("", others_title):
            cause = f"its reads are the mates or copies of those in {other}"
            raise InputError(source, cause, "Give mates with -1 and -2, and each lane once")
    return []


def check_mapping(sample: Sample, allow_unmapped: bool, workers: Workers) -> list[str]:
    """Refuse what cannot give a right answer, and return warnings about the rest."""
    tally = sample.tally
    placed, discordant, short = tally["by_kinds"].sum(), tally["discordant"], tally["too_short"]
    total = placed + discordant + tally["unaligned"] + tally["qc_failed"]
    if total == 0 and not allow_unmapped:
        raise InputError(sample.name, "there are no reads", _OVERRIDE)
    if short > 0.5 * total and not allow_unmapped:
        cause = f"{short / total:.0%} of fragments have no read of {WINDOW} bases, the least we map"
        raise InputError(sample.name, cause, "Align them with `bowtie2 -k 100`, and give the BAM")
    if discordant > max(placed, 20):
        cause = (
            f"the mates of {discordant / (discordant + placed):.0%} of mapped pairs lie on "
            "different transcripts, so they are out of step or from different samples"
        )
        raise InputError(sample.name, cause, IN_STEP)
    mapped = f"{placed:,} of {total:,} fragments ({placed / max(total, 1):.2%})"
    is_doubtful = placed <= _CHANCE_RATE * total and not allow_unmapped
    if is_doubtful and sum(sample.spool.map(_count_close, workers)) <= _CLOSE_SHARE * placed:
        cause = f"the reads map no better than chance: {mapped} fit a transcript"
        cause += ", and those poorly" if placed else ""
        raise InputError(sample.name, cause, f"Check the reference's species. {_OVERRIDE}")

    warnings = []
    if placed <= _LOW_RATE * total:
        count = len(sample.transcriptome.names)
        advice = "Check the reference's species, and look for rRNA or DNA in the library."
        if count < _FEW_TRANSCRIPTS:
            advice = f"TPM is relative to these {count:,} transcripts alone."
        warnings.append(f"Only {mapped} map. {advice}")
    is_in_doubt = not sample.long_reads and tally["single_bases"] > LONGEST_SHORT_READ * placed
    if is_in_doubt and tally["unaligned"] > _MOST_LOST * total:
        warnings.append(
            f"The reads were taken for merged mates, and {tally['unaligned'] / total:.0%} do not "
            "map. If they are from Nanopore or PacBio, give --protocol long."
        )
    if short > 0.05 * total:
        warnings.append(
            f"{short / total:.0%} of fragments have no read of {WINDOW} bases, so do not map."
        )
    if discordant > max(0.25 * placed, 20):
        warnings.append(
            f"The mates of {discordant:,} fragments share no transcript and are left out. "
            "Check that the two FASTQ files are in step."
        )
    return warnings


def _count_close(placed: Placed) -> int:
    """Fragments that fit as well as a read fits its own species, and not only a relative's gene."""
    sizes = placed.fragments["placements"]
    if not len(sizes):
        return 0
    lowest = np.minimum.reduceat(placed.placements["cost"], np.cumsum(sizes) - sizes)
    return int(np.count_nonzero(lowest <= _CLOSE_COST * placed.fragments["noise_cost"]))


@kernel
def _count_copies(reads: Reads) -> tuple[int, int]:
    """The number of pairs, and of those whose mates have the same bases."""
    data, records, pairs, copies = reads.batch.data, reads.batch.records, 0, 0
    for number, start in enumerate(reads.edges[:-1]):
        if reads.edges[number + 1] == start + 2:
            first, second = decode(data, records[start]), decode(data, records[start + 1])
            own = hash_bytes(data, first.bases_at, first.qualities_at)
            pairs += 1
            copies += first.read_length > 0 and own == hash_bytes(
                data, second.bases_at, second.qualities_at
            )
    return pairs, copies
