"""The configuration, the samples, and the route that each sample takes."""

import os
import shlex
from contextlib import contextmanager

from snakemake.exceptions import WorkflowError
from snakemake.utils import validate

from bitseq_vb import InputError
from bitseq_vb.study import first_reads
from bitseq_vb.study.conditions import read_conditions
from bitseq_vb.study.sheet import read_sheet, snakemake_path


@contextmanager
def plain_errors():
    try:
        yield
    except InputError as error:
        raise WorkflowError(str(error)) from None


def require(condition, otherwise):
    if not condition:
        raise WorkflowError(f"In the configuration, {otherwise}.")


def configured_path(key):
    """A list of the one path, or of none, as a rule's input may be."""
    return [snakemake_path(key, config[key])] if config[key] else []


try:
    validate(config, "../schemas/config.schema.yaml")
except WorkflowError as error:
    # Snakemake would go on to print the whole schema.
    fault = error.__context__
    where = "".join(f"{key}: " for key in fault.path)
    raise WorkflowError(f"In the configuration, {where}{fault.message}.") from None
with plain_errors():
    TRANSCRIPTS, GENOME, ANNOTATION, GENE_MAP, OWN_STAR_INDEX = map(
        configured_path, ("transcripts", "genome", "annotation", "gene_map", "star_index")
    )
    SHEET = os.path.expanduser(config["samples"])
    SAMPLES = read_sheet(SHEET)
    CONDITIONS = read_conditions(SHEET, config["colour_by"])

EXTRACT_UMIS = bool(config["umi_pattern"] or config["umi_pattern_2"])
DEDUPLICATE = config["deduplicate"] or EXTRACT_UMIS
# A setting that only one aligner has is a choice of that aligner.
if config["aligner"]:
    ALIGNER = config["aligner"].lower()
elif config["bowtie2_options"]:
    ALIGNER = "bowtie2"
else:
    ALIGNER = "star" if DEDUPLICATE or config["star_options"] or OWN_STAR_INDEX else "none"

require(bool(GENOME) == bool(ANNOTATION), "give genome and annotation together (or gene_map)")
require(TRANSCRIPTS or GENOME, "give transcripts, or genome and annotation")
require(not (TRANSCRIPTS and GENOME), "give a genome or transcripts, and set the other to null")
require(GENOME or not DEDUPLICATE, "UMIs are deduplicated on a genome: give genome and annotation")
require(GENOME or ALIGNER != "star", "STAR needs genome and annotation in place of transcripts")
require(ALIGNER == "star" or not DEDUPLICATE, "UMIs need STAR: remove aligner and bowtie2_options")
if GENOME and ALIGNER == "bowtie2":
    require(
        len({bool(sample.lanes) for sample in SAMPLES.values()}) == 1,
        "bowtie2 aligns to transcripts, whose counts cannot be merged with those of the sheet's "
        "genome BAMs: remove aligner and bowtie2_options",
    )

OUTPUT = config["output"].rstrip("/")
RESULTS = [f"{OUTPUT}/quant/{sample}/quant.sf" for sample in SAMPLES]
# Snakemake empties a directory() before each run, and users keep files beside their results. So
# the rules declare the file that is written last, and the directories have names that are ours.
BOWTIE2_INDEX = f"{OUTPUT}/bitseq-vb-index"
STAR_INDEX = OWN_STAR_INDEX[0] if OWN_STAR_INDEX else f"{OUTPUT}/bitseq-vb-star-index"
TRANSCRIPTS_OF_GENOME = f"{OUTPUT}/reference/transcripts.fa"


def growing(megabytes):
    """Memory that doubles with each retry."""
    return lambda wildcards, attempt: megabytes * 2 ** (attempt - 1)


def output_folder(wildcards, output):
    return os.path.dirname(output[0])


def is_long(sample):
    singles = [lane[0] for lane in SAMPLES[sample].lanes if len(lane) == 1]
    return config["protocol"] == "long" or any(map(first_reads.has_long_reads, singles))


def aligner_of(sample):
    """`quant` maps long reads itself, with minimap2. The other aligners would lose most of them."""
    if ALIGNER == "none" or not SAMPLES[sample].lanes:
        return "none"
    if not is_long(sample):
        return ALIGNER
    if DEDUPLICATE:
        raise WorkflowError(f"{sample} has long reads, which umi_tools cannot deduplicate.")
    return "none"


def require_short_reads(sample):
    """Reads that another rule writes are first seen when their aligner is about to run."""
    if is_long(sample):
        cause = f"{sample} has long reads, which {ALIGNER} would lose"
        raise WorkflowError(f"{cause}. Set protocol: long.")


def aligned_lanes(sample):
    """The sample's alignments: those of the sheet, or else STAR's."""
    lanes = range(1, len(SAMPLES[sample].lanes) + 1)
    return SAMPLES[sample].alignments or [f"{OUTPUT}/aligned/{sample}/lane{n}.bam" for n in lanes]


def reads_of_lane(wildcards):
    return list(SAMPLES[wildcards.sample].lanes[int(wildcards.lane) - 1])
