"""BAM headers and records, read in bulk."""
