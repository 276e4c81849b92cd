"""Windows of past observations. Before an episode's start, its first observation is repeated."""

import numpy as np


class Memory:
    """For one episode, a step at a time."""

    def __init__(self, history: int) -> None:
        self._history = history
        self._window: np.ndarray | None = None

    def __call__(self, row: np.ndarray) -> np.ndarray:
        """The latest rows side by side, ending with this one."""
        if self._history == 1:
            return row
        earlier = np.tile(row, self._history) if self._window is None else self._window
        self._window = np.concatenate([earlier[len(row) :], row])
        return self._window

    def clear(self) -> None:
        self._window = None


def window_steps(steps: int, history: int) -> np.ndarray:
    """For each of an episode's first `steps` observations, the numbers of those in its window."""
    return np.maximum(np.arange(steps)[:, None] + np.arange(1 - history, 1), 0)
