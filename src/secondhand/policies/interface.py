"""What a policy observes and controls, whatever computes its actions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.files.stored import Arrays
from secondhand.spaces import ActionBounds, Actions, Choices, Layout, by_key

_KNOTS = ("low", "inner_low", "inner_high", "high")
_PLAIN = ("task", "control_period", "history", "screen", "test_epsilon")


@dataclass(frozen=True, eq=False)
class Interface:
    layout: Layout
    bounds: Actions
    task: str | None = None
    control_period: float | None = None
    """Seconds between actions."""
    history: int = 1
    """How many of the latest observations it sees at once."""
    screen: str | None = None
    """How an Atari game's frames are prepared."""
    test_epsilon: float = 0.0
    """The share of random actions when it is scored."""

    def __str__(self) -> str:
        window = f"the last {self.history} of " * (self.history > 1)
        return f"{window}{self.layout} -> {self._acts_in}, {self.task}"

    @property
    def _acts_in(self) -> Choices | tuple:
        return self.bounds if isinstance(self.bounds, Choices) else self.bounds.shape

    def refuse_unless_fits(self, task: str, layout: Layout, actions: Choices | tuple) -> None:
        """`actions` is the task's choices, or the shape of its continuous actions."""
        observes_alike = self.layout.shapes.items() <= layout.shapes.items() and all(
            layout.categories.get(key) == ranges for key, ranges in self.layout.categories.items()
        )
        if not observes_alike or self._acts_in != actions:
            raise InputError(
                f"The policy observes {self.layout} and acts in {self._acts_in}, but {task} has "
                f"{layout} and {actions}."
            )

    def rows(self, observation: Any) -> np.ndarray:
        """A user's observation, or a batch, flattened and checked."""
        layout = self.layout
        shapes = layout.shapes
        try:
            arrays = by_key(observation)
            key, shape = next(iter(shapes.items()))
            batch = arrays[key].shape[: arrays[key].ndim - len(shape)]
            fits = all(arrays[key].shape == batch + shape for key, shape in shapes.items())
            problem = layout.misfit(arrays) if fits else None
            rows = layout.flatten(arrays, batch) if fits and not problem else None
        except (KeyError, TypeError, ValueError):
            problem = rows = None
        if rows is None and not problem:
            raise InputError(
                f"This policy takes numbers of shape {layout.as_observed(shapes)}, or a "
                f"batch of them, not {_shapes(observation)}."
            )
        if rows is None or (problem := layout.non_finite(rows)):
            raise InputError(f"The observation has {problem}.")
        return rows

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        header = {"layout": self.layout.to_json()} | {name: vars(self)[name] for name in _PLAIN}
        if isinstance(self.bounds, Choices):
            return header | {"choices": [self.bounds.count, self.bounds.start]}, {}
        return header, {f"action/{name}": getattr(self.bounds, name) for name in _KNOTS}

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Arrays) -> "Interface":
        bounds: Actions
        if "choices" in header:
            bounds = Choices(*header["choices"])
        else:
            bounds = ActionBounds(*(arrays[f"action/{name}"] for name in _KNOTS))
        plain = {name: header[name] for name in _PLAIN if name in header}
        return cls(Layout.from_json(header["layout"]), bounds, **plain)


def _shapes(observation: Any) -> Any:
    if isinstance(observation, Mapping):
        return {key: _shapes(value) for key, value in observation.items()}
    return np.array(observation, dtype=object).shape
