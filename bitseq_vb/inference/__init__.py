"""Optimisers of a collapsed bound. They know nothing of RNA."""
