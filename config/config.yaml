# Paths here and in the sample sheet are relative to the folder that Snakemake works in.
samples: config/samples.tsv

# The reference is a FASTA of transcripts ...
transcripts: test_data/transcripts.fa
# ... or, in its place, a genome and its GTF or GFF3. That also measures unspliced RNA and DNA.
# genome: genome.fa.gz
# annotation: genes.gtf.gz

# The rest is optional. The values shown are the defaults.

# The folder for everything that the workflow writes.
# output: results

# A GTF, a GFF3 or a table of transcripts and genes. Without one, the reference gives them.
# gene_map: null

# Cut transcripts' names at the first |.
# gencode: false

# The sheet's column that colours the report. null finds condition, group, treatment or the like.
# colour_by: null

# What a read is: fragments, long or tags (3' tags, as in QuantSeq). auto decides for each sample.
# protocol: auto

# Gibbs samples for intervals and inferential replicates. 100 suits edgeR and swish.
# gibbs_samples: 0

# The Dirichlet prior, as a decimal such as 0.01. null is the default of `bitseq-vb quant`.
# prior: null

# Learn position, GC and sequence bias.
# bias: true

# Off, counts are not taken to grow with length. Tags and long reads do not need this.
# length_correction: true

# Go on when a sample's reads do not map, as a negative control's should not.
# allow_unmapped: false

# Also run each optimiser beside VBEM on every sample.
# compare: false

# --- Aligners

# none (`quant` maps the reads), bowtie2, or star, which needs a genome. null is none, unless a
# setting below calls for an aligner. Long reads always go through minimap2, inside `quant`.
# aligner: null

# These follow, and so can override, -k 100 -X 1000 --no-mixed --no-discordant.
# bowtie2_options: ""

# These add to or replace --outFilterMultimapNmax 100 --winAnchorMultimapNmax 100
# --outSAMunmapped Within.
# star_options: ""

# The folder of an index that you have made from the same genome. null builds one.
# star_index: null

# --- UMIs, which need a genome, STAR, samtools and umi_tools

# Keep one fragment of each molecule. The UMIs are in the reads' names, or in RX tags.
# deduplicate: false

# For UMIs that are still among the bases of read 1 or read 2: a pattern for `umi_tools extract`,
# such as NNNNNNNN, or a regular expression. Either one turns on deduplicate.
# umi_pattern: null
# umi_pattern_2: null

# More options for `umi_tools dedup`.
# umi_dedup_options: ""
