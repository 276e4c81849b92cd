"""SOAP (Vyas et al. 2024): Adam, in the principal axes of each layer's gradients.

Planes and counts make strongly correlated inputs. Plain Adam crawls on those, or at a higher rate
kills most of the first layer's units.
"""

from typing import Any, NamedTuple

import numpy as np

MOMENTUM, MEMORY = 0.9, 0.99
WIDEST = 1024  # a side longer than this keeps its own axes


class Moments(NamedTuple):
    """For one matrix. `mean` and `square` lie along the `axes` of its rows and of its columns."""

    mean: Any
    square: Any
    spreads: tuple[Any, Any]
    axes: tuple[Any, Any]

    @classmethod
    def start(cls, matrix: np.ndarray) -> "Moments":
        def pair(scale: float) -> tuple[Any, Any]:
            rows, columns = (
                scale * np.eye(side, dtype=np.float32) if side <= WIDEST else None
                for side in matrix.shape
            )
            return rows, columns

        return cls(np.zeros_like(matrix), np.zeros_like(matrix), pair(0), pair(1))

    def direction(self, gradient: Any, step: Any) -> tuple[Any, "Moments"]:
        """Which way is uphill at `step`, counted from 1."""
        turned = _onto(gradient, *self.axes)
        mean = MOMENTUM * self.mean + (1 - MOMENTUM) * turned
        square = MEMORY * self.square + (1 - MEMORY) * turned**2
        scaled = mean / (1 - MOMENTUM**step) / ((square / (1 - MEMORY**step)) ** 0.5 + 1e-7)
        rows, columns = (
            None if spread is None else MEMORY * spread + one @ one.T
            for spread, one in zip(self.spreads, (gradient, gradient.T), strict=True)
        )
        back = (None if axes is None else axes.T for axes in self.axes)
        return _onto(scaled, *back), Moments(mean, square, (rows, columns), self.axes)

    def realigned(self) -> "Moments":
        """With the axes that the gradients have now. In NumPy, and only now and then."""
        rows, columns = (None if one is None else np.linalg.eigh(one)[1] for one in self.spreads)
        turns = [
            None if new is None else old.T @ new
            for old, new in zip(self.axes, (rows, columns), strict=True)
        ]
        square = _onto(self.square, *(None if turn is None else turn**2 for turn in turns))
        return Moments(_onto(self.mean, *turns), square, self.spreads, (rows, columns))


def _onto(matrix: Any, rows: Any, columns: Any) -> Any:
    matrix = matrix if rows is None else rows.T @ matrix
    return matrix if columns is None else matrix @ columns
