"""The 19-state random walk: start in the middle, and earn -1 or 1 at the end that is reached."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from secondhand.policies.coding import Coding
from secondhand.tabular.learner import Learner
from secondhand.tabular.recorded import Recorded, Steps
from secondhand.tabular.settings import MethodSettings, PaceSettings

STATES, MIDDLE = 19, 9
EVENLY = np.array([0.5, 0.5])


def true_values(policy: np.ndarray) -> np.ndarray:
    """Q by state, for going left and right: the gambler's ruin."""
    odds = (policy[0] / policy[1]) ** np.arange(STATES + 1)
    values = 2 * np.append(0, odds.cumsum()) / odds.sum() - 1
    return np.column_stack([values[:-2], values[2:]])


@dataclass(frozen=True)
class Walks:
    """Episodes of many runs. Each run has its own part of one table, so all learn in one call."""

    runs: int
    episodes: int
    seed: int = 0
    rightwards: float = 0.5
    """The target policy. The walker itself always steps evenly."""

    @property
    def policy(self) -> np.ndarray:
        return np.array([1 - self.rightwards, self.rightwards])

    @cached_property
    def steps(self) -> Steps:
        rng, count = np.random.default_rng(self.seed), self.runs * self.episodes
        walker, position, moves = np.arange(count), np.full(count, MIDDLE), []
        while len(walker):
            action = rng.integers(2, size=len(walker))
            after = position + 2 * action - 1
            reward = 1 * (after == STATES) - (after < 0)
            moves.append([walker, position, action, reward])
            walker, position = walker[reward == 0], after[reward == 0]
        table = np.hstack(moves)
        walker, position, action, reward = table[:, np.argsort(table[0], kind="stable")]
        rows = (walker % self.runs * STATES + position)[:, None]
        ends = np.ones(count, bool), np.full(count, -1)
        return Steps(rows, action, reward, np.full(len(rows), 0.5), np.bincount(walker), *ends)

    @cached_property
    def recorded(self) -> Recorded:
        steps = self.steps
        return steps.recorded(steps.rows, np.tile(self.policy, (len(steps), 1)), steps.propensities)

    def learner(self, method: MethodSettings, step_size: float) -> Learner:
        return Learner(
            Coding.table(self.runs * STATES),
            2,
            replace(method, discount=1),
            PaceSettings(step_size=step_size),
            has_policy=True,
            longest=int(self.steps.lengths.max()),
        )

    def errors(self, method: MethodSettings, step_size: float) -> np.ndarray:
        """The root mean square error after each episode, by run."""
        learner, truth = self.learner(method, step_size), true_values(self.policy)
        truth = truth @ self.policy if method.state_values else truth.ravel()
        errors = np.zeros((self.episodes, self.runs))
        for episode in range(self.episodes):
            learner.follow(self.recorded, episode * self.runs + np.arange(self.runs))
            off = learner.memory.weights.reshape(self.runs, -1) - truth
            errors[episode] = np.sqrt(np.mean(np.nan_to_num(off, nan=9).clip(-9, 9) ** 2, axis=1))
        return errors
