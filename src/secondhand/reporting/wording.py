"""Scores in words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import Any

from secondhand.reporting.numbers import shown


def score(evaluation: Mapping[str, Any]) -> str:
    text = f"return {shown(evaluation['mean_return'])}"
    if evaluation["success_rate"] is not None:
        low, high = evaluation["success_interval"]
        return f"success {evaluation['success_rate']:.0%} ({low:.0%} to {high:.0%}), {text}"
    if evaluation["return_interval"]:
        low, high = evaluation["return_interval"]
        return f"{text} ({shown(low)} to {shown(high)})"
    return text
