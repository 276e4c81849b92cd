"""Whether a task goes on from a restored state exactly as it did from the saved one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from secondhand.errors import InputError
from secondhand.seeds import Stream, episode_seed
from secondhand.tasks.task import Step, Task

STEPS_AFTER = 10
PLACES = 5


class Departure(NamedTuple):
    """The largest difference between the first time through and the second."""

    size: float
    key: str
    restored_at: int

    def __str__(self) -> str:
        return (
            f"After restoring the state of step {self.restored_at}, {self.key} differs by "
            f"{self.size:.2g}, so something that the task depends on is not in that state. Give "
            "the task, or the wrapper that keeps it, save_state() and restore_state(state)."
        )


def departure(task: Task, actions: Sequence[np.ndarray], state: np.ndarray | None) -> Departure:
    """Play `actions` from `state`, or from a reset. Then restore several steps after other resets.

    Pictures are not compared, since each reset may draw another scene.
    """
    with task.plain_physics():
        task.reset(episode_seed(0, Stream.PROBES, 0))
        refuse_unless_restorable(task)
        if state is not None:
            task.restore(state)
        states, steps = [], []
        for action in actions:
            states.append(task.simulator.save())
            steps.append(task.step(action))
            if steps[-1].terminated or steps[-1].truncated:
                break
        found = []
        for at in np.unique(np.linspace(0, len(steps) - 1, PLACES, dtype=int)).tolist():
            task.reset(episode_seed(0, Stream.PROBES, 1 + at))
            task.restore(states[at])
            for action, first in [*zip(actions, steps, strict=False)][at : at + STEPS_AFTER]:
                gaps = _gaps(task, first, task.step(action))
                found += [Departure(size, key, at) for key, size in gaps.items()]
    return max(found)


def refuse_unless_restorable(task: Task) -> None:
    if not task.simulator:
        raise InputError(
            f"{task.name} shows no simulator state. Give it save_state() and restore_state(state)."
        )


def _gaps(task: Task, first: Step, again: Step) -> dict[str, float]:
    gaps = {"the reward": abs(first.reward - again.reward)}
    gaps["the ending"] = float(first.terminated != again.terminated)
    for key in task.layout.without(task.layout.frames).shapes:
        gap = np.subtract(first.observation[key], again.observation[key], dtype=np.float64)
        gaps[repr(key)] = float(abs(gap).max(initial=0))
    return gaps
