"""Mending alignments to transcripts that leave out places where a fragment fits as well."""
