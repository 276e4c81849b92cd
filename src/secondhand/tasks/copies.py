"""Copies of a task, each in a process of its own."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

import gymnasium
import numpy as np

from secondhand.errors import InputError
from secondhand.tasks import registry
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Step, Task
from secondhand.workers import Place, Resident

_here: list[Task] = []  # in a worker, its one copy


def refuse_if_built(task: Any) -> None:
    if isinstance(task, gymnasium.Env):
        raise InputError(
            "Each process needs a task of its own: give its id or a factory, not an environment."
        )


class Copies:
    def __init__(self, task: Task, count: int, place: Place) -> None:
        refuse_if_built(task.spec.task)
        self._place, self._residents = place, place.residents(count)
        self.turn = threading.Lock()
        """Held by whichever thread drives a copy, except while it waits for one."""
        self.tasks: list[Any] = [_Copy(task, self, resident) for resident in self._residents]
        """Each stands in for a `Task`."""
        known = registry.registration(task.spec.task)
        for built in [one.submit(_build, task.spec, known) for one in self._residents]:
            place.result(built)

    def each(self, function: Callable[[Task, Any], Any], items: Sequence[Any]) -> list[Any]:
        """`function(task, item)` for every item, shared among the copies."""
        count = len(self._residents)
        calls = [
            self._residents[index % count].submit(_on_task, function, item)
            for index, item in enumerate(items)
        ]
        return [*map(self._place.result, calls)]

    def close(self) -> None:
        self.each(Task.__exit__, [None] * len(self._residents))

    def wait(self, call: Future) -> Any:
        self.turn.release()
        try:
            return self._place.result(call)
        finally:
            self.turn.acquire()


class _Copy:
    """What moves the simulator goes to the copy. The original answers all else."""

    def __init__(self, original: Task, copies: Copies, resident: Resident) -> None:
        self._original, self._copies, self._resident = original, copies, resident

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)

    def reset(self, seed: int | None) -> Step:
        return self._call(Task.reset, seed)

    def step(self, action: Any, new_look: bool = False) -> Step:
        return self._call(Task.step, action, new_look)

    def restore(self, state: np.ndarray, goal: np.ndarray | None = None) -> None:
        self._call(Task.restore, state, goal)

    def _call(self, *call: Any) -> Any:
        return self._copies.wait(self._resident.submit(_on_task, *call))


def _build(spec: TaskSpec, known: registry.Registration) -> None:
    registry.LENT.update(known)
    _here[:] = [Task(spec)]


def _on_task(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(_here[0], *arguments)
