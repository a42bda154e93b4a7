"""A picture of one gene, with the reads behind its isoforms' counts."""
