"""Prioritized replay (Schaul et al. 2015), with DDPGfD's bonus for demonstrations."""

import numpy as np
from jaxtyping import Float, Int

from secondhand.files.stored import Arrays
from secondhand.replay.settings import ReplaySettings
from secondhand.replay.sum_tree import SumTree

FLOOR = 1e-6  # a row without error can still be drawn


class Priorities:
    """Demonstrations hold the first `demo_slots` slots.

    A new row enters at the largest priority of the latest updates. The largest ever seen, as in
    the paper, would let one early outlier decide for the whole run.
    """

    def __init__(self, settings: ReplaySettings, slots: int, demo_slots: int) -> None:
        self._settings, self._demo_slots = settings, demo_slots
        self._tree = SumTree(slots)
        self._priority = np.zeros(slots, np.float32)  # zero marks a slot with no transition
        self._ranking = np.zeros(0, np.float32)  # every priority, ascending, when last sorted
        self._changes_since_sort = 0
        self._entry = 1.0

    def admit(self, slots: np.ndarray, is_transition: np.ndarray) -> None:
        self._set(slots, np.where(is_transition, self._entry, 0))

    def update(
        self,
        slots: Int[np.ndarray, "updates batch"],
        errors: Float[np.ndarray, "updates batch"],
        still_stored: np.ndarray,
    ) -> None:
        priority = errors + np.float32(FLOOR)
        unit = priority.max(axis=1, keepdims=True) if self._settings.scale_demo_bonus else 1
        priority = priority + (slots < self._demo_slots) * (self._settings.demo_bonus * unit)
        self._entry = float(priority.max())
        self._set(slots[still_stored], priority[still_stored])

    def draw(
        self, rng: np.random.Generator, shape: tuple[int, int], demos: bool, own: bool, step: int
    ) -> tuple[Int[np.ndarray, "updates batch"], Float[np.ndarray, "updates batch"]]:
        """One slot from each equal slice of the mass, and weights whose largest in a batch is 1."""
        boundary = 0.0 if demos and own else self._tree.mass[: self._demo_slots].sum()
        low, high = 0.0 if demos else boundary, self._tree.total if own else boundary
        position = (np.arange(shape[1]) + rng.random(shape)) / shape[1]
        slots = self._tree.find(low + position * (high - low))

        first = self._settings.importance_exponent
        beta = first + (1 - first) * min(step / self._settings.importance_steps, 1)
        mass = self._tree.mass[slots].astype(np.float32)
        return slots, (mass.min(axis=1, keepdims=True) / mass) ** np.float32(beta)

    def snapshot(self) -> Arrays:
        slots = np.flatnonzero(self._priority)
        filled = slots[-1] + 1 if len(slots) else 0
        return {
            "priority": self._priority[:filled],
            "mass": self._tree.mass[:filled].astype(np.float32),
            "ranking": self._ranking,
            "counters": np.array([self._changes_since_sort, self._entry]),
        }

    def restore(self, saved: Arrays) -> None:
        filled = len(saved["priority"])
        self._priority[:filled], self._ranking = saved["priority"], saved["ranking"]
        self._tree.set(np.arange(filled), saved["mass"])
        self._changes_since_sort, self._entry = int(saved["counters"][0]), saved["counters"][1]

    def _set(self, slots: np.ndarray, priority: np.ndarray) -> None:
        self._priority[slots] = priority
        if self._settings.priorities == "rank":
            self._changes_since_sort += len(slots)
            if self._changes_since_sort >= len(self._ranking):  # so a sort costs little per change
                filled = np.flatnonzero(self._priority)
                filled = filled[np.argsort(self._priority[filled])]
                self._ranking, self._changes_since_sort = self._priority[filled], 0
                self._tree.set(filled, self._mass(self._ranking))
        self._tree.set(slots, self._mass(self._priority[slots]))

    def _mass(self, priority: np.ndarray) -> np.ndarray:
        odds = priority
        if self._settings.priorities == "rank":
            # Equal priorities share the middle of their ranks.
            below = np.searchsorted(self._ranking, priority, side="left")
            through = np.searchsorted(self._ranking, priority, side="right")
            rank = len(self._ranking) + 0.5 - (below + through) / 2
            odds = 1 / np.maximum(rank, 1).astype(np.float32)
        return np.where(priority > 0, odds ** np.float32(self._settings.priority_exponent), 0)
