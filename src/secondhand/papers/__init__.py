"""One short module per paper: its claims, measured with this library."""
