"""Between a task's units and the networks': observations as flat rows, actions in [-1, 1]."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

PLAIN_KEY = "observation"
"""The key under which an observation that is one array, not a dict, is kept."""
ACHIEVED, DESIRED = "achieved_goal", "desired_goal"


def by_key(observation: Any) -> dict[str, np.ndarray]:
    """Any observation as a flat dict of arrays. Nested keys are joined with a slash."""
    if not isinstance(observation, Mapping):
        return {PLAIN_KEY: np.asarray(observation)}
    arrays = {}
    for key, value in observation.items():
        if isinstance(value, Mapping):
            arrays.update({f"{key}/{inner}": array for inner, array in by_key(value).items()})
        else:
            arrays[key] = np.asarray(value)
    return arrays


@dataclass(frozen=True)
class Layout:
    """Where each key of an observation lies in its flat float32 row."""

    shapes: dict[str, tuple[int, ...]]
    is_dict: bool

    @cached_property
    def columns(self) -> dict[str, slice]:
        columns, start = {}, 0
        for key, shape in self.shapes.items():
            columns[key] = slice(start, start + math.prod(shape))
            start = columns[key].stop
        return columns

    @property
    def width(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())

    @cached_property
    def goal_columns(self) -> tuple[slice, slice] | None:
        """The achieved and the desired goal, if this is a goal task."""
        if ACHIEVED in self.shapes and self.shapes[ACHIEVED] == self.shapes.get(DESIRED):
            return self.columns[ACHIEVED], self.columns[DESIRED]
        return None

    def flatten(self, arrays: Mapping[str, np.ndarray], batch: tuple[int, ...] = ()) -> np.ndarray:
        parts = [
            arrays[key].reshape(*batch, math.prod(shape)) for key, shape in self.shapes.items()
        ]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def as_observed(self, arrays: Mapping[str, Any]) -> Any:
        """The inverse of `by_key`: the form in which the task itself gives an observation."""
        if not self.is_dict:
            return arrays[PLAIN_KEY]
        nested: dict[str, Any] = {}
        for key, array in arrays.items():
            *parents, leaf = key.split("/")
            level = nested
            for parent in parents:
                level = level.setdefault(parent, {})
            level[leaf] = array
        return nested

    def non_finite(self, rows: np.ndarray) -> str | None:
        """The first entry that is NaN or infinite, in words."""
        if np.isfinite(rows).all():
            return None
        where = tuple(np.argwhere(~np.isfinite(rows))[0])
        key, columns = next(item for item in self.columns.items() if where[-1] < item[1].stop)
        value = "NaN" if np.isnan(rows[where]) else "infinity"
        return f"{value} in {key!r} dimension {where[-1] - columns.start}"

    def to_json(self) -> dict[str, Any]:
        return {"shapes": self.shapes, "is_dict": self.is_dict}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Layout":
        return cls(
            {key: tuple(shape) for key, shape in stored["shapes"].items()}, stored["is_dict"]
        )


@dataclass(frozen=True, eq=False)
class ActionBounds:
    """The one place where actions change units. `low` and `high` have an action's shape."""

    low: np.ndarray
    high: np.ndarray

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def size(self) -> int:
        return self.low.size

    @cached_property
    def centre(self) -> np.ndarray:
        return self.low / 2 + self.high / 2

    @cached_property
    def radius(self) -> np.ndarray:
        return self.high / 2 - self.low / 2

    def to_task(self, unit: np.ndarray) -> np.ndarray:
        action = self.centre + self.radius * unit.reshape(unit.shape[:-1] + self.shape)
        return np.minimum(np.maximum(action, self.low), self.high).astype(self.low.dtype)

    def to_unit(self, actions: np.ndarray) -> np.ndarray:
        """A batch of actions as flat rows, clipped to [-1, 1]."""
        unit = (actions - self.centre) / np.where(self.radius > 0, self.radius, 1)
        return unit.reshape(len(actions), -1).clip(-1, 1).astype(np.float32)
