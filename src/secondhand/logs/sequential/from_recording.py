"""Recorded episodes, in any format, and the runs or functions to be scored on them."""

from typing import Any

import numpy as np
import polars as pl

from secondhand.episodes.episode import Recording
from secondhand.errors import InputError
from secondhand.logs.context import Context
from secondhand.logs.probabilities import ROUNDING
from secondhand.logs.sequential.experience import Experience, States
from secondhand.logs.sequential.runs import act_on, is_run
from secondhand.logs.sequential.steps import Steps
from secondhand.nets.inputs import Moments, features
from secondhand.spaces import Choices

MOST_LEVELS = 1000


def from_recording(recording: Recording, given: dict[str, Any]) -> Experience:
    steps = Steps(recording)
    runs = [one for one in given.values() if is_run(one)]
    for run in runs:
        steps.refuse_unless_fits(run.interface)
    choices = _choices(steps, runs)
    if choices is None:
        action = steps.actions.reshape(len(steps.actions), -1).astype(np.float32)
    else:
        action = _places(steps.actions, choices, "The recording has")
    return Experience(
        timeline=steps.timeline,
        states=_states(steps, runs),
        action=action,
        rewards={"reward": steps.rewards},
        propensity=steps.probabilities,
        targets={name: _target(one, steps, choices) for name, one in given.items()},
        context=Context(list(steps.observations), {}),
        notes=recording.notes,
    )


def _choices(steps: Steps, runs: list[Any]) -> np.ndarray | None:
    """The actions in order, unless they are continuous."""
    if runs:
        bounds = runs[0].interface.bounds
        return bounds.to_task(np.arange(bounds.count)) if isinstance(bounds, Choices) else None
    actions = steps.actions
    if actions.size == len(actions) and (actions % 1 == 0).all():
        return (
            np.arange(actions.min(), actions.max() + 1) if np.ptp(actions) < MOST_LEVELS else None
        )
    return None


def _places(actions: np.ndarray, choices: np.ndarray, who: str) -> np.ndarray:
    if not (is_known := np.isin(actions, choices)).all():
        raise InputError(
            f"{who} the action {actions[~is_known][0]:g}, and the choices are {choices[0]:g} to "
            f"{choices[-1]:g}."
        )
    return (actions.ravel() - choices[0]).astype(int)


def _target(given: Any, steps: Steps, choices: np.ndarray | None) -> np.ndarray:
    states = len(steps.timeline.time)
    if isinstance(given, str) and given.lower() == "uniform" and choices is not None:
        return np.full((states, len(choices)), 1 / len(choices))
    if not callable(given) or hasattr(given, "encoder"):
        raise InputError(
            "On a recording, --target must be a trained run, module:function, or for discrete "
            "actions, uniform." + f" Nothing is called {given!r}." * isinstance(given, str)
        )
    answer = act_on(given, steps.observations, steps.timeline).reshape(states, -1)
    if answer.dtype.kind not in "biuf" or not np.isfinite(answer).all():
        raise InputError("The target must return finite numbers.")
    if choices is None and answer.shape[1] == steps.actions[0].size:
        return answer.astype(np.float32)
    if choices is not None and answer.shape[1] == 1:
        return 1.0 * (_places(answer, choices, "The target takes")[:, None] == choices - choices[0])
    if choices is not None and answer.shape[1] == len(choices):
        if answer.min() < 0 or np.abs(answer.sum(1) - 1).max() > ROUNDING:
            raise InputError("The target's probabilities must be 0 or more, and sum to 1.")
        return answer / answer.sum(1, keepdims=True, dtype=float)
    wanted = "an action like those recorded" + ", or each choice's chance" * (choices is not None)
    raise InputError(f"The target returns {answer.shape[1]} numbers per observation, not {wanted}.")


def _states(steps: Steps, runs: list[Any]) -> States:
    layout, rows = steps.layout, steps.rows
    history = max((run.interface.history for run in runs), default=1)
    is_label = layout.width == 1 and bool((rows % 1 == 0).all())
    categories = runs[0].interface.layout.categories if runs else {}
    named = np.zeros(layout.width, bool) | is_label
    for key in categories:
        named[layout.columns[key]] = True
    # A run that remembers does so because one observation is not the whole state.
    windows = steps.timeline.windows(history)

    def standardised() -> np.ndarray:
        numbers = features(rows, layout.goal_columns)
        numbers = Moments.empty(numbers.shape[1]).including(numbers).normaliser()(numbers)
        levels = [column[:, None] == _levels(column) for column in rows[:, named].T]
        return np.hstack([numbers, *levels], dtype=np.float32)[windows].reshape(len(rows), -1)

    identity = States.identities(pl.DataFrame(rows, orient="row"), len(rows))
    if history > 1:
        identity = States.identities(pl.DataFrame(identity[windows], orient="row"), len(rows))
    return States(identity, standardised, is_label and history == 1)


def _levels(column: np.ndarray) -> np.ndarray:
    """The commonest."""
    levels, counts = np.unique(column, return_counts=True)
    return levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
