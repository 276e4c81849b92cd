"""An observer's results in words and tables, for the terminal and the page alike."""

import math
from typing import Any

from secondhand.errors import listed

NAMES = {
    "observer": "observer",
    "per_person": "per-person counts",
    "pooled": "pooled counts",
    "uniform": "uniform",
}


def facts(result: Any) -> list[str]:
    features = [f"{name} ({kind})" for name, kind in result.features.items()]
    return [
        f"{result.rows:,} rows of {result.agents:,} agents",
        f"Actions: {listed(result.actions)}",
        f"Taken as known before acting: {listed(features)}",
        *result.notes,
    ]


def held_back(result: Any) -> str:
    return (
        f"On {result.held_back_agents:,} agents and {result.held_back_rows:,} rows, each held back "
        "in turn"
    )


def losses(result: Any) -> tuple[list[str], list[list[str]]]:
    found = {"observer": result.log_loss, **result.baselines}
    return ["predictor", "log-loss"], [[NAMES[name], f"{one:.4f}"] for name, one in found.items()]


def verdict(result: Any) -> str:
    gain = result.gain
    text = f"The observer gains {gain.value:.4f} nats a row over per-person counts"
    if math.isnan(gain.low):
        return f"{text}."
    return f"{text} (95% interval over agents: {gain.low:.4f} to {gain.high:.4f})."
