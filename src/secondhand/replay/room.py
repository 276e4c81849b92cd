"""How much of this machine's memory a replay, and a burst drawn from it, may take."""

import math

import numpy as np
import psutil

from secondhand.errors import InputError
from secondhand.replay.frames import goal_pictures
from secondhand.replay.replay import action_width
from secondhand.replay.store import Store
from secondhand.spaces import Actions, Layout

USUAL_BYTES = 7.1e9  # a million Atari screens
# More updates than fit are made in several bursts.
MOST_BURST_ROWS = 2**16
MOST_BURST_PIXELS = 2**26
MOST_BURST_NUMBERS = 2**25


def usual_capacity(layout: Layout, capacity: int) -> int:
    """Fewer rows where observations are large."""
    return min(capacity, int(USUAL_BYTES / _observation_bytes(layout)))


def refuse_unless_room(capacity: int, layout: Layout, actions: Actions, steps: int) -> None:
    row = _observation_bytes(layout) + Store.other_bytes(action_width(actions))
    memory = psutil.virtual_memory().total
    if row * min(capacity, steps) > 0.8 * memory or row * capacity > memory:
        raise InputError(
            f"A replay of {capacity:,} rows takes {row * capacity / 1e9:,.1f} GB, and this machine "
            f"has {memory / 1e9:.1f} GB. A run with --set capacity={int(0.5 * memory / row)} would "
            "fit."
        )


def burst_rows(layout: Layout, observations: int) -> int:
    """How many rows, each of so many observations, a burst of updates may hold."""
    entries = observations * layout.width
    if layout.images:
        return MOST_BURST_PIXELS // entries
    return min(MOST_BURST_NUMBERS // entries, MOST_BURST_ROWS)


def _observation_bytes(layout: Layout) -> int:
    stored, frames = layout.without(layout.frames), {*layout.frames} - {*goal_pictures(layout)}
    pictures = sum(math.prod(layout.shapes[key]) for key in frames)
    return stored.width * np.dtype(stored.dtype).itemsize + pictures
