"""The experiments of the two papers, and comparisons with scikit-learn."""
