"""Between a task's units and the networks': observations as flat rows, actions in [-1, 1]."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from secondhand.errors import unknown

PLAIN_KEY = "observation"
"""The key under which an observation that is one array, not a dict, is kept."""
ACHIEVED, DESIRED = "achieved_goal", "desired_goal"
GOAL_PREFIX = "goal_"
"""`goal_image` is `image` as it would look with the goal achieved."""


def by_key(observation: Any) -> dict[str, np.ndarray]:
    """Any observation as a flat dict of arrays."""
    return {key: np.asarray(part) for key, part in flat_dict(observation).items()}


def flat_dict(whole: Any) -> dict[str, Any]:
    """The parts of an observation, or of its space. Nested keys are joined with a slash."""
    if not isinstance(whole, Mapping):
        return {PLAIN_KEY: whole}
    parts = {}
    for key, value in whole.items():
        if isinstance(value, Mapping):
            parts.update({f"{key}/{inner}": part for inner, part in flat_dict(value).items()})
        else:
            parts[key] = value
    return parts


def nested_dict(parts: Mapping[str, Any], whole: Collection[str] = ()) -> dict[str, Any]:
    """A level of dicts for each slash in a key, unless it is among those to keep `whole`."""
    nested: dict[str, Any] = {}
    for key, part in parts.items():
        *parents, leaf = [key] if key in whole else key.split("/")
        level = nested
        for parent in parents:
            level = level.setdefault(parent, {})
        level[leaf] = part
    return nested


def is_image(shape: tuple[int, ...]) -> bool:
    """Whether one observation of this shape is large enough for convolutions."""
    return len(shape) in (2, 3, 4) and sorted(shape)[-2] >= 16 and math.prod(shape) >= 1024


@dataclass(frozen=True)
class Layout:
    """Where each key of an observation lies in its flat row: float32, or bytes if all are."""

    shapes: dict[str, tuple[int, ...]]
    is_dict: bool
    categories: dict[str, tuple[tuple[int, int], ...]] = field(default_factory=dict)
    """For each key whose entries name a category: every entry's first value, and its count."""
    images: dict[str, float] = field(default_factory=dict)
    """For each key that is an image: its brightest value."""
    is_bytes: bool = False
    frames: tuple[str, ...] = ()
    """The images that are bytes, where other keys are not. Replay keeps them apart."""

    @classmethod
    def of(cls, examples: Mapping[str, Any], is_dict: bool, **details: Any) -> "Layout":
        """From anything that has the shape and dtype of each key."""
        shapes = {key: tuple(examples[key].shape) for key in sorted(examples)}
        in_bytes = {key: examples[key].dtype == np.uint8 for key in shapes if is_image(shapes[key])}
        images = {key: 255.0 if is_bytes else 1.0 for key, is_bytes in in_bytes.items()}
        is_bytes = len(images) == len(shapes) and all(in_bytes.values())
        apart = (key for key in images if in_bytes[key] and key not in (ACHIEVED, DESIRED))
        frames = () if is_bytes else tuple(apart)
        return cls(shapes, is_dict, images=images, is_bytes=is_bytes, frames=frames, **details)

    def only(self, keys: Collection[str]) -> "Layout":
        """The layout of some keys; of all, if none is named."""
        for key in keys:
            if key not in self.shapes:
                raise unknown("observation key", key, self.shapes)
        return self.without([key for key in self.shapes if keys and key not in keys])

    def privileged(self, seen: "Layout") -> "Layout | None":
        """The state: every key but the images, if one who sees only `seen` lacks any of those."""
        state = self.without(self.images)
        return state if state.shapes.keys() - seen.shapes.keys() else None

    def without(self, keys: Collection[str]) -> "Layout":
        def kept(by_key: Mapping[str, Any]) -> dict[str, Any]:
            return {key: value for key, value in by_key.items() if key not in keys}

        shapes, frames = kept(self.shapes), tuple(key for key in self.frames if key not in keys)
        is_bytes = self.is_bytes or 0 < len(frames) == len(shapes)
        details = kept(self.categories), kept(self.images), is_bytes, () if is_bytes else frames
        return Layout(shapes, self.is_dict, *details)

    def __str__(self) -> str:
        counts = {key: [count for _, count in ranges] for key, ranges in self.categories.items()}
        return f"{self.shapes}" + f" with categories {counts}" * bool(counts)

    @property
    def dtype(self) -> type:
        return np.uint8 if self.is_bytes else np.float32

    @cached_property
    def columns(self) -> dict[str, slice]:
        columns, start = {}, 0
        for key, shape in self.shapes.items():
            columns[key] = slice(start, start + math.prod(shape))
            start = columns[key].stop
        return columns

    @cached_property
    def spans(self) -> tuple[tuple[str, tuple[int, int]], ...]:
        """`columns` in a form that can be hashed."""
        return tuple((key, (part.start, part.stop)) for key, part in self.columns.items())

    @cached_property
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
        casting: Any = "unsafe" if self.is_bytes else "same_kind"
        return np.concatenate(parts, axis=-1, dtype=self.dtype, casting=casting)

    def split(self, rows: Any) -> dict[str, Any]:
        """Each key's columns."""
        return {key: rows[..., columns] for key, columns in self.columns.items()}

    def narrowed(self, windows: np.ndarray, other: "Layout") -> np.ndarray:
        """Rows of this layout, one or several side by side, as rows of some of its keys."""
        if other.spans == self.spans:
            return windows
        rows = windows.reshape(*windows.shape[:-1], -1, self.width)
        return other.flatten(self.split(rows), rows.shape[:-1]).reshape(*windows.shape[:-1], -1)

    def as_observed(self, arrays: Mapping[str, Any], whole: Collection[str] = ()) -> Any:
        """The inverse of `by_key`. Keys in `whole` had their slashes to begin with."""
        return nested_dict(arrays, whole) if self.is_dict else arrays[PLAIN_KEY]

    def misfit(self, arrays: Mapping[str, np.ndarray]) -> str | None:
        """The first entry that is none of its categories, or no byte though it should be."""
        in_bytes = dict.fromkeys(self.shapes if self.is_bytes else self.frames, ((0, 256),))
        for key, entries in (self.categories | in_bytes).items():
            if key in in_bytes and arrays[key].dtype == np.uint8:
                continue
            first, count = np.array(entries).T
            values = arrays[key].reshape(-1, len(first))
            fits = (values >= first) & (values < first + count) & (values == values.round())
            if not fits.all():
                row, entry = np.argwhere(~fits)[0]
                span = f"{first[entry]} to {first[entry] + count[entry] - 1}"
                return f"{values[row, entry]:g} in {key!r}, which takes whole numbers from {span}"
        return None

    def non_finite(self, rows: np.ndarray) -> str | None:
        """The first entry that is NaN or infinite, in words."""
        if self.is_bytes or np.isfinite(rows).all():
            return None
        where = tuple(np.argwhere(~np.isfinite(rows))[0])
        key, columns = next(item for item in self.columns.items() if where[-1] < item[1].stop)
        value = "NaN" if np.isnan(rows[where]) else "infinity"
        return f"{value} in {key!r} dimension {where[-1] - columns.start}"

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Layout":
        return cls(
            {key: tuple(shape) for key, shape in stored["shapes"].items()},
            stored["is_dict"],
            {key: tuple(map(tuple, each)) for key, each in stored.get("categories", {}).items()},
            stored.get("images", {}),
            stored.get("is_bytes", False),
            tuple(stored.get("frames", ())),
        )


@dataclass(frozen=True)
class Choices:
    """Discrete actions. A learner numbers them from 0, and the task from `start`."""

    count: int
    start: int = 0

    def __str__(self) -> str:
        return f"the choices {self.start} to {self.start + self.count - 1}"

    @property
    def shape(self) -> tuple[int, ...]:
        return ()

    def to_task(self, index: Any) -> Any:
        return index + self.start

    def to_unit(self, actions: np.ndarray) -> np.ndarray:
        return actions.reshape(-1).astype(np.int32) - self.start


@dataclass(frozen=True, eq=False)
class ActionBounds:
    """The one place where actions change units. Every array has an action's shape.

    The map is piecewise linear: -1, -½, ½ and 1 become `low`, `inner_low`, `inner_high`, `high`.
    """

    low: np.ndarray
    inner_low: np.ndarray
    inner_high: np.ndarray
    high: np.ndarray

    @classmethod
    def linear(cls, low: np.ndarray, high: np.ndarray) -> "ActionBounds":
        return cls(low, 0.75 * low + 0.25 * high, 0.25 * low + 0.75 * high, high)

    def focused_on(self, actions: np.ndarray) -> "ActionBounds":
        """Where `actions` keep to a narrow band, give that band the middle half of [-1, 1].

        A gripper that opens at 0.05 and closes at -0.005 is otherwise lost in the noise. The
        rest of the range stays within reach.
        """
        inside = actions.clip(self.low, self.high).astype(self.low.dtype)
        least, most = inside.min(axis=0), inside.max(axis=0)
        band, span = most - least, self.high - self.low
        narrow = (band > 1e-4 * span) & (band < span / 4)
        inner = np.where(narrow, least, self.inner_low), np.where(narrow, most, self.inner_high)
        return ActionBounds(self.low, *inner, self.high)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.low.shape

    @property
    def size(self) -> int:
        return self.low.size

    @cached_property
    def pieces(self) -> tuple[tuple[float, float, np.ndarray], ...]:
        """Where in [-1, 1] each straight piece starts and ends, and its slope."""
        return (
            (-1.0, -0.5, 2 * (self.inner_low - self.low)),
            (-0.5, 0.5, self.inner_high - self.inner_low),
            (0.5, 1.0, 2 * (self.high - self.inner_high)),
        )

    def to_task(self, unit: np.ndarray) -> np.ndarray:
        unit = unit.reshape(unit.shape[:-1] + self.shape)
        action = self.low
        for start, end, slope in self.pieces:
            action = action + slope * (np.minimum(np.maximum(unit, start), end) - start)
        return np.minimum(action, self.high).astype(self.low.dtype)

    def to_unit(self, actions: np.ndarray) -> np.ndarray:
        """A batch of actions as flat rows, clipped to [-1, 1]."""
        unit = np.full(actions.shape, -1, np.float32)
        starts = self.low, self.inner_low, self.inner_high
        for first, (start, end, slope) in zip(starts, self.pieces, strict=True):
            covered = ((actions - first) / np.where(slope > 0, slope, 1)).clip(0, end - start)
            is_passed = (actions > first) | (start == -1)  # a flat end is met at its inner edge
            unit += np.where(slope > 0, covered, (end - start) * is_passed)
        return unit.reshape(len(actions), -1)


Actions = ActionBounds | Choices
