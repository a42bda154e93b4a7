"""One sample's estimates. Snakemake's pipefail makes a failure of bowtie2 fail the job."""

from itertools import cycle

PRIOR = [] if config["prior"] is None else [f"--prior={config['prior']}"]
INFERENCE = [*PRIOR, f"--samples={config['gibbs_samples']}", *["--gencode"] * config["gencode"]]
# Only what differs from the defaults, since `quant` detects nothing that it is told.
READING = [
    *[f"--protocol={config['protocol']}"] * (config["protocol"] != "auto"),
    *["--no-bias"] * (not config["bias"]),
    *["--no-length-correction"] * (not config["length_correction"]),
    *["--allow-unmapped"] * config["allow_unmapped"],
]


def on_transcripts(sample):
    """Whether bowtie2's choice makes a FASTA of the genome's transcripts the reference."""
    return bool(GENOME and ALIGNER == "bowtie2" and SAMPLES[sample].lanes)


def sample_inputs(wildcards):
    sample, aligner = wildcards.sample, aligner_of(wildcards.sample)
    inputs = {"transcripts": TRANSCRIPTS, "genome": GENOME, "annotation": ANNOTATION}
    if on_transcripts(sample):
        inputs = {"transcripts": [TRANSCRIPTS_OF_GENOME]}
    if DEDUPLICATE:
        inputs["alignments"] = [f"{OUTPUT}/aligned/{sample}/deduplicated.bam"]
    elif aligner == "star" or SAMPLES[sample].alignments:
        inputs["alignments"] = aligned_lanes(sample)
    else:
        inputs["reads"] = SAMPLES[sample].files
    if aligner == "bowtie2":
        inputs["bowtie2"] = [BOWTIE2_INDEX]
    return inputs


def gene_map(wildcards):
    return GENE_MAP or (ANNOTATION if on_transcripts(wildcards.sample) else [])


def gene_map_option(wildcards, input):
    return [f"--gene-map={path}" for path in input.gene_map]


def piped_aligner(wildcards, input):
    if index := input.get("bowtie2"):
        return bowtie2_stream(wildcards.sample, input.reads, index[0])
    return "true"


def reading_arguments(wildcards, input):
    """The options, the reference, and the reads or alignments."""
    sample = SAMPLES[wildcards.sample]
    arguments = [*READING, *(f"{option}={value}" for option, value in sample.reading.items())]
    for name in ("transcripts", "genome", "annotation"):
        arguments += [f"--{name}={path}" for path in input.get(name, [])]
    if input.get("bowtie2"):
        return [*arguments, "-"]
    if input.get("alignments"):
        return [*arguments, *input.alignments]
    mates = cycle(["-1", "-2"] if len(sample.lanes[0]) == 2 else ["-r"])
    return arguments + [word for pair in zip(mates, input.reads) for word in pair]


if not config["compare"]:

    rule quant:
        input:
            unpack(sample_inputs),
            gene_map=gene_map,
        output:
            f"{OUTPUT}/quant/{{sample,[^/]+}}/quant.sf",
        log:
            f"{OUTPUT}/logs/quant/{{sample}}.log",
        params:
            aligner=piped_aligner,
            reading=reading_arguments,
            inference=INFERENCE,
            gene_map=gene_map_option,
            folder=output_folder,
        threads: 8
        resources:
            mem_mb=growing(8000),
            runtime=720,
        shell:
            """
            exec 2> {log:q}
            threads={threads}
            ({params.aligner}) | bitseq-vb quant -o {params.folder:q} -p {threads} \\
                {params.inference:q} {params.gene_map:q} {params.reading:q}
            """

else:

    # The likelihoods are saved, so that the estimates and the comparison share one alignment.
    rule likelihoods:
        input:
            unpack(sample_inputs),
        output:
            f"{OUTPUT}/likelihoods/{{sample,[^/]+}}.npz",
        log:
            f"{OUTPUT}/logs/likelihoods/{{sample}}.log",
        params:
            aligner=piped_aligner,
            reading=reading_arguments,
        threads: 8
        resources:
            mem_mb=growing(8000),
            runtime=720,
        shell:
            """
            exec 2> {log:q}
            threads={threads}
            ({params.aligner}) | bitseq-vb likelihoods -o {output:q} -p {threads} {params.reading:q}
            """

    rule infer:
        input:
            table=f"{OUTPUT}/likelihoods/{{sample}}.npz",
            gene_map=gene_map,
        output:
            f"{OUTPUT}/quant/{{sample,[^/]+}}/quant.sf",
        log:
            f"{OUTPUT}/logs/infer/{{sample}}.log",
        params:
            inference=INFERENCE,
            gene_map=gene_map_option,
            folder=output_folder,
        threads: 4
        resources:
            mem_mb=growing(4000),
            runtime=120,
        shell:
            "bitseq-vb infer {input.table:q} -o {params.folder:q} -p {threads} "
            "{params.inference:q} {params.gene_map:q} 2> {log:q}"

    rule compare:
        input:
            f"{OUTPUT}/likelihoods/{{sample}}.npz",
        output:
            f"{OUTPUT}/compare/{{sample,[^/]+}}/comparison.tsv",
        log:
            f"{OUTPUT}/logs/compare/{{sample}}.log",
        params:
            prior=PRIOR,
            folder=output_folder,
        threads: 4
        resources:
            mem_mb=growing(4000),
            runtime=240,
        shell:
            "bitseq-vb compare {input:q} -o {params.folder:q} -p {threads} "
            "{params.prior:q} 2> {log:q}"
