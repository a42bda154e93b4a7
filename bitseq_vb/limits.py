"""The largest inputs that we accept. Each is far above what RNA-seq produces."""

MOST_TRANSCRIPTS = 8_000_000
LONGEST_TRANSCRIPT = 1_000_000
START_BITS = LONGEST_TRANSCRIPT.bit_length()
"""Hits are sorted by one word that holds their target, start and number, and it has no bit to
spare. So the two limits above hold for every kind of target, background included."""
LONGEST_READ = 1_000_000
MOST_ALIGNMENTS_PER_FRAGMENT = 250_000
LARGEST_RECORD = 64 << 20
"""Bytes of one BAM record."""
