"""A goal task's reward and ending under any goal, trusted only once they have been checked."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from jaxtyping import Float

from secondhand.errors import InputError, failure
from secondhand.seeds import Stream, episode_seed, generator
from secondhand.spaces import ACHIEVED, DESIRED
from secondhand.tasks.task import Step, Task

PROBE_STEPS = 30

GoalRows = Float[np.ndarray, "rows goal"]
GoalFunction = Callable[[GoalRows, GoalRows], np.ndarray]
"""Of the goal achieved after each step, and the goal desired."""


class GoalError(InputError):
    """The task's goal functions cannot be used to swap goals."""


@dataclass(frozen=True)
class Goals:
    reward: GoalFunction
    terminated: GoalFunction | None
    """None if no goal was seen to end an episode by `compute_terminated`."""
    row_by_row: tuple[str, ...] = ()
    """The task's functions that give wrong answers on a batch, and so are called in a loop."""

    def reached(self, achieved: GoalRows, desired: GoalRows) -> np.ndarray:
        """Whether each row earns as much as hitting its goal exactly would."""
        return self.reward(achieved, desired) >= self.reward(desired, desired)

    def confirm(self, before: Step, after: Step) -> None:
        """Check that the goal reward is the one that the task gave for this step."""
        achieved = after.observation[ACHIEVED].reshape(1, -1)
        for step in (after, before):  # a task may move its goal on as soon as it is reached
            reward = self.reward(achieved, step.observation[DESIRED].reshape(1, -1)).item()
            if abs(reward - after.reward) <= 1e-4 * abs(after.reward) + 1e-6:
                return
        raise GoalError(
            f"The task gave a reward of {after.reward:g} where its compute_reward gives "
            f"{reward:g}, so rewards under other goals would be wrong."
        )


def find_goals(task: Task) -> Goals:
    """Find the task's goal functions, and test them on a few random steps."""
    if not (task.layout.goal_columns and task.env.has_wrapper_attr("compute_reward")):
        raise GoalError(
            f"{task.name} is not a goal task: that takes compute_reward, and observations with "
            f"{ACHIEVED!r} and {DESIRED!r} of one shape."
        )
    steps = _random_steps(task)
    reached, wanted = (
        np.array([step.observation[key].ravel() for step in steps]) for key in (ACHIEVED, DESIRED)
    )
    # Hits and misses in one batch expose a function that reduces over the whole of it.
    pairs = np.concatenate([reached] * 3), np.concatenate([wanted, reached, reached[::-1]])
    functions, looped = {}, []
    for name in ("compute_reward", "compute_terminated"):
        if task.env.has_wrapper_attr(name):
            batched, loop = _two_ways(task, name)
            try:
                truth = loop(*pairs)
            except Exception as error:
                raise GoalError(f"{failure(f'{name}, given no info,', error)}.") from error
            if name == "compute_reward" or truth.any():
                agrees = _agrees(batched, pairs, truth)
                functions[name] = batched if agrees else loop
                looped += [] if agrees else [name]
    goals = Goals(functions["compute_reward"], functions.get("compute_terminated"), tuple(looped))
    for before, after in pairwise(steps):
        goals.confirm(before, after)
    return goals


def _random_steps(task: Task) -> list[Step]:
    rng = generator(0, Stream.PROBES)
    steps = [task.reset(episode_seed(0, Stream.PROBES, 0))]
    while len(steps) <= PROBE_STEPS and not (steps[-1].terminated or steps[-1].truncated):
        steps.append(task.step(task.random_action(rng)))
    return steps


def _two_ways(task: Task, name: str) -> tuple[GoalFunction, GoalFunction]:
    function: Any = task.env.get_wrapper_attr(name)
    shape = (-1, *task.layout.shapes[ACHIEVED])

    def batched(achieved: GoalRows, desired: GoalRows) -> np.ndarray:
        results = function(achieved.reshape(shape), desired.reshape(shape), {})
        return np.asarray(results, np.float64).reshape(len(achieved))

    def loop(achieved: GoalRows, desired: GoalRows) -> np.ndarray:
        pairs = zip(achieved.reshape(shape), desired.reshape(shape), strict=True)
        return np.array([function(*pair, {}) for pair in pairs], np.float64).reshape(len(achieved))

    return batched, loop


def _agrees(batched: GoalFunction, pairs: tuple[GoalRows, GoalRows], truth: np.ndarray) -> bool:
    try:
        return np.allclose(batched(*pairs), truth, rtol=1e-4, atol=1e-6)
    except Exception:  # whatever it raises, it does not take batches
        return False
