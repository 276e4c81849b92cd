"""Asking a trained run, or a function of observations, what it would do in recorded states."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from secondhand.logs.sequential.timeline import Timeline

_BATCH_CELLS = 100_000


def is_run(target: Any) -> bool:
    return hasattr(target, "interface")


def actions_of(run: Any, observations: Mapping[str, np.ndarray], timeline: Timeline) -> np.ndarray:
    """Both `observations` and the actions are by state."""
    layout = run.interface.layout
    shaped = {key: observations[key].reshape(-1, *shape) for key, shape in layout.shapes.items()}
    states = np.arange(len(timeline.time))
    batches = np.array_split(states, len(states) * max(layout.width, 16) // _BATCH_CELLS + 1)
    asked = ({key: array[batch] for key, array in shaped.items()} for batch in batches)
    return np.concatenate([run(layout.as_observed(batch)) for batch in asked])
