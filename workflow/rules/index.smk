rule bowtie2_index:
    input:
        TRANSCRIPTS,
    output:
        directory(INDEX),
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
