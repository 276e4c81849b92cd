"""Learning from a task's transition table, wholly in compiled code."""

import math

import numpy as np

from secondhand.files.stored import Arrays
from secondhand.tabular import loops
from secondhand.tabular.learner import Learner
from secondhand.tabular.memory import NOW
from secondhand.tabular.model import Model


class Simulator:
    """It stands in for a `Walker`. `policy` is states by actions."""

    def __init__(self, model: Model, learner: Learner, policy: np.ndarray | None = None) -> None:
        self._model, self._memory = model, learner.memory
        self._policy = np.zeros((0, 0)) if policy is None else np.array(policy, float, order="C")

    def run(self, until: int, pause: float = math.inf) -> None:
        loops.simulate(self._memory, self._model, self._policy, until, int(min(pause, until)))

    def mean_return(self, actions: np.ndarray, episodes: int, rng: np.random.Generator) -> float:
        """Of an action for each state. The learner's own random numbers are left alone."""
        now = np.zeros(1, NOW)[0]
        now.random = rng.integers(2**62)
        return loops.rehearse(self._memory._replace(now=now), self._model, actions, episodes)

    def snapshot(self) -> Arrays:
        return {}  # the learner remembers the state that it is in

    def restore(self, arrays: Arrays) -> bool:
        return True
