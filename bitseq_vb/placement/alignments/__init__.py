"""From SAM, BAM or CRAM to a spool of compact placements."""
