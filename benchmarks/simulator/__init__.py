"""A seeded RNA-seq simulator that shares no code with the quantifier it tests."""
