"""The program behind scripts/gpu-check. It needs only Python 3.8 and its standard library."""
