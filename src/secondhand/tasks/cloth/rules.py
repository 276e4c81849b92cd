"""When a towel counts as folded or hung. Each rule looks at every vertex, so a heap meets none."""

import numpy as np
from jaxtyping import Float

Towel = Float[np.ndarray, "rows columns 3"]

TOLERANCE = 0.04
LEAST_SPAN = 0.75  # of a side, between neighbouring corners
HIGHEST_FOLD = 0.06
CLEARANCE = 0.05  # of a hung towel, above the table
OVERHANG = 0.05  # below the bar, on each side of it
LEAST_DRAPE = 0.5  # of a side, along the bar


def is_folded_diagonally(towel: Towel, side: float) -> bool:
    """Either pair of opposite corners meets, and so do the halves on each side of the crease."""
    ring = towel[[0, 0, -1, -1], [0, -1, -1, 0]]
    if not _is_flat(towel) or _gaps(ring, np.roll(ring, 1, axis=0)).min() < LEAST_SPAN * side:
        return False
    mirrored = (_gaps(half, half.swapaxes(0, 1)) for half in (towel, towel[::-1]))
    return any(max(gaps[0, -1], gaps.mean()) < TOLERANCE for gaps in mirrored)


def is_folded_to_tape(towel: Towel, side: float, row: int, flat: Towel) -> bool:
    """The first row lies on the tape, over the rest, which is still where it lay `flat`.

    The tape runs under `row` of the flat towel.
    """
    across = (flat[-1, 0] - flat[0, 0]) / side
    from_tape = (towel[0, [0, -1]] - flat[row, 0]) @ across
    spans = _gaps(towel[[0, -1], 0], towel[[0, -1], -1])
    flap = towel[: row + 1]
    return bool(
        _is_flat(towel)
        and abs(from_tape).max() < TOLERANCE
        and spans.min() >= LEAST_SPAN * side
        and _gaps(towel[-1], flat[-1]).max() < TOLERANCE
        and _gaps(flap, flap[::-1]).mean() < TOLERANCE
    )


def is_hung(towel: Towel, side: float, bar: np.ndarray) -> bool:
    """Clear of the table, hanging on both sides of a bar that runs along x, and spread along it."""
    x, y, z = (towel.reshape(-1, 3) - bar).T
    below = z < -OVERHANG
    return bool(
        towel[..., 2].min() >= CLEARANCE
        and (below & (y < 0)).any()
        and (below & (y > 0)).any()
        and np.ptp(x) >= LEAST_DRAPE * side
    )


def _is_flat(towel: Towel) -> bool:
    return bool(towel[..., 2].max() < HIGHEST_FOLD)


def _gaps(these: np.ndarray, those: np.ndarray) -> np.ndarray:
    return np.linalg.norm(these - those, axis=-1)
