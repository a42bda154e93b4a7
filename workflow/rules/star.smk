"""STAR aligns each lane to the genome. `quant` reads those alignments, not STAR's transcripts."""

STAR_OPTIONS = shlex.split(config["star_options"])
# By default STAR drops reads with more than ten loci. It refuses an option that is given twice.
for option, value in {
    "--outFilterMultimapNmax": "100",
    "--winAnchorMultimapNmax": "100",
    "--outSAMunmapped": "Within",
}.items():
    if option not in STAR_OPTIONS:
        STAR_OPTIONS += [option, value]


def star_input(wildcards):
    extracted = f"{OUTPUT}/aligned/{wildcards.sample}/lane{wildcards.lane}.bitseq-vb-umis"
    return [extracted] if EXTRACT_UMIS else reads_of_lane(wildcards)


def star_reads(wildcards, input):
    require_short_reads(wildcards.sample)
    mates = range(1, len(reads_of_lane(wildcards)) + 1)
    return [f"{input.reads[0]}/{n}.fq.gz" for n in mates] if EXTRACT_UMIS else list(input.reads)


if not OWN_STAR_INDEX:

    rule star_index:
        input:
            genome=GENOME,
            annotation=ANNOTATION,
        output:
            directory(STAR_INDEX),
        log:
            f"{OUTPUT}/logs/star_index.log",
        threads: 8
        resources:
            mem_mb=growing(40000),
            runtime=360,
        shell:
            # A small genome, or one in many contigs, needs the sizes that STAR's manual gives.
            """
            exec 2> {log:q} >&2
            mkdir -p {output:q}
            gzip -cdf < {input.genome:q} > {output:q}/genome.fa
            gzip -cdf < {input.annotation:q} > {output:q}/annotation
            cd {output:q}
            sizes=$(awk -v bases="$(wc -c < genome.fa)" -v contigs="$(grep -c '>' genome.fa)" '
                function within(x, low, high) {{ return int(x < low ? low : x > high ? high : x) }}
                BEGIN {{
                    print "--genomeSAindexNbases", within(log(bases) / log(4) - 1, 2, 14)
                    print "--genomeChrBinNbits", within(log(bases / contigs) / log(2), 10, 18)
                }}')
            parent=$(grep -q 'transcript_id [^=]' annotation && echo transcript_id || echo Parent)
            STAR --runMode genomeGenerate --runThreadN {threads} --genomeDir . $sizes \\
                --genomeFastaFiles genome.fa --sjdbGTFfile annotation \\
                --sjdbGTFtagExonParentTranscript $parent
            rm genome.fa annotation
            """


rule star:
    input:
        reads=star_input,
        genome_dir=STAR_INDEX,
    output:
        f"{OUTPUT}/aligned/{{sample,[^/]+}}/lane{{lane,[0-9]+}}.bam",
    log:
        f"{OUTPUT}/logs/star/{{sample}}.lane{{lane}}.log",
    params:
        reads=star_reads,
        options=STAR_OPTIONS,
        # MultiQC names a sample after the file of its summary.
        prefix=f"{OUTPUT}/aligned/{{sample}}/{{sample}}.lane{{lane}}.",
    threads: 8
    resources:
        mem_mb=growing(40000),
        runtime=720,
    shell:
        # STAR splits file names at commas, and does not notice when its own gzip fails.
        """
        exec 2> {log:q}
        pipes=() readers=()
        for file in {params.reads:q}; do
            exec {{pipe}}< <(gzip -cdf < "$file")
            pipes+=("/dev/fd/$pipe") readers+=($!)
        done
        STAR --runThreadN {threads} --genomeDir {input.genome_dir:q} --readFilesIn "${{pipes[@]}}" \\
            --outFileNamePrefix {params.prefix:q} --outSAMtype BAM Unsorted --outStd BAM_Unsorted \\
            {params.options:q} > {output:q}
        for reader in "${{readers[@]}}"; do wait $reader; done
        """
