"""Finding structure in a matrix of genes by samples: clusters and topics."""
