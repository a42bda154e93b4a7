"""Position, GC and end-sequence bias, learned by one penalised Poisson regression."""
