"""Transcript abundances from RNA-seq alignments, by collapsed variational Bayes."""
