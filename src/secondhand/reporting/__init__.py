"""Figures and self-contained HTML pages, drawn from plain results."""
