"""From placements to a table of fragment-to-transcript likelihoods."""
