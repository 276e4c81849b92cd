"""A trained policy: raw observations in, actions in the task's units out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.files.stored import Arrays, Format
from secondhand.nets import mlp
from secondhand.nets.inputs import GoalColumns, Normaliser, features
from secondhand.spaces import ActionBounds, Layout, by_key

FORMAT = Format("policy", 1)
_KNOTS = ("low", "inner_low", "inner_high", "high")


@dataclass(frozen=True, eq=False)
class Interface:
    """What a policy observes and controls."""

    layout: Layout
    bounds: ActionBounds
    task: str | None = None
    control_period: float | None = None
    """Seconds between actions."""

    def refuse_unless_fits(self, task: str, layout: Layout, action_shape: tuple[int, ...]) -> None:
        ours = [*self.layout.shapes.items()], self.bounds.shape
        if ours != ([*layout.shapes.items()], action_shape):
            raise InputError(
                f"The policy observes {self.layout.shapes} and acts in {self.bounds.shape}, but "
                f"{task} has {layout.shapes} and {action_shape}."
            )


@dataclass(frozen=True, eq=False)
class Policy:
    interface: Interface
    normaliser: Normaliser
    layers: mlp.Mlp
    layer_norm: bool
    goal_offset: bool

    def __call__(self, observation: Any) -> np.ndarray:
        """The action for one observation, or for each of a batch. There is no exploration."""
        return self.act(self._rows(observation))

    def act(self, rows: np.ndarray) -> np.ndarray:
        """The same, for observations that are already flattened and checked."""
        return self.interface.bounds.to_task(self.unit_action(rows))

    def unit_action(self, rows: np.ndarray) -> np.ndarray:
        return np.tanh(mlp.forward(self.layers, self.inputs(rows), self.layer_norm))

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        return self.normaliser(features(rows, self.goal_columns))

    @property
    def goal_columns(self) -> GoalColumns:
        return self.interface.layout.goal_columns if self.goal_offset else None

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(layer.bias) for layer in self.layers[:-1])

    def __repr__(self) -> str:
        interface = self.interface
        return f"Policy({interface.layout.shapes} -> {interface.bounds.shape}, {interface.task})"

    def save(self, path: Path) -> None:
        FORMAT.save(path, *self.to_stored())

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        interface = self.interface
        header = {
            "layout": interface.layout.to_json(),
            "task": interface.task,
            "control_period": interface.control_period,
            "layers": len(self.layers),
            "layer_norm": self.layer_norm,
            "goal_offset": self.goal_offset,
        }
        arrays = {f"action/{name}": getattr(interface.bounds, name) for name in _KNOTS}
        arrays |= {f"input/{name}": part for name, part in self.normaliser._asdict().items()}
        for index, layer in enumerate(self.layers):
            arrays |= {f"layer/{index}/{name}": part for name, part in layer._asdict().items()}
        return header, arrays

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Arrays) -> "Policy":
        bounds = ActionBounds(*(arrays[f"action/{name}"] for name in _KNOTS))
        layout = Layout.from_json(header["layout"])
        return cls(
            Interface(layout, bounds, header["task"], header["control_period"]),
            Normaliser(*(arrays[f"input/{name}"] for name in Normaliser._fields)),
            tuple(
                mlp.Dense(arrays[f"layer/{index}/weight"], arrays[f"layer/{index}/bias"])
                for index in range(header["layers"])
            ),
            header["layer_norm"],
            header["goal_offset"],
        )

    @classmethod
    def load(cls, path: Path) -> "Policy":
        return cls.from_stored(*FORMAT.load(path))

    def _rows(self, observation: Any) -> np.ndarray:
        layout = self.interface.layout
        try:
            arrays = by_key(observation)
            key, shape = next(iter(layout.shapes.items()))
            batch = arrays[key].shape[: arrays[key].ndim - len(shape)]
            fits = all(arrays[key].shape == batch + shape for key, shape in layout.shapes.items())
            rows = layout.flatten(arrays, batch) if fits else None
        except (KeyError, TypeError, ValueError):
            rows = None
        if rows is None:
            raise InputError(
                f"This policy takes numbers of shape {layout.as_observed(layout.shapes)}, or a "
                f"batch of them, not {_shapes(observation)}."
            )
        if problem := layout.non_finite(rows):
            raise InputError(f"The observation has {problem}.")
        return rows


def _shapes(observation: Any) -> Any:
    if isinstance(observation, Mapping):
        return {key: _shapes(value) for key, value in observation.items()}
    return np.array(observation, dtype=object).shape
