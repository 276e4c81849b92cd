"""Which of the stored rows a batch is made of."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float, Int

from secondhand.replay.hindsight import Hindsight
from secondhand.replay.settings import ReplaySettings
from secondhand.replay.store import OWN, Store

if TYPE_CHECKING:
    from secondhand.replay.priorities import Priorities

Selected = tuple[Int[np.ndarray, "updates rows"], Float[np.ndarray, "updates rows"]]
"""Slots, and their importance weights."""


@dataclass(frozen=True)
class Selection:
    settings: ReplaySettings
    store: Store
    demo_slots: int
    """Demonstrations hold the first so many."""
    priorities: "Priorities | None"
    hindsight: Hindsight | None

    def batches(self, rng: np.random.Generator, updates: int, step: int) -> Selected:
        size, share = self.settings.batch_size, self.settings.demo_share
        parts = [(size, True, True)]
        if share is not None and self.demo_slots and self.store.written[OWN:].max() > 1:
            demo_rows = round(share * size)
            parts = [(demo_rows, True, False), (size - demo_rows, False, True)]
        drawn = [self._draw(rng, (updates, n), demos, own, step) for n, demos, own in parts if n]
        slots, weights = (np.concatenate(arrays, axis=1) for arrays in zip(*drawn, strict=True))
        return slots, weights

    def unprioritised(
        self, rng: np.random.Generator, count: int, demos: bool = True, own: bool = True
    ) -> np.ndarray:
        slots = self.uniform(rng, count, demos, own)
        if self.hindsight and self.settings.moving_share:
            self.hindsight.favour_movement(self.store, slots, self.settings.moving_share, rng)
        return slots

    def uniform(
        self, rng: np.random.Generator, count: int, demos: bool = True, own: bool = True
    ) -> np.ndarray:
        """Slots that hold transitions, all equally likely."""
        store = self.store
        filled = np.minimum(store.written, store.sizes)
        ends = np.cumsum(filled)
        low, high = 0 if demos else self.demo_slots, ends[-1] if own else self.demo_slots
        slots, missing = np.empty(count, np.int64), np.arange(count)
        while len(missing):
            drawn = rng.integers(low, high, len(missing))
            unfilled_before = store.offsets - (ends - filled)
            slots[missing] = drawn + unfilled_before[np.searchsorted(ends, drawn, side="right")]
            missing = missing[store.steps_left(*store.locate(slots[missing])) == 0]
        return slots

    def _draw(
        self, rng: np.random.Generator, shape: tuple[int, int], demos: bool, own: bool, step: int
    ) -> Selected:
        if self.priorities:
            return self.priorities.draw(rng, shape, demos, own, step)
        slots = self.unprioritised(rng, shape[0] * shape[1], demos, own)
        return slots.reshape(shape), np.ones(shape, np.float32)
