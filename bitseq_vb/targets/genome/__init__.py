"""Targets made from an annotation and a genome: transcripts, and the background around them."""
