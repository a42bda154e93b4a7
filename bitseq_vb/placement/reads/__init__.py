"""The door for reads that no aligner has seen: FASTQ, FASTA and unaligned BAM."""
