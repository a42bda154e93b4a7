"""FASTQ and FASTA reads, turned into the unaligned BAM records that the scorer takes."""
