"""Compilation, threads and temporary files, for every stage."""
