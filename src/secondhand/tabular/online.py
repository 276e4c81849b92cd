"""Learning step by step from any Gymnasium task."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from secondhand.files.stored import Arrays
from secondhand.seeds import Stream, episode_seed
from secondhand.tasks.task import Step, Task

if TYPE_CHECKING:
    from secondhand.tabular.learner import Learner

Chances = Callable[[np.ndarray], np.ndarray]
"""A policy: from a row, or a batch of them, to each action's probability."""


class Walker:
    """Steps a Gymnasium task for a learner, and picks up mid-episode after a restart."""

    def __init__(
        self, task: Task, learner: "Learner", seed: int, policy: Chances | None = None
    ) -> None:
        assert task.choices
        self._task, self._learner, self._policy = task, learner, policy
        self._first_action: Any = task.choices.start
        # One draw and then counting, since an episode may take less time than a draw.
        self._first_seed = episode_seed(seed, Stream.TRAINING_EPISODES, 0)
        self._actions: list[int] = []  # of the latest episode; the last is yet to be taken
        self.row, self._earned, self._is_open = np.zeros(0), 0.0, False

    def run(self, until: int, pause: float = math.inf) -> None:
        """Go on to step `until`, or to the first end of an episode from step `pause` on."""
        steps = self._learner.steps
        while steps < until and (self._is_open or steps < pause):
            steps += self._is_open
            self.step()

    def step(self) -> None:
        """Take the action that the learner chose, or begin an episode."""
        if self._is_open:
            step = self._task.step(self._actions[-1] + self._first_action)
        else:
            step = self._reset(int(self._learner.now.episodes))
        self.row, reward, terminated, truncated = step[1:5]
        chances = self._policy(self.row) if self._policy and not terminated else None
        self._actions.append(
            self._learner.respond(self.row, reward, terminated, truncated, chances)
        )
        self._earned += reward
        self._is_open = not (terminated or truncated)

    def snapshot(self) -> Arrays:
        return {"actions": np.array(self._actions), "outcome": np.append(self.row, self._earned)}

    def restore(self, arrays: Arrays) -> bool:
        """Play the latest episode again, and say whether it went as before. If not, it is left."""
        if not len(arrays["actions"]):
            return True
        step: Any = self._reset(int(self._learner.now.episodes) - 1)
        self._actions = arrays["actions"].tolist()
        for action in self._actions[:-1]:
            if not (step.terminated or step.truncated):
                step = self._task.step(action + self._first_action)
                self._earned += step.reward
        self.row, is_over = step.row, step.terminated or step.truncated
        repeats = np.array_equal(self.snapshot()["outcome"], arrays["outcome"])
        repeats &= is_over == self._learner.between_episodes
        if not repeats:
            self._learner.abandon_episode()
        self._is_open = not self._learner.between_episodes
        return repeats

    def _reset(self, episode: int) -> Step:
        self._actions, self._earned = [], 0.0
        return self._task.reset((self._first_seed + episode) % 2**31)
