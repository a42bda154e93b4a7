"""Strand as a rate: learning it, and applying it to placements."""
