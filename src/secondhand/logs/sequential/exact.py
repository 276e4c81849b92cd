"""A task whose every transition is known: its policies' true values, and logs drawn from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from secondhand.logs.simulate import draw


@dataclass(frozen=True)
class World:
    """Arrays are states by actions by outcomes. A policy is states by actions."""

    chance: np.ndarray
    following: np.ndarray
    reward: np.ndarray
    ends: np.ndarray
    start: np.ndarray
    """By state, the chance of beginning there."""

    @classmethod
    def of_task(cls, task: Any) -> "World":
        """From one of Gymnasium's text games, such as FrozenLake."""
        table = task.unwrapped.P
        outcomes = max(len(one) for row in table.values() for one in row.values())
        entries = np.zeros((len(table), len(table[0]), outcomes, 4))
        for state, row in table.items():
            for action, listed in row.items():
                entries[state, action, : len(listed)] = listed
        chance, following, reward, ends = np.moveaxis(entries, -1, 0)
        start = task.unwrapped.initial_state_distrib
        return cls(chance, following.astype(int), reward, ends == 1, start)

    def action_values(self, policy: np.ndarray | None, discount: float, steps: int) -> np.ndarray:
        """By dynamic programming over so many steps; with no policy, the best possible."""
        q = np.zeros(self.chance.shape[:2])
        for _ in range(steps):
            values = q.max(1) if policy is None else (policy * q).sum(1)
            later = discount * ~self.ends * values[self.following]
            q = (self.chance * (self.reward + later)).sum(-1)
        return q

    def value(self, policy: np.ndarray, discount: float, steps: int = 3000) -> float:
        return float(self.start @ (policy * self.action_values(policy, discount, steps)).sum(1))

    def log(
        self, policy: np.ndarray, episodes: int, limit: Any, random: np.random.Generator
    ) -> pl.DataFrame:
        """`limit` is the number of steps at which an episode is cut off, or one for each."""
        episode, limits = np.arange(episodes), np.broadcast_to(limit, episodes)
        state, rows = random.choice(len(self.start), episodes, p=self.start), list[dict]()
        while len(episode):
            action = draw(policy[state], random)
            outcome = state, action, draw(self.chance[state, action], random)
            rows.append(
                {
                    "episode": episode,
                    "step": np.full(len(episode), len(rows)),
                    "state": state,
                    "action": action,
                    "propensity": policy[state, action],
                    "reward": self.reward[outcome],
                    "terminated": self.ends[outcome],
                    "next_state": self.following[outcome],
                }
            )
            goes_on = ~self.ends[outcome] & (len(rows) < limits[episode])
            episode, state = episode[goes_on], self.following[outcome][goes_on]
        columns = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        return pl.DataFrame(columns).sort("episode", "step")


def with_target(log: pl.DataFrame, policy: np.ndarray) -> pl.DataFrame:
    chances = policy[log["state"].to_numpy()].T
    return log.with_columns(**{f"target_{action}": one for action, one in enumerate(chances)})
