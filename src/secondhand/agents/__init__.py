"""Learners: pure functions over one state value."""
