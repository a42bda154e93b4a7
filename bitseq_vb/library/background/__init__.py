"""Unspliced RNA and DNA: their level in each tile of the genome, and their share of the reads."""
