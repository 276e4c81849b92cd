"""Scores in words, for the terminal and the page alike."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from secondhand.reporting.numbers import shown

if TYPE_CHECKING:
    from secondhand.reporting.summary import Summary


def over_seeds(summary: "Summary | None", is_rate: bool = False) -> str:
    if summary is None:
        return ""
    form = "{:.0%}".format if is_rate else shown
    if summary.low is None or summary.high is None:
        return form(summary.value)
    return f"{form(summary.value)} ({form(summary.low)} to {form(summary.high)})"


def score(evaluation: Mapping[str, Any]) -> str:
    text = f"return {shown(evaluation['mean_return'])}"
    if evaluation["success_rate"] is not None:
        low, high = evaluation["success_interval"]
        return f"success {evaluation['success_rate']:.0%} ({low:.0%} to {high:.0%}), {text}"
    if evaluation["return_interval"]:
        low, high = evaluation["return_interval"]
        return f"{text} ({shown(low)} to {shown(high)})"
    return text
