"""The parts of the networks that only grids have."""

from typing import Any

from secondhand.observer.grids import BEARINGS, RINGS, Grid, pooled
from secondhand.observer.layers import Tape, Weights, dense, log_softmax, relu, sigmoid

FOCUS_GAIN, UNEXPLORED_GAIN = 3, 4  # bring these inputs to the scale of the others


class Scene:
    """The frames of some rows: as they are, and after `recall`, as the agent remembers them."""

    def __init__(self, grid: Grid, weights: Weights, planes: Any) -> None:
        self.xp = planes.__array_namespace__()
        self.grid, self.weights, self.planes = grid, weights, planes
        self.bearings = grid.bearings(planes)
        self.described = grid.describe(planes, self.bearings)
        self.remembered: Any = None

    def encoded(self) -> Any:
        return dense(self.weights["grid"], _flat(self.described))

    def approaches(self, chosen: Any) -> Any:
        """How the action bears on each plane, with the same weights for all of them."""
        ways = dense(self.weights["approach"], chosen).reshape(len(chosen), BEARINGS, -1)
        return _flat(relu(self.described[..., :BEARINGS] @ ways))

    def glimpse(self, character: Any, temper: Any, reach: int | None) -> Any:
        """Rows × 1 × cells: how well the agent sees each, in a square around it.

        With no `reach`, that and how sharply its sight ends are inferred from its character.
        """
        distance = RINGS + 1 - self.bearings[:, :RINGS].sum(axis=1, keepdims=True)
        if reach is not None:
            return (distance <= reach).astype(distance.dtype)
        sight = dense(self.weights["sight"], character, temper / 4)
        return sigmoid(sight[:, 1:, None] * (sight[:, :1, None] - distance))

    def recall(self, name: str, glimpse: Any, goes_on: Any, tape: Tape) -> Any:
        """The spatial part of the mental state, in place of the paper's convolutional LSTM.

        Each cell keeps its planes as last glimpsed, and one more for having been glimpsed at all.
        Gives how much of each plane the agent has just seen vanish.
        """
        marked = self.xp.concat([self.planes, self.xp.ones_like(glimpse)], axis=1)
        self.remembered = tape.running(name, goes_on[:, None] * (1 - glimpse), glimpse * marked)
        vanished = relu(tape.previous("planes", self.planes) - self.planes)
        return (vanished @ glimpse.mT)[..., 0] * goes_on

    def outlook(self, temper: Any, seen: Any) -> list[Any]:
        """What the agent has to go on. The plane that matters to it is read alike, whichever."""
        known, parts = self.described, list[Any]()
        if self.remembered is not None:
            is_empty = self.planes.sum(axis=1, keepdims=True) == 0
            unexplored = UNEXPLORED_GAIN * (1 - self.remembered[:, -1:]) * is_empty
            known = pooled(self.remembered[:, :-1], self.bearings)
            parts = [_flat(known), _flat(pooled(unexplored, self.bearings))]
        focus = self.xp.exp(log_softmax(dense(self.weights["focus"], temper, seen)))
        focused = FOCUS_GAIN * (focus[..., None] * known).sum(axis=1)
        return [*parts, focused, self.grid.whereabouts(self.planes)]

    def layers(self) -> Any:
        """Everything known about each cell, for the heads that point at cells."""
        if self.remembered is None:
            return self.planes
        return self.xp.concat([self.planes, self.remembered], axis=1)


def _flat(x: Any) -> Any:
    return x.reshape(len(x), -1)
