"""One sample's estimates. Snakemake's pipefail makes a failure of bowtie2 fail the job."""

if not config["compare"]:

    rule quant:
        input:
            files=sample_files,
            bowtie2=index_if_needed,
            transcripts=TRANSCRIPTS,
            gene_map=GENE_MAP,
        output:
            f"{OUTPUT}/quant/{{sample,[^/]+}}/quant.sf",
        log:
            f"{OUTPUT}/logs/quant/{{sample}}.log",
        params:
            aligner=aligner,
            alignments=alignments,
            reading=reading_options,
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
            ({params.aligner}) | bitseq-vb quant -t {input.transcripts:q} -o {params.folder:q} \\
                -p {threads} {params.reading:q} {params.inference:q} {params.gene_map:q} \\
                -- {params.alignments:q}
            """

else:

    # The likelihoods are saved, so that the estimates and the comparison share one alignment.
    rule likelihoods:
        input:
            files=sample_files,
            bowtie2=index_if_needed,
            transcripts=TRANSCRIPTS,
        output:
            f"{OUTPUT}/likelihoods/{{sample,[^/]+}}.npz",
        log:
            f"{OUTPUT}/logs/likelihoods/{{sample}}.log",
        params:
            aligner=aligner,
            alignments=alignments,
            reading=reading_options,
        threads: 8
        resources:
            mem_mb=growing(8000),
            runtime=720,
        shell:
            """
            exec 2> {log:q}
            threads={threads}
            ({params.aligner}) | bitseq-vb likelihoods -t {input.transcripts:q} -o {output:q} \\
                -p {threads} {params.reading:q} -- {params.alignments:q}
            """

    rule infer:
        input:
            table=f"{OUTPUT}/likelihoods/{{sample}}.npz",
            gene_map=GENE_MAP,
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
