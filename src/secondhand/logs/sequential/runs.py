"""Asking a trained run, or a function of observations, what it would do in recorded states."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.logs.joining import as_array, call_on
from secondhand.logs.sequential.timeline import Timeline
from secondhand.spaces import PLAIN_KEY, Layout

_BATCH = 4096


def is_run(target: Any) -> bool:
    return hasattr(target, "interface")


def act_on(policy: Any, observations: Mapping[str, np.ndarray], timeline: Timeline) -> np.ndarray:
    """Both `observations` and the actions are by state."""
    layout = Layout(
        {key: one.shape[1:] for key, one in observations.items()}, [*observations] != [PLAIN_KEY]
    )
    layout = policy.interface.layout if is_run(policy) else layout
    shaped = {key: observations[key].reshape(-1, *shape) for key, shape in layout.shapes.items()}
    history = policy.interface.history if is_run(policy) else 1
    places = timeline.windows(history) if history > 1 else np.arange(len(timeline.time))

    def ask(some: np.ndarray) -> np.ndarray:
        batch = layout.as_observed({key: array[some] for key, array in shaped.items()})
        answer = as_array(policy(batch) if is_run(policy) else call_on(policy, batch, False))
        if answer.shape[:1] != (len(some),):
            raise InputError(
                f"Given {len(some):,} observations, the target returned shape {answer.shape}. "
                "Return an action for each."
            )
        return answer

    return np.concatenate([ask(some) for some in np.array_split(places, len(places) // _BATCH + 1)])
