"""The encoder for grids: planes, described from where the agent stands.

The paper's ten convolutions cost about a hundred times as much, and spend most of their training
on learning to relate each cell to the agent's.
"""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from secondhand.observer.layers import join

NEARBY = 3  # cells this close to the agent are read one by one
RINGS = 6
BEARINGS = 14 + RINGS


@dataclass(frozen=True)
class Grid:
    """Frames are rows × planes × cells, with the cells in reading order."""

    height: int
    width: int
    planes: int
    agent_plane: int | None
    """None if the agent is always in the middle, or nowhere."""

    @property
    def cells(self) -> int:
        return self.height * self.width

    @property
    def description_width(self) -> int:
        return BEARINGS + (2 * NEARBY + 1) ** 2

    def position(self, planes: Any) -> Any:
        if self.agent_plane is None:
            return np.full(len(planes), self.height // 2 * self.width + self.width // 2)
        return planes[:, self.agent_plane].argmax(axis=-1)

    def bearings(self, planes: Any) -> Any:
        """Rows × features × cells: how each cell lies from the agent."""
        xp = planes.__array_namespace__()
        return xp.asarray(_bearings(self.height, self.width))[self.position(planes)]

    def describe(self, planes: Any, bearings: Any) -> Any:
        """For each plane: its bearings, and the cells around the agent."""
        xp = planes.__array_namespace__()
        nearby = xp.asarray(_nearby(self.height, self.width))[self.position(planes)][:, None]
        around = xp.take_along_axis(planes, xp.maximum(nearby, 0), axis=-1) * (nearby >= 0)
        return join(pooled(planes, bearings), around)

    def whereabouts(self, planes: Any) -> Any:
        """The agent's row and column, each one-hot."""
        xp = planes.__array_namespace__()
        return xp.asarray(_lines(self.height, self.width))[self.position(planes)]


def pooled(planes: Any, bearings: Any) -> Any:
    """Rows × planes × features. The logarithm puts one object and forty walls on one scale."""
    return planes.__array_namespace__().log1p(planes @ bearings.mT)


def _offsets(height: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    row, column = np.divmod(np.arange(height * width), width)
    return row - row[:, None], column - column[:, None]


@functools.cache
def _bearings(height: int, width: int) -> np.ndarray:
    down, right = _offsets(height, width)
    steps, ring = abs(down) + abs(right), np.maximum(abs(down), abs(right))
    ahead = [np.maximum(along, 0) for along in (-down, down, -right, right)]
    features = [
        *(ring <= radius for radius in range(1, RINGS + 1)),
        np.ones_like(ring),
        4 * steps / (height + width),
        *(along > 0 for along in ahead),
        *(4 * along / max(height, width) for along in ahead),
        *(4 * (along > 0) * 0.4 ** np.maximum(steps - 1, 0) for along in ahead),
    ]
    return np.stack(features, axis=1, dtype=np.float32)


@functools.cache
def _nearby(height: int, width: int) -> np.ndarray:
    """For each position, the cells around it, with -1 for those off the grid."""
    cells = np.pad(np.arange(height * width).reshape(height, width), NEARBY, constant_values=-1)
    windows = np.lib.stride_tricks.sliding_window_view(cells, (2 * NEARBY + 1,) * 2)
    return windows.reshape(height * width, -1).astype(np.int32)


@functools.cache
def _lines(height: int, width: int) -> np.ndarray:
    row, column = np.divmod(np.arange(height * width), width)
    return np.concatenate([np.eye(height)[row], np.eye(width)[column]], axis=1, dtype=np.float32)
