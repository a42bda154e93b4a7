"""The configuration, the samples, and the pieces of commands that several rules share."""

import os
import shlex

from snakemake.exceptions import WorkflowError
from snakemake.utils import validate

from bitseq_vb import InputError
from bitseq_vb.study.sheet import read_sheet, snakemake_path

try:
    validate(config, "../schemas/config.schema.yaml")
except WorkflowError as error:
    # Snakemake would go on to print the whole schema.
    fault = error.__context__
    where = "".join(f"{key}: " for key in fault.path)
    raise WorkflowError(f"In the configuration, {where}{fault.message}.") from None
try:
    TRANSCRIPTS = snakemake_path("transcripts", config["transcripts"])
    GENE_MAP = [snakemake_path("gene_map", config["gene_map"])] if config["gene_map"] else []
    SAMPLES = read_sheet(os.path.expanduser(config["samples"]))
except InputError as error:
    raise WorkflowError(str(error)) from None

OUTPUT = config["output"].rstrip("/")
# Snakemake empties a directory() before each run, and users keep files beside their results. So
# the rules declare the file that is written last, and the one directory has a name that is ours.
INDEX = f"{OUTPUT}/bitseq-vb-index"
RESULTS = [f"{OUTPUT}/quant/{sample}/quant.sf" for sample in SAMPLES]

BOWTIE2 = shlex.split(f"-k 100 -X 1000 --no-mixed --no-discordant {config['bowtie2_options']}")
PRIOR = [] if config["prior"] is None else [f"--prior={config['prior']}"]
INFERENCE = [*PRIOR, f"--samples={config['gibbs_samples']}"]


def growing(megabytes):
    """Memory that doubles with each retry."""
    return lambda wildcards, attempt: megabytes * 2 ** (attempt - 1)


def output_folder(wildcards, output):
    return os.path.dirname(output[0])


def sample_files(wildcards):
    return SAMPLES[wildcards.sample].files


def index_if_needed(wildcards):
    return [INDEX] if SAMPLES[wildcards.sample].lanes else []


def reading_options(wildcards):
    return [
        *(f"{option}={value}" for option, value in SAMPLES[wildcards.sample].reading.items()),
        "--bias" if config["bias"] else "--no-bias",
        "--length-correction" if config["length_correction"] else "--no-length-correction",
    ]


def name_options(wildcards):
    return [f"--name={sample.name}" for sample in SAMPLES.values()]


def gene_map_option(wildcards, input):
    return [f"--gene-map={path}" for path in input.gene_map]


def alignments(wildcards, input):
    """The sample's own files, or else standard input."""
    return ["-"] if input.bowtie2 else list(input.files)


def aligner(wildcards, input):
    """The commands that write a sample's lanes as one stream of SAM, given $threads."""
    if not input.bowtie2:
        return "true"
    mates = len(SAMPLES[wildcards.sample].lanes[0])
    lanes = [input.files[start : start + mates] for start in range(0, len(input.files), mates)]
    first, *others = (bowtie2(f"{input.bowtie2[0]}/transcripts", lane) for lane in lanes)
    # Lanes may reuse read names, so each gets a prefix.
    later = (f"{command} --no-hd | sed 's/^/{n}:/'" for n, command in enumerate(others, 2))
    # A last line that is not SAM keeps quant from taking half of a sample for all of it.
    return " && ".join([first, *later]) + " || (echo bowtie2 failed; false)"


def bowtie2(index, lane):
    # bowtie2 splits file names at commas and hands them to a shell, so it gets descriptors.
    reads = "-1 /dev/fd/3 -2 /dev/fd/4" if len(lane) == 2 else "-U /dev/fd/3"
    opened = " ".join(f"{n}< {shlex.quote(path)}" for n, path in enumerate(lane, 3))
    options = shlex.join([*BOWTIE2, "-x", index])
    return f"bowtie2 -p $threads {options} {reads} {opened}"
