"""A saved policy: load it, act with it, export it. NumPy only."""
