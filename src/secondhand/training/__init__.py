"""Recipes, the one training loop, evaluation and checkpoints."""
