"""The library model, learned from the sample itself: how likely each placement is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from bitseq_vb.library.protocol import Protocol
from bitseq_vb.library.protocols.detection import detect_protocol
from bitseq_vb.library.protocols.fragments import learn_fragments
from bitseq_vb.library.protocols.long import learn_long_reads
from bitseq_vb.library.protocols.tags import learn_tags
from bitseq_vb.library.strand.model import Strand, learn_strand
from bitseq_vb.library.training import Training
from bitseq_vb.placement.long.novelty import NovelIsoforms
from bitseq_vb.placement.long.pricing import without_overhangs
from bitseq_vb.placement.placements import Placed
from bitseq_vb.placement.sample import Sample
from bitseq_vb.runtime.pending import Pending
from bitseq_vb.runtime.workers import Workers
from bitseq_vb.settings import USUAL_FRAGMENT_MEAN, USUAL_FRAGMENT_SD, Reading

PLACEMENTS_FOR_LENGTHS = 600_000
PLACEMENTS_FOR_BIAS = 2_000_000


@dataclass(frozen=True)
class Library:
    strand: Strand
    protocol: Protocol
    description: dict[str, Any]
    """As JSON values, for meta_info.json and the report."""
    warnings: list[str]
    prepare: Callable[[Placed], Placed] = lambda placed: placed
    """Makes the placements of long reads into those that the protocol weighs."""
    novel: NovelIsoforms | None = None
    """The protocol's targets after the transcripts."""


def learn_library(sample: Sample, reading: Reading, workers: Workers) -> Library:
    strand = learn_strand(sample, reading.library, workers)
    layout, lengths = strand.layout, sample.transcriptome.sequences.lengths
    with_bias = reading.bias and reading.length_correction
    most = PLACEMENTS_FOR_BIAS if with_bias and not sample.long_reads else PLACEMENTS_FOR_LENGTHS
    train = partial(Training, sample.spool, strand, most, workers)
    training = Pending(train)

    name, reason, warnings = _choose_protocol(sample, strand, training, reading)
    prepare, novel = Library.prepare, None
    if sample.long_reads:
        novel = sample.long_reads.novel if name == "long" else None
        prepare = novel.add_placements if novel else partial(without_overhangs, lengths=lengths)
        training = Pending(partial(train, prepare))
    protocol: Protocol
    if name == "fragments":
        protocol = learn_fragments(sample, layout, training(), reading, workers)
    elif name == "tags":
        protocol = learn_tags(lengths, training())
    else:
        protocol = learn_long_reads(novel.target_lengths if novel else lengths, training())

    description = strand.describe() | {
        "pairs": layout.pairs,
        "single_reads": layout.single_reads,
        "orphans": int(sample.tally["orphans"]),
        "protocol": name,
        "protocol_reason": reason,
        "long_reads": name == "long",
        "length_correction": False,
        "fragment_length": None,
        "bias_sought": with_bias and name == "fragments",
        "bias": None,
    }
    if sample.long_reads:
        description["error_rates"] = sample.long_reads.rates.describe()
    return Library(strand, protocol, description | protocol.describe(), warnings, prepare, novel)


def _choose_protocol(
    sample: Sample, strand: Strand, training: Pending[Training], reading: Reading
) -> tuple[str, str, list[str]]:
    """The protocol, the reason for it, and any warning. What the user states wins."""
    if reading.protocol != "auto":
        return reading.protocol, "stated", []
    name, reason = detect_protocol(training(), sample.transcriptome.sequences.lengths)
    if name == "fragments" or not (reading.states_lengths and reading.length_correction):
        return name, reason, []
    longest = (reading.fragment_mean or USUAL_FRAGMENT_MEAN) + 3 * (
        reading.fragment_sd or USUAL_FRAGMENT_SD
    )
    if sample.tally["single_bases"] > longest * max(strand.layout.single_reads, 1):
        return (
            name,
            reason,
            ["The reads are longer than the stated fragments, so those are ignored."],
        )
    warning = (
        f"Fragment lengths were stated, so the reads are counted as fragments, but {reason}. "
        f"If they are not sheared fragments, give --protocol {name}."
    )
    return "fragments", "their lengths were stated", [warning]
