"""Simulate samples, run bitseq-vb and its peers on them, and score the results."""
