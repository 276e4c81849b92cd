"""Small episodes that revisit their states, for the tabular learners' tests."""

from dataclasses import dataclass

import numpy as np

from secondhand.policies.coding import Coding
from secondhand.tabular.learner import Learner
from secondhand.tabular.recorded import Recorded
from secondhand.tabular.settings import PaceSettings

STATES, ACTIONS = 4, 3


@dataclass
class Walked:
    """T rewards, and T + 1 of the others. `policy` is states by actions."""

    states: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool
    policy: np.ndarray
    behaviour: np.ndarray

    @classmethod
    def random(cls, rng, terminated=None):
        steps = rng.integers(STATES + 1, 16)
        return cls(
            rng.integers(STATES, size=steps + 1),
            rng.integers(ACTIONS, size=steps + 1),
            rng.normal(size=steps),
            bool(rng.integers(2)) if terminated is None else terminated,
            rng.dirichlet(np.ones(ACTIONS), STATES),
            rng.uniform(0.3, 1, steps + 1),
        )

    def __len__(self):
        return len(self.rewards)

    @property
    def ratios(self):
        return self.policy[self.states, self.actions] / self.behaviour

    def recorded(self, coding):
        return Recorded(
            np.array([0, len(self) + 1]),
            np.array([self.terminated]),
            coding(self.states[:, None]),
            self.policy[self.states],
            self.actions,
            self.behaviour,
            np.append(0.0, self.rewards),
        )


def learner_for(method, step_size, weights, coding=None, has_policy=True, **pace):
    return Learner(
        coding or Coding.table(len(weights)),
        ACTIONS,
        method,
        PaceSettings(step_size=step_size, **pace),
        has_policy=has_policy,
        longest=100,
        weights=weights,
    )
