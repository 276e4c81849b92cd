"""A trained policy: raw observations in, actions in the task's units out."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.files.stored import Arrays, Format
from secondhand.nets import mlp
from secondhand.nets.inputs import GoalColumns, Normaliser, features
from secondhand.policies.interface import Interface

FORMAT = Format("policy", 1)


@dataclass(frozen=True, eq=False)
class Policy:
    interface: Interface
    normaliser: Normaliser
    layers: mlp.Mlp
    layer_norm: bool
    goal_offset: bool

    def __call__(self, observation: Any) -> np.ndarray:
        """The action for one observation, or for each of a batch. There is no exploration."""
        return self.act(self.interface.rows(observation))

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
        header, arrays = self.interface.to_stored()
        header |= {
            "layers": len(self.layers),
            "layer_norm": self.layer_norm,
            "goal_offset": self.goal_offset,
        }
        arrays |= {f"input/{name}": part for name, part in self.normaliser._asdict().items()}
        for index, layer in enumerate(self.layers):
            arrays |= {f"layer/{index}/{name}": part for name, part in layer._asdict().items()}
        return header, arrays

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Arrays) -> "Policy":
        return cls(
            Interface.from_stored(header, arrays),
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
