"""Replay as a pipeline: store, select, window, relabel."""
