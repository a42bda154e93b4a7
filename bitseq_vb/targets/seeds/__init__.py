"""The index of minimizers, which is built anew for each run."""
