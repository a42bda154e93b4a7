"""bowtie2 aligns to the transcripts, and is piped into `quant`."""

BOWTIE2 = shlex.split(f"-k 100 -X 1000 --no-mixed --no-discordant {config['bowtie2_options']}")


def bowtie2_stream(sample, files, index):
    """The commands that write a sample's lanes as one stream of SAM, given $threads."""
    require_short_reads(sample)
    mates = len(SAMPLES[sample].lanes[0])
    lanes = [files[start : start + mates] for start in range(0, len(files), mates)]
    first, *others = (bowtie2(f"{index}/transcripts", lane) for lane in lanes)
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


rule bowtie2_index:
    input:
        TRANSCRIPTS or TRANSCRIPTS_OF_GENOME,
    output:
        directory(BOWTIE2_INDEX),
    log:
        f"{OUTPUT}/logs/index.log",
    threads: 8
    resources:
        mem_mb=growing(8000),
        runtime=180,
    shell:
        """
        exec 2> {log:q} >&2
        mkdir -p {output:q}
        gzip -cdf < {input:q} > {output:q}/transcripts.fa
        cd {output:q}
        bowtie2-build --threads {threads} transcripts.fa transcripts
        rm transcripts.fa
        """


if GENOME:

    rule transcripts_of_genome:
        input:
            genome=GENOME,
            annotation=ANNOTATION,
        output:
            TRANSCRIPTS_OF_GENOME,
        log:
            f"{OUTPUT}/logs/gffread.log",
        resources:
            mem_mb=growing(4000),
            runtime=60,
        shell:
            # gffread needs a plain genome, and writes an index beside it.
            """
            exec 2> {log:q} >&2
            scratch=$(mktemp -d {output:q}.XXXXXX)
            trap 'rm -r "$scratch"' EXIT
            gzip -cdf < {input.genome:q} > "$scratch/genome.fa"
            gzip -cdf < {input.annotation:q} | gffread -w {output:q} -g "$scratch/genome.fa"
            """
