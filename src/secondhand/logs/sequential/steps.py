"""A recording's episodes laid end to end, and checked."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from secondhand.episodes.episode import Recording
from secondhand.errors import InputError
from secondhand.logs.sequential.timeline import Timeline
from secondhand.spaces import PLAIN_KEY, ActionBounds, Layout, is_image

_HINT = "--demo-map selects, orders and renames keys and columns."


class Steps:
    """`observations` are by state, and the other arrays by step."""

    def __init__(self, recording: Recording) -> None:
        self.name, episodes = recording.name, recording.episodes
        terminated = np.array([one.terminated for one in episodes])
        closed = np.array([one.has_last_observation for one in episodes]) & ~terminated
        self.timeline = Timeline(np.array([len(one) for one in episodes]), terminated, closed)
        shapes = {key: array.shape[1:] for key, array in episodes[0].observations.items()}
        self.layout = Layout(shapes, list(shapes) != [PLAIN_KEY])
        for key in (key for key, shape in shapes.items() if is_image(shape)):
            raise InputError(
                f"{self.name}: {key!r} holds images, to which no values are fitted. {_HINT}"
            )

        def by_state(key: str) -> np.ndarray:
            acted_on = [one.observations[key][: len(one)] for one in episodes]
            last = [episodes[number].observations[key][-1:] for number in np.flatnonzero(closed)]
            return self._finite(np.concatenate([*acted_on, *last]), repr(key))

        def by_step(name: str) -> Any:
            parts = [getattr(one, name) for one in episodes]
            return None if any(part is None for part in parts) else np.concatenate(parts)

        if (rewards := by_step("rewards")) is None:
            raise InputError(f"{self.name} has no rewards. Name their column with --reward.")
        self.rewards = self._finite(rewards, "the reward")
        self.actions = self._finite(by_step("actions"), "the action")
        self.observations = {key: by_state(key) for key in shapes}
        self.probabilities = chances = by_step("probabilities")
        if self.actions.size > len(self.actions) or (self.actions % 1 != 0).any():
            self.probabilities = None  # densities, which no estimator here uses
        elif chances is not None:
            fits = (chances > 0) & (chances <= 1 + 1e-6)
            self._refuse(~fits, "the action's probability is not above 0 and at most 1")

    @cached_property
    def rows(self) -> np.ndarray:
        return self.layout.flatten(self.observations, (len(self.timeline.time),))

    def refuse_unless_fits(self, interface: Any) -> None:
        """Sizes must match a run's, though not shapes. The recording may observe more."""
        sizes = {key: math.prod(shape) for key, shape in self.layout.shapes.items()}
        wanted = {key: math.prod(shape) for key, shape in interface.layout.shapes.items()}
        bounds = interface.bounds
        if not wanted.items() <= sizes.items() or self.actions[0].size != math.prod(bounds.shape):
            raise InputError(
                f"The run observes {interface.layout.shapes} and its actions have shape "
                f"{bounds.shape}, but {self.name} has {self.layout.shapes} and "
                f"{self.actions.shape[1:]}. {_HINT}"
            )
        if isinstance(bounds, ActionBounds):
            actions, margin = (
                self.actions.reshape(-1, *bounds.shape),
                (bounds.high - bounds.low) / 4,
            )
            is_far = (actions < bounds.low - margin) | (actions > bounds.high + margin)
            if (share := is_far.reshape(len(actions), -1).any(1).mean()) > 0.5:
                raise InputError(
                    f"{self.name}: {share:.0%} of the actions are far outside the run's bounds. "
                    "Are their units the task's?"
                )

    def _finite(self, array: np.ndarray, what: str) -> np.ndarray:
        is_finite = np.isfinite(array).reshape(len(array), -1).all(1)
        self._refuse(~is_finite, f"{what} is NaN or infinite")
        return array

    def _refuse(self, is_bad: np.ndarray, problem: str) -> None:
        if is_bad.any():
            episode, step = (
                one[is_bad.argmax()] for one in (self.timeline.owner, self.timeline.time)
            )
            raise InputError(f"{self.name}, episode {episode}, step {step}: {problem}.")
