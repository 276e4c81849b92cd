"""Images that arrive beside other observations, kept as bytes and only once."""

import math
from collections.abc import Collection, Mapping

import numpy as np

from secondhand.files.stored import Arrays
from secondhand.spaces import GOAL_PREFIX, Layout


def goal_pictures(layout: Layout) -> dict[str, str]:
    """Each image of a goal, with the image that shows what has been achieved."""
    shapes = {key: layout.shapes[key] for key in layout.frames if layout.goal_columns}
    return {
        GOAL_PREFIX + key: key for key in shapes if shapes.get(GOAL_PREFIX + key) == shapes[key]
    }


class Frames:
    """A picture for each slot and key. Slots that share a goal share one picture of it."""

    def __init__(self, layout: Layout, keys: Collection[str], slots: int) -> None:
        self.goals = {key: now for key, now in goal_pictures(layout).items() if key in keys}
        needed = {*keys, *self.goals.values()}
        self.sizes = {key: math.prod(layout.shapes[key]) for key in layout.frames if key in needed}
        self._pictures: Arrays = {
            key: np.empty(slots, object) if key in self.goals else np.zeros((slots, size), np.uint8)
            for key, size in self.sizes.items()
        }
        self._latest = {key: np.zeros(self.sizes[key], np.uint8) for key in self.goals}

    def write(self, slots: Collection[int], pictures: Mapping[str, np.ndarray]) -> None:
        for key, kept in self._pictures.items():
            for slot, picture in zip(slots, pictures[key].reshape(len(slots), -1), strict=True):
                if key in self.goals and not np.array_equal(picture, self._latest[key]):
                    self._latest[key] = picture.astype(np.uint8)
                kept[slot] = self._latest.get(key, picture)

    def read(self, key: str, slots: np.ndarray) -> np.ndarray:
        taken = self._pictures[key].take(slots, axis=0)
        return np.stack([*taken.flat]).reshape(*slots.shape, -1) if key in self.goals else taken
