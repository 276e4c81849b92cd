"""Which columns of an observation are numbers, categories and pixels, and how each is fed in."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from secondhand.nets.conv import ImageShape, Pixels
from secondhand.nets.inputs import GoalColumns, Moments, Normaliser, features
from secondhand.spaces import Layout

MOST_CATEGORIES = 10_000  # a key with more is taken for numbers
PIXEL_FLOOR = 0.1  # of full brightness: the least that a pixel is divided by

Span = tuple[int, int]  # not a slice, which cannot be hashed before Python 3.12


class Inputs(NamedTuple):
    vector: Any
    images: tuple[Pixels, ...] = ()


class Image(NamedTuple):
    span: Span
    shape: ImageShape  # of one observation
    brightest: float


class Category(NamedTuple):
    column: int
    first: int
    options: int


@dataclass(frozen=True)
class Encoding:
    """It takes rows of `history` observations side by side, oldest first, in NumPy or JAX."""

    keys: tuple[tuple[str, Span], ...]
    width: int
    history: int
    goal: tuple[Span, ...]
    numbers: tuple[Span, ...]
    """Among the `features`, which end with any offset to the goal."""
    categories: tuple[Category, ...]
    images: tuple[Image, ...]

    @classmethod
    def of(cls, layout: Layout, history: int, goal_offset: bool) -> "Encoding":
        numbers, categories, images = [], [], []
        for key, span in layout.spans:
            ranges = layout.categories.get(key, ())
            if key in layout.images:
                images.append(Image(span, _image_shape(layout.shapes[key]), layout.images[key]))
            elif 0 < sum(count for _, count in ranges) <= MOST_CATEGORIES:
                categories += [Category(span[0] + i, *entry) for i, entry in enumerate(ranges)]
            else:
                numbers.append(span)
        goal = tuple((part.start, part.stop) for part in layout.goal_columns or () if goal_offset)
        numbers += [(layout.width, layout.width + stop - start) for start, stop in goal[:1]]
        parts = (*numbers,), (*categories,), (*images,)
        return cls(layout.spans, layout.width, history, goal, *parts)

    @cached_property
    def goal_columns(self) -> GoalColumns:
        return (slice(*self.goal[0]), slice(*self.goal[1])) if self.goal else None

    def latest(self, rows: Any) -> Any:
        """The features of each row's newest observation, which is what `Moments` follow."""
        return features(rows[..., -self.width :], self.goal_columns)

    def normaliser(self, moments: Moments | None = None) -> Normaliser:
        """With no moments, numbers are left alone and pixels run from 0 to 1."""
        moments = moments or Moments.empty(len(self.latest(np.zeros(self.width))))
        normaliser = moments.normaliser()
        for image in self.images:
            scale = normaliser.scale[slice(*image.span)]
            floor = image.brightest * (PIXEL_FLOOR if normaliser.is_fitted else 1)
            np.maximum(scale, floor, out=scale)
        return normaliser

    def __call__(self, rows: Any, normaliser: Normaliser) -> Inputs:
        if self.history == 1 and not (self.categories or self.images):
            return Inputs(normaliser(features(rows, self.goal_columns)))
        windows = rows.reshape(*rows.shape[:-1], self.history, self.width)
        return self.by_key({key: windows[..., slice(*span)] for key, span in self.keys}, normaliser)

    def example(self) -> Inputs:
        return self(np.zeros(self.history * self.width, np.float32), self.normaliser())

    def by_key(self, arrays: Mapping[str, Any], normaliser: Normaliser) -> Inputs:
        """Each array ends in history × columns. Keys that it does not know go unread."""

        def columns(start: int, stop: int) -> Any:
            for key, (first, end) in self.keys:
                if first <= start and stop <= end:
                    return arrays[key][..., start - first : stop - first]
            return columns(*self.goal[1]) - columns(*self.goal[0])

        some = arrays[self.keys[0][0]]
        xp, batch = some.__array_namespace__(), some.shape[:-2]
        parts = [xp.zeros((*batch, self.history, 0), dtype=xp.float32)]
        parts += [normaliser.part(*span)(columns(*span)) for span in self.numbers]
        parts += [
            (columns(column, column + 1) == xp.arange(first, first + count)).astype(xp.float32)
            for column, first, count in self.categories
        ]
        vector = xp.concat(parts, axis=-1)
        images = []
        for span, shape, _ in self.images:
            stacked = self.history * shape[0], *shape[1:]
            mean, scale = (
                xp.tile(each, (self.history,)).reshape(1, *stacked)
                for each in normaliser.part(*span)[:2]
            )
            images.append(Pixels(columns(*span).reshape(*batch, *stacked), mean, scale))
        return Inputs(vector.reshape(*batch, self.history * vector.shape[-1]), tuple(images))


def _image_shape(shape: tuple[int, ...]) -> ImageShape:
    """Height and width are the two longest neighbouring axes, wherever the channels are."""
    axis = max(range(len(shape) - 1), key=lambda axis: min(shape[axis : axis + 2]))
    return math.prod(shape[:axis]), shape[axis], shape[axis + 1], math.prod(shape[axis + 2 :])
