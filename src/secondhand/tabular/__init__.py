"""Multi-step and eligibility-trace learners over tables and tiles, and exact solution."""
