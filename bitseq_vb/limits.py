"""The largest inputs that we accept. Each is far above what RNA-seq produces."""

MOST_TRANSCRIPTS = 8_000_000
LONGEST_TRANSCRIPT = 1_000_000
LONGEST_READ = 1_000_000
MOST_ALIGNMENTS_PER_FRAGMENT = 250_000
LARGEST_RECORD = 64 << 20
"""Bytes of one BAM record."""
