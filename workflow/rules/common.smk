"""The configuration, the samples, and the pieces of commands that several rules share."""

import shlex

from snakemake.exceptions import WorkflowError
from snakemake.utils import validate

from bitseq_vb import InputError
from bitseq_vb.study.sheet import read_sheet, require_safe_path

validate(config, "../schemas/config.schema.yaml")
try:
    for key in ("transcripts", "gene_map"):
        require_safe_path(key, config[key] or "")
    SAMPLES = read_sheet(config["samples"])
except InputError as error:
    raise WorkflowError(str(error)) from None

OUTPUT = config["output"].rstrip("/")
INDEX = f"{OUTPUT}/index"
GENE_MAP = [config["gene_map"]] if config["gene_map"] else []
RESULTS = [f"{OUTPUT}/quant/{sample}" for sample in SAMPLES]

PRIOR = [] if config["prior"] is None else [f"--prior={config['prior']}"]
INFERENCE = [*PRIOR, f"--samples={config['gibbs_samples']}"]


def growing(megabytes):
    """Memory that doubles with each retry."""
    return lambda wildcards, attempt: megabytes * 2 ** (attempt - 1)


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
    return " && ".join([first, *later])


def bowtie2(index, lane):
    # bowtie2 splits file names at commas and hands them to a shell, so it gets descriptors.
    reads = "-1 /dev/fd/3 -2 /dev/fd/4" if len(lane) == 2 else "-U /dev/fd/3"
    opened = " ".join(f"{n}< {shlex.quote(path)}" for n, path in enumerate(lane, 3))
    options = shlex.join([*shlex.split(config["bowtie2_options"]), "-x", index])
    return f"bowtie2 -p $threads {options} {reads} {opened}"
