"""Transcript sequences, their names and their genes."""
