"""Bytes to records and back: BGZF, BAM, FASTA, annotations and typed tables."""
