"""The one reader of GTF and GFF3."""
