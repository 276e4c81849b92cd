"""Whether a replay fits in this machine's memory, which it takes only as it fills."""

import numpy as np
import psutil

from secondhand.errors import InputError
from secondhand.replay.replay import action_width
from secondhand.replay.store import Store
from secondhand.spaces import Actions, Layout

USUAL_BYTES = 7.1e9  # of images: a million Atari screens


def usual_capacity(layout: Layout, capacity: int) -> int:
    """Fewer rows where images are large."""
    row = layout.width * np.dtype(layout.dtype).itemsize
    return min(capacity, int(USUAL_BYTES / row)) if layout.images else capacity


def refuse_unless_room(capacity: int, layout: Layout, actions: Actions, steps: int) -> None:
    row = Store.row_bytes(layout.width, action_width(actions), layout.dtype)
    memory = psutil.virtual_memory().total
    if row * min(capacity, steps) > 0.8 * memory or row * capacity > memory:
        raise InputError(
            f"A replay of {capacity:,} rows takes {row * capacity / 1e9:,.1f} GB, and this machine "
            f"has {memory / 1e9:.1f} GB. A run with --set capacity={int(0.5 * memory / row)} would "
            "fit."
        )
