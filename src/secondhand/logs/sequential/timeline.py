"""How steps that are laid end to end make up episodes."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from secondhand.policies.memory import window_steps


@dataclass(frozen=True)
class Timeline:
    """Arrays by step have the episodes one after another.

    Arrays by state have the state of each step, and then the last state of each `closed` episode.
    """

    lengths: np.ndarray
    terminated: np.ndarray
    """For each episode, whether the task ended it. If not, it was cut off."""
    closed: np.ndarray
    """Whether it was cut off and the state that its last action led to is known."""

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def steps(self) -> int:
        return int(self.lengths.sum())

    @cached_property
    def last(self) -> np.ndarray:
        return self.lengths.cumsum() - 1

    @cached_property
    def first(self) -> np.ndarray:
        return self.last - self.lengths + 1

    @cached_property
    def episode(self) -> np.ndarray:
        """By step, which episode it belongs to."""
        return np.arange(len(self)).repeat(self.lengths)

    @cached_property
    def time(self) -> np.ndarray:
        """By state, how many steps came before it in its episode."""
        before = np.arange(self.steps) - self.first[self.episode]
        return np.concatenate([before, self.lengths[self.closed]])

    @cached_property
    def following(self) -> np.ndarray:
        """By step, the place of the state that it led to, or -1 if none did or none is known."""
        following = np.arange(1, self.steps + 1)
        following[self.last] = np.where(self.closed, self.steps + self.closed.cumsum() - 1, -1)
        return following

    @cached_property
    def owner(self) -> np.ndarray:
        """By state, which episode it belongs to."""
        return np.concatenate([self.episode, np.flatnonzero(self.closed)])

    @property
    def longest(self) -> int:
        return int(self.lengths.max())

    @property
    def time_limit(self) -> int | None:
        """The length at which the longest episodes were cut off, if they were."""
        return None if self.terminated[self.lengths == self.longest].all() else self.longest

    def total(self, by_step: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_step, self.first)

    def so_far(self, by_step: np.ndarray) -> np.ndarray:
        """Running sums, begun afresh in each episode."""
        frame = pl.DataFrame({"value": by_step, "episode": self.episode}).set_sorted("episode")
        return frame.select(pl.col("value").cum_sum().over("episode")).to_series().to_numpy()

    def windows(self, length: int) -> np.ndarray:
        """By state, the places of the states up to it, as a policy with memory sees them."""
        earlier = window_steps(self.longest + 1, length)[self.time, :-1]
        return np.column_stack([self.first[self.owner, None] + earlier, np.arange(len(self.time))])

    def select(self, episodes: np.ndarray) -> tuple["Timeline", np.ndarray]:
        """Some episodes, and the places of their steps."""
        some = Timeline(self.lengths[episodes], self.terminated[episodes], self.closed[episodes])
        return some, self.first[episodes][some.episode] + some.time[: some.steps]
