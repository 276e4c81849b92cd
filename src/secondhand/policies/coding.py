"""From an observation to its active features: one cell of a table, or one tile of each tiling."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

MOST_TILES = 2**20  # past this, the tiles of a tiling are hashed into fewer


@dataclass(frozen=True, eq=False)
class Coding:
    """Each array has an entry per dimension. A table is one tiling of categories alone.

    Tiling j is shifted by j(2d + 1) / `tilings` of a tile in dimension d, so that the shifts do
    not line up along a diagonal (Sutton and Barto 2018, section 9.5.4).
    """

    low: np.ndarray
    high: np.ndarray
    tiles: np.ndarray
    """How many span the range. 0 marks categories: the whole numbers from `low` to `high`."""
    tilings: int = 1

    @classmethod
    def table(cls, *counts: int) -> "Coding":
        return cls(np.zeros(len(counts)), np.array(counts) - 1.0, np.zeros(len(counts), int))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The `tilings` features of each row. A value out of range counts as the nearest end."""
        if self.is_table:
            inside = np.minimum(np.maximum(rows, self.low), self.high)
            return ((inside - self.low) @ self.strides).astype(np.int32)[..., None]
        low, scale, top, *_ = self.axes
        fine = ((rows - low) * scale).clip(0, top).astype(np.int64)
        cells = (fine[..., None, :] + self.shifts) // self.widths
        return (cells @ self.strides % self.block + self.firsts).astype(np.int32)

    @cached_property
    def is_table(self) -> bool:
        return not self.tiles.any()

    @property
    def size(self) -> int:
        return self.tilings * self.block

    @cached_property
    def cells(self) -> list[int]:
        return [*map(int, np.where(self.tiles, self.tiles, self.high - self.low) + 1)]

    @cached_property
    def block(self) -> int:
        """The features of one tiling."""
        whole = math.prod(self.cells)
        return whole if self.is_table else min(whole, MOST_TILES // self.tilings - 1)

    @cached_property
    def firsts(self) -> np.ndarray:
        return np.arange(self.tilings) * self.block

    @cached_property
    def widths(self) -> np.ndarray:
        """Of a cell, in the finest steps that any tiling tells apart."""
        return np.where(self.tiles, self.tilings, 1)

    @cached_property
    def shifts(self) -> np.ndarray:
        return np.outer(range(self.tilings), 2 * np.arange(len(self.low)) + 1) % self.widths

    @cached_property
    def strides(self) -> np.ndarray:
        dimensions = range(len(self.cells))
        if self.block < math.prod(self.cells):
            return np.array([pow(40_503, d + 1, 2**31 - 1) % self.block for d in dimensions])
        return np.array([math.prod(self.cells[d + 1 :]) for d in dimensions])

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows of low, scale, top, width and stride: all that compiled code needs."""
        span = self.high - self.low
        top = np.where(self.tiles, self.tiles * self.tilings, span)
        scale = top / np.where(span > 0, span, 1)
        return np.array([self.low, scale, top, self.widths, self.strides], np.float64)

    def states(self) -> np.ndarray:
        """A table's rows, in the order of their features."""
        return np.indices(self.cells).reshape(len(self.cells), -1).T + self.low.astype(int)
