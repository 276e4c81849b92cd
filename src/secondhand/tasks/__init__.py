"""Gymnasium tasks as the rest of the library sees them, and their scripted demonstrators."""
