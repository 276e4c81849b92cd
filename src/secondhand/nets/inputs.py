"""From a flat observation to what a network sees: the offset to the goal, then normalisation."""

from typing import Any, NamedTuple

import numpy as np

SCALE_FLOOR = 0.01  # a dimension that barely varies must not be blown up into noise
SQUEEZE = 0.25

GoalColumns = tuple[slice, slice] | None


class Normaliser(NamedTuple):
    """Standardises, then squeezes what lies beyond two deviations to grow as a square root.

    Clipping would do for outliers, but would blind a policy that has strayed far from its data.
    """

    mean: Any
    scale: Any
    squeeze: Any

    def __call__(self, x: Any) -> Any:
        sqrt = x.__array_namespace__().sqrt
        z = (x - self.mean) / self.scale
        return z / sqrt(sqrt(1 + self.squeeze * z * z))

    def part(self, start: int, stop: int) -> "Normaliser":
        return Normaliser(self.mean[start:stop], self.scale[start:stop], self.squeeze)

    @property
    def is_fitted(self) -> bool:
        return bool(self.squeeze)


class Moments(NamedTuple):
    """A running mean and variance, kept centred and in float64 on the host."""

    rows: np.ndarray
    mean: np.ndarray
    variance: np.ndarray

    @classmethod
    def empty(cls, width: int) -> "Moments":
        return cls(np.zeros(()), np.zeros(width), np.ones(width))

    def including(self, x: np.ndarray) -> "Moments":
        share = len(x) / (self.rows + len(x))
        shift = x.mean(axis=0, dtype=np.float64) - self.mean
        variance = (1 - share) * (self.variance + share * shift**2)
        variance += share * x.var(axis=0, dtype=np.float64)
        return Moments(np.asarray(self.rows + len(x)), self.mean + share * shift, variance)

    def normaliser(self) -> Normaliser:
        """With nothing seen, one that changes nothing."""
        scale = np.maximum(np.sqrt(self.variance), SCALE_FLOOR)
        parts = self.mean, scale, SQUEEZE if self.rows else 0
        return Normaliser(*(np.asarray(part, np.float32) for part in parts))


def features(rows: Any, goal: GoalColumns) -> Any:
    """The rows, followed by desired minus achieved goal if `goal` says where those are."""
    if goal is None:
        return rows
    achieved, desired = goal
    offset = rows[..., desired] - rows[..., achieved]
    return rows.__array_namespace__().concat([rows, offset], axis=-1)
