"""Long reads: their errors, their parts, and how they come from each door."""
