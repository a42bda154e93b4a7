"""All samples together, under the names that the sheet gives them."""


rule merge:
    input:
        RESULTS,
    output:
        f"{OUTPUT}/matrices/transcript_counts.tsv",
    log:
        f"{OUTPUT}/logs/merge.log",
    params:
        names=name_options,
        folder=output_folder,
    threads: 4
    resources:
        mem_mb=growing(2000),
        runtime=60,
    shell:
        "bitseq-vb merge {input:q} {params.names:q} -o {params.folder:q} -p {threads} 2> {log:q}"


rule study_report:
    input:
        RESULTS,
    output:
        f"{OUTPUT}/report.html",
    log:
        f"{OUTPUT}/logs/report.log",
    params:
        names=name_options,
    threads: 2
    resources:
        mem_mb=growing(2000),
        runtime=60,
    shell:
        "bitseq-vb report {input:q} {params.names:q} -o {output:q} -p {threads} 2> {log:q}"
