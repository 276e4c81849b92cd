"""Networks as plain arrays. The same functions run in NumPy to act and in JAX to learn."""
