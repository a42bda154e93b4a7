"""Each fragment's placements with their posterior probabilities, as a BAM file."""
