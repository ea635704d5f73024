"""The program behind scripts/bench. Its rows for a GPU need only Python's standard library."""
