"""The door for alignments to a genome, which projects them onto transcripts."""
