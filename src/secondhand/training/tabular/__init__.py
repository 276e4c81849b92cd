"""Tabular learners at work: training runs, and the values of a policy."""
