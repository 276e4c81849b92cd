"""How steps that are laid end to end make up episodes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np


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

    def backwards(self) -> Iterator[np.ndarray]:
        """The last step of every episode, then the one before of those that have one, and so on."""
        order = np.argsort(-self.lengths, kind="stable")
        last = self.last[order]
        running = len(self) - np.bincount(self.lengths).cumsum()[:-1]
        return (last[:count] - back for back, count in enumerate(running))
