"""All samples together, under the names that the sheet gives them."""

NAMES = [f"--name={sample.name}" for sample in SAMPLES.values()]
COLOUR_BY = [f"--colour-by={config['colour_by']}"] if config["colour_by"] else []


rule merge:
    input:
        RESULTS,
    output:
        f"{OUTPUT}/matrices/transcript_counts.tsv",
    log:
        f"{OUTPUT}/logs/merge.log",
    params:
        names=lambda wildcards: NAMES,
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
        options=lambda wildcards: [*NAMES, f"--sheet={SHEET}", *COLOUR_BY],
        # The command does not use this. It has the report made anew when a condition changes.
        conditions=lambda wildcards: list(CONDITIONS.values()),
    threads: 2
    resources:
        mem_mb=growing(2000),
        runtime=60,
    shell:
        "bitseq-vb report {input:q} {params.options:q} -o {output:q} -p {threads} 2> {log:q}"
