"""Scores in words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def score(evaluation: Mapping[str, Any]) -> str:
    text = f"return {number(evaluation['mean_return'])}"
    if evaluation["success_rate"] is not None:
        low, high = evaluation["success_interval"]
        return f"success {evaluation['success_rate']:.0%} ({low:.0%} to {high:.0%}), {text}"
    if evaluation["return_interval"]:
        low, high = evaluation["return_interval"]
        return f"{text} ({number(low)} to {number(high)})"
    return text
