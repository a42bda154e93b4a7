"""Position, GC and end-sequence bias, as a product of small tables."""
