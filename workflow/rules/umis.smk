"""Deduplication by UMI, on the genome. On transcripts, each isoform would keep its own copy."""


def extract_options(wildcards, input, output):
    patterns = {"--bc-pattern": config["umi_pattern"], "--bc-pattern2": config["umi_pattern_2"]}
    options = [f"{option}={pattern}" for option, pattern in patterns.items() if pattern]
    if any("(?P<" in option for option in options):
        options.append("--extract-method=regex")
    options += [f"--stdin={input[0]}", f"--stdout={output[0]}/1.fq.gz"]
    if len(input) == 2:
        options += [f"--read2-in={input[1]}", f"--read2-out={output[0]}/2.fq.gz"]
    with plain_errors():
        return options + ["--ignore-read-pair-suffixes"] * first_reads.has_mate_suffixes(input[0])


def dedup_options(wildcards, input):
    stated = shlex.split(config["umi_dedup_options"])
    says_where = any(option.startswith(("--umi-", "--extract-umi")) for option in stated)
    with plain_errors():
        return first_reads.dedup_options(input[0], finds_umis=not says_where) + stated


if EXTRACT_UMIS:

    rule extract_umis:
        input:
            reads_of_lane,
        output:
            temp(directory(f"{OUTPUT}/aligned/{{sample,[^/]+}}/lane{{lane,[0-9]+}}.bitseq-vb-umis")),
        log:
            f"{OUTPUT}/logs/extract_umis/{{sample}}.lane{{lane}}.log",
        params:
            options=extract_options,
        resources:
            mem_mb=growing(2000),
            runtime=720,
        shell:
            "mkdir {output:q}; umi_tools extract --compresslevel=1 {params.options:q} &> {log:q}"


rule deduplicate:
    input:
        lambda wildcards: aligned_lanes(wildcards.sample),
    output:
        f"{OUTPUT}/aligned/{{sample,[^/]+}}/deduplicated.bam",
    log:
        f"{OUTPUT}/logs/deduplicate/{{sample}}.log",
    params:
        options=dedup_options,
    threads: 2
    resources:
        mem_mb=growing(16000),
        runtime=720,
    shell:
        # umi_tools would keep another copy of a multi-mapper at each of its loci. So it chooses
        # among primary alignments, and the fragments that it chose keep all their records.
        """
        exec 2> {log:q} >&2
        scratch=$(mktemp -d {output:q}.XXXXXX)
        trap 'rm -r "$scratch"' EXIT
        samtools merge -u - {input:q} | samtools view -u -F UNMAP,SECONDARY,SUPPLEMENTARY |
            samtools sort -@ {threads} -l 1 -T "$scratch/part" -o "$scratch/primary.bam"
        samtools index "$scratch/primary.bam"
        umi_tools dedup --stdin="$scratch/primary.bam" --stdout="$scratch/chosen.bam" \\
            --no-sort-output --random-seed=1 {params.options:q}
        samtools view "$scratch/chosen.bam" | cut -f 1 > "$scratch/names"
        samtools merge -u - {input:q} |
            samtools view -@ {threads} -N "$scratch/names" -b -o {output:q}
        """
