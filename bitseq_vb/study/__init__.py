"""Many samples: their sheet, their merged matrices and their report."""
