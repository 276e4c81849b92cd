"""A trained policy: raw observations in, actions in the task's units out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.files.stored import Arrays, Format
from secondhand.nets import conv, mlp, network
from secondhand.nets.encoding import Encoding, Inputs
from secondhand.nets.inputs import Normaliser
from secondhand.nets.network import Network
from secondhand.policies.interface import Interface
from secondhand.policies.memory import Memory
from secondhand.spaces import Choices

# 2 added choices, categories, images and history; 3, frames and normalised convolutions.
FORMAT = Format("policy", 3)
PIECE = 2**22  # inputs at a time, so that a large batch of images takes little more than itself


@dataclass(frozen=True, eq=False)
class Policy:
    """The network gives an action before its tanh, or the value of each choice."""

    interface: Interface
    normaliser: Normaliser
    layers: mlp.Mlp
    layer_norm: bool
    goal_offset: bool
    encoders: tuple[conv.Encoder, ...] = ()

    def __call__(self, observation: Any) -> Any:
        """The action for one observation, or for each of a batch. There is no exploration.

        A policy with a `history` remembers single observations until `reset`. It also takes whole
        windows, oldest first, or a batch of windows, and those it does not remember.
        """
        return self.act(self._rows(observation))

    def values(self, observation: Any) -> np.ndarray:
        """The discounted return that DQN expects of each choice."""
        if not isinstance(self.interface.bounds, Choices):
            raise InputError("Only a policy for discrete actions holds their values.")
        return self.outputs(self._rows(observation))

    def reset(self) -> None:
        """Forget the episode so far."""
        self._memory.clear()

    def act(self, rows: np.ndarray) -> Any:
        """For observations that are already flattened and checked, a window to a row."""
        return self.interface.bounds.to_task(self.unit_action(rows))

    def unit_action(self, rows: np.ndarray) -> Any:
        outputs = self.outputs(rows)
        is_choice = isinstance(self.interface.bounds, Choices)
        return outputs.argmax(axis=-1) if is_choice else np.tanh(outputs)

    def outputs(self, rows: np.ndarray) -> np.ndarray:
        if rows.size > PIECE and rows.ndim > 1 and len(rows) > 1:
            return np.concatenate([*map(self.outputs, np.array_split(rows, 2))])
        return network.forward(self.network, self.inputs(rows), self.layer_norm)

    def inputs(self, rows: np.ndarray) -> Inputs:
        return self.encoding(rows, self.normaliser)

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding.of(self.interface.layout, self.interface.history, self.goal_offset)

    @cached_property
    def network(self) -> Network:
        return Network(self.encoders, self.layers)

    def with_network(self, weights: Network) -> "Policy":
        return replace(self, encoders=weights.encoders, layers=weights.layers)

    @property
    def hidden(self) -> tuple[int, ...]:
        return tuple(len(layer.bias) for layer in self.layers[:-1])

    def __repr__(self) -> str:
        return f"Policy({self.interface})"

    def save(self, path: Path) -> None:
        FORMAT.save(path, *self.to_stored())

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = self.interface.to_stored()
        header |= {
            "layers": len(self.layers),
            "encoders": [*map(len, self.encoders)],
            "layer_norm": self.layer_norm,
            "goal_offset": self.goal_offset,
        }
        arrays |= {f"input/{name}": part for name, part in self.normaliser._asdict().items()}
        stacks: dict[str, Any] = {f"encoder/{n}": stack for n, stack in enumerate(self.encoders)}
        for name, stack in (stacks | {"layer": self.layers}).items():
            for index, (weight, bias) in enumerate(stack):
                arrays[f"{name}/{index}/weight"] = weight
                arrays |= {} if bias is None else {f"{name}/{index}/bias": bias}
        return header, arrays

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Arrays) -> "Policy":
        def stack(kind: type, name: str, depth: int) -> tuple:
            places = (f"{name}/{index}" for index in range(depth))
            return tuple(kind(arrays[f"{at}/weight"], arrays.get(f"{at}/bias")) for at in places)

        depths = enumerate(header.get("encoders", ()))
        return cls(
            Interface.from_stored(header, arrays),
            Normaliser(*(arrays[f"input/{name}"] for name in Normaliser._fields)),
            stack(mlp.Dense, "layer", header["layers"]),
            header["layer_norm"],
            header["goal_offset"],
            tuple(stack(conv.Conv, f"encoder/{number}", depth) for number, depth in depths),
        )

    @classmethod
    def load(cls, path: Path) -> "Policy":
        return cls.from_stored(*FORMAT.load(path))

    @cached_property
    def _memory(self) -> Memory:
        return Memory(self.interface.history)

    def _rows(self, observation: Any) -> np.ndarray:
        rows, history = self.interface.rows(observation), self.interface.history
        if history == 1 or rows.ndim == 1:
            return self._memory(rows)
        if rows.shape[-2] != history:
            raise InputError(
                f"This policy takes one observation at a time, or windows of the last {history}, "
                f"not {rows.shape[-2]} together."
            )
        return rows.reshape(*rows.shape[:-2], history * rows.shape[-1])
