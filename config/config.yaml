# Paths here and in the sample sheet are relative to the folder that Snakemake works in.
samples: config/samples.tsv
transcripts: test_data/transcripts.fa

# The rest is optional. The values shown are the defaults.

# The folder for everything that the workflow writes.
# output: results

# A GTF, a GFF3 or a table of transcripts and genes. Without one, the FASTA's headers give them.
# gene_map: null

# Gibbs samples for intervals and inferential replicates. 100 suits edgeR and swish.
# gibbs_samples: 0

# The Dirichlet prior, as a decimal such as 0.01. null is the default of `bitseq-vb quant`.
# prior: null

# Learn position, GC and sequence bias.
# bias: true

# Turn off for 3' tag libraries.
# length_correction: true

# Also run each optimiser beside VBEM on every sample.
# compare: false

# These follow, and so can override, -k 100 -X 1000 --no-mixed --no-discordant.
# bowtie2_options: ""
