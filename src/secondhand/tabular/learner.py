"""One learner, for every method, over a table or tiles."""

from functools import cached_property
from typing import Any

import numba
import numpy as np

from secondhand.errors import InputError
from secondhand.files.stored import Arrays
from secondhand.policies.coding import Coding
from secondhand.seeds import Stream, generator
from secondhand.tabular import loops
from secondhand.tabular.memory import BETWEEN_EPISODES, NOW, Method, allocate
from secondhand.tabular.recorded import Recorded
from secondhand.tabular.settings import MethodSettings, PaceSettings
from secondhand.tasks.task import ENDLESS_LIMIT

DIVERGED = 100  # times the largest value that the rewards allow
_ARRAYS = ("weights", "visits", "steps", "features", "policy")


class Learner:
    """Actions are numbered from 0. With `has_policy`, it learns the values of a policy that comes
    with each state; otherwise it follows, and improves, the greedy one.
    """

    def __init__(
        self,
        coding: Coding,
        actions: int,
        method: MethodSettings,
        pace: PaceSettings,
        *,
        has_policy: bool = False,
        longest: int = ENDLESS_LIMIT,
        seed: int = 0,
        weights: np.ndarray | None = None,
    ) -> None:
        self.coding = coding
        numbers = Method.of(method, pace, has_policy, longest)
        self.memory = allocate(numbers, coding.size, coding.tilings, actions)
        self.memory.weights[:] = pace.initial_value / coding.tilings if weights is None else weights
        self.now = self.memory.now
        self._row = np.zeros(len(coding.low), np.float32)
        self.now.random = generator(seed, Stream.TABULAR).integers(2**62)
        self._largest_at_first = np.abs(self.memory.weights).max() * coding.tilings

    @property
    def steps(self) -> int:
        return int(self.now.steps)

    @property
    def between_episodes(self) -> bool:
        return bool(self.now.time == BETWEEN_EPISODES)

    def respond(
        self,
        row: np.ndarray,
        reward: float = 0.0,
        terminated: bool = False,
        truncated: bool = False,
        policy: np.ndarray | None = None,
    ) -> int:
        """The action to take at `row`, which begins an episode or follows the last action."""
        if policy is not None:
            self.memory.policy[(self.now.time + 1) % len(self.memory.policy)] = policy
        self._row[:] = row
        return self._respond(
            self.memory, self.coding.axes, self._row, reward, terminated, truncated
        )

    @cached_property
    def _respond(self) -> Any:
        """Bound to our types once, since matching them at each call takes longer than a step."""
        example = self.memory, self.coding.axes, self._row, 0.0, False, False
        return loops.respond.compile(tuple(map(numba.typeof, example)))

    def follow(self, data: Recorded, order: np.ndarray | None = None) -> None:
        """Go once through recorded episodes."""
        loops.follow(self.memory, data, np.arange(data.episodes) if order is None else order)

    def abandon_episode(self) -> None:
        self.memory.listed_at[self.memory.traces["place"][: self.now.live]] = 0
        self.now.time, self.now.live, self.now.old_value = BETWEEN_EPISODES, 0, 0

    def weights(self) -> np.ndarray:
        """A copy, unless learning has diverged."""
        method, steps = self.memory.method, self.steps
        horizon = steps if method.discount == 1 else min(steps, 1 / (1 - method.discount))
        possible = self._largest_at_first + self.now.largest_reward * horizon
        if not np.abs(self.memory.weights).max() <= DIVERGED * possible:
            others = ", or n_step or trace_decay" * (
                method.window > 1 or method.decay not in (0, 1)
            )
            raise InputError(
                f"Learning diverged by step {steps:,}: values ran far past any that the rewards "
                f"allow. Lower step_size from {method.step_size:g}{others}."
            )
        return self.memory.weights.copy()

    def snapshot(self) -> Arrays:
        live = self.memory.traces[: self.now.live]
        arrays = {name: getattr(self.memory, name) for name in _ARRAYS}
        arrays |= {"now": np.array([self.now]), "traces": live}
        return {name: a.view(np.uint8) if a.dtype.names else a for name, a in arrays.items()}

    def restore(self, arrays: Arrays) -> None:
        """Into a learner that has not begun."""
        memory = self.memory
        for name in _ARRAYS:
            getattr(memory, name)[:] = arrays[name].view(getattr(memory, name).dtype)
        for name in NOW.names or ():
            self.now[name] = arrays["now"].view(NOW)[0][name]
        live = memory.traces[: self.now.live] = arrays["traces"].view(memory.traces.dtype)
        memory.listed_at[live["place"]] = np.arange(len(live)) + 1
