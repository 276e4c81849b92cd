"""Drawing slots in proportion to their mass."""

import numba
import numpy as np

FAN = 8  # a node's children fill one cache line, and a million slots are seven levels deep


class SumTree:
    """Sums are float64, and each is recomputed from its children, so rounding never builds up."""

    def __init__(self, slots: int) -> None:
        widths = [-(-slots // FAN) * FAN]
        while widths[-1] > FAN:
            widths.append(-(-widths[-1] // FAN**2) * FAN)
        self._levels = np.cumsum([0, *widths])  # where each level starts, leaves first
        self._nodes = np.zeros(self._levels[-1] + 1)
        self.mass = self._nodes[:slots]

    @property
    def total(self) -> float:
        return float(self._nodes[-1])

    def set(self, slots: np.ndarray, mass: np.ndarray) -> None:
        """Of a slot given twice, the later mass stays."""
        _set(self._nodes, self._levels, slots, mass.astype(np.float64))

    def find(self, targets: np.ndarray) -> np.ndarray:
        """The slots at which the running total passes `targets`. Never one with no mass."""
        return _find(self._nodes, self._levels, targets.ravel()).reshape(targets.shape)


@numba.njit(cache=True, nogil=True)
def _set(nodes: np.ndarray, levels: np.ndarray, slots: np.ndarray, mass: np.ndarray) -> None:
    for index, slot in enumerate(slots):
        nodes[slot] = mass[index]
    changed = slots
    for level in range(len(levels) - 1):
        changed = changed // FAN
        parents = (levels[level + 1] - levels[level]) // FAN
        if parents < len(changed):
            changed = np.arange(parents)
        for parent in changed:
            total = 0.0
            for child in range(FAN):
                total += nodes[levels[level] + parent * FAN + child]
            nodes[levels[level + 1] + parent] = total


@numba.njit(cache=True, nogil=True)
def _find(nodes: np.ndarray, levels: np.ndarray, targets: np.ndarray) -> np.ndarray:
    found = np.zeros(len(targets), np.int64)
    left = targets.copy()
    for level in range(len(levels) - 2, -1, -1):  # level by level, so that cache misses overlap
        for index in range(len(targets)):
            first = found[index] * FAN
            chosen, passed, before = 0, 0.0, 0.0
            for child in range(FAN):
                mass = nodes[levels[level] + first + child]
                reached = (mass > 0) & (before <= left[index])
                chosen = child if reached else chosen
                passed = before if reached else passed
                before += mass
            found[index] = first + chosen
            left[index] -= passed
    return found
