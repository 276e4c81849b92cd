"""A task's whole dynamics as a table: the one that it publishes, or one counted from a log."""

import logging
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces, wrappers

from secondhand.tasks.probing import random_play
from secondhand.tasks.task import ENDLESS_LIMIT, Task

logger = logging.getLogger(__name__)

PROBE_RESETS = 500
_HARMLESS = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)


class Model(NamedTuple):
    """The outcomes of state s and action a lie from `firsts[s * actions + a]` to the next."""

    actions: int
    firsts: np.ndarray
    chances: np.ndarray
    next_states: np.ndarray
    rewards: np.ndarray
    terminal: np.ndarray
    starts: np.ndarray
    """The chance of starting in each state or an earlier one. Empty if that is not known."""
    time_limit: int

    @classmethod
    def of(
        cls, actions: int, counts: Any, outcomes: np.ndarray, starts: Any, time_limit: int
    ) -> "Model":
        """`outcomes` has rows of chance, next state, reward and termination; `counts` a pair."""
        chances, next_states, rewards, terminal = np.array(outcomes.T, np.float64, order="C")
        firsts, summed = np.append(0, np.cumsum(counts)), np.cumsum(starts, dtype=np.float64)
        return cls(
            actions,
            firsts,
            chances,
            next_states.astype(np.int64),
            rewards,
            terminal > 0,
            summed / summed[-1:],
            time_limit,
        )

    @property
    def states(self) -> int:
        return (len(self.firsts) - 1) // self.actions

    @property
    def pairs(self) -> np.ndarray:
        """The state and action of each outcome, as one number."""
        return np.repeat(np.arange(len(self.firsts) - 1), np.diff(self.firsts))

    @property
    def is_start(self) -> np.ndarray:
        return (
            np.diff(self.starts, prepend=0) > 0 if len(self.starts) else np.zeros(self.states, bool)
        )

    def at_start(self, values: np.ndarray) -> float | None:
        """The mean over the starts whose value is known."""
        chances = np.diff(self.starts, prepend=0) * ~np.isnan(values[: len(self.starts)])
        return float(chances @ np.nan_to_num(values) / chances.sum()) if chances.any() else None


@lru_cache(maxsize=1)  # a run asks twice, and a large table takes seconds to read
def published(task: Task) -> Model | None:
    """The table `P[state][action]` of Gymnasium's toy tasks, if the task really follows it."""
    env, space = task.env.unwrapped, task.env.observation_space
    if not (hasattr(env, "P") and isinstance(space, spaces.Discrete) and task.choices):
        return None
    layer = task.env
    while isinstance(layer, _HARMLESS):
        layer = layer.env
    # Taxi's fickle passenger is not in its table, and turns up too rarely for a probe to meet.
    is_altered = layer is not env or task.spec.reward or getattr(env, "fickle_passenger", False)
    model = None if is_altered else _read(task, space)
    if model is None or not _is_followed(task, model, int(space.start)):
        logger.info("The transition table of %s does not describe it fully.", task.name)
        return None
    return model


def _read(task: Task, space: spaces.Discrete) -> Model | None:
    assert task.choices
    env: Any = task.env.unwrapped
    states = range(space.start, space.start + space.n)
    actions = task.choices.to_task(np.arange(task.choices.count)).tolist()
    try:
        listed = [env.P[state][action] for state in states for action in actions]
        outcomes = np.array([one for each in listed for one in each], np.float64).reshape(-1, 4)
        outcomes[:, 1] -= space.start
        counts, limit = [*map(len, listed)], task.time_limit or ENDLESS_LIMIT
        model = Model.of(len(actions), counts, outcomes, _starts(task, states), limit)
        totals = np.bincount(model.pairs, model.chances, len(listed))
    except (LookupError, TypeError, ValueError):
        return None
    is_sound = (
        np.allclose(totals, 1)
        and np.isfinite(outcomes).all()
        and outcomes[:, :2].min() >= 0
        and model.next_states.max() < len(states)
        and len(model.starts) in (0, len(states))
    )
    return model if is_sound else None


def _starts(task: Task, states: range) -> Any:
    if (given := getattr(task.env.unwrapped, "initial_state_distrib", None)) is not None:
        return given
    seen = {int(task.reset(seed).row[0]) for seed in range(PROBE_RESETS)}
    return np.array(states) == seen.pop() if len(seen) == 1 else []


def _is_followed(task: Task, model: Model, first: int) -> bool:
    """Whether the table allows every step of some random play."""
    is_start, state = model.is_start, 0
    for action, step in random_play(task):
        before, state = state, int(step.row[0]) - first
        if action is None:
            is_allowed = is_start[state] or not len(model.starts)
        else:
            pair = before * model.actions + action
            is_allowed = any(
                model.next_states[one] == state
                and model.terminal[one] == step.terminated
                and abs(model.rewards[one] - step.reward) <= 1e-6 * abs(step.reward)
                for one in range(model.firsts[pair], model.firsts[pair + 1])
            )
        if not is_allowed or (step.truncated and task.steps != model.time_limit):
            return False
    return True
