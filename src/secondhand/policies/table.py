"""A policy that is greedy in a table of action values, or in a sum over tiles."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.files.stored import Arrays, Format
from secondhand.policies.coding import Coding
from secondhand.policies.interface import Interface
from secondhand.policies.onnx_graph import Graph

FORMAT = Format("table-policy", 1)
PROBES = 1024


@dataclass(frozen=True, eq=False)
class TablePolicy:
    interface: Interface
    coding: Coding
    weights: np.ndarray
    """Features by actions."""

    def __call__(self, observation: Any) -> np.ndarray:
        """The action for one observation, or for each of a batch. Of equal ones, the first."""
        return self.act(self.interface.rows(observation))

    def values(self, observation: Any) -> np.ndarray:
        """Q of each action, as it was learned."""
        return self._values(self.interface.rows(observation))

    def act(self, rows: np.ndarray) -> np.ndarray:
        return self.interface.bounds.to_task(self._values(rows).argmax(axis=-1))

    def __repr__(self) -> str:
        return f"TablePolicy({self.interface})"

    def save(self, path: Path) -> None:
        FORMAT.save(path, *self.to_stored())

    def to_stored(self) -> tuple[dict[str, Any], Arrays]:
        header, arrays = self.interface.to_stored()
        coding = self.coding
        arrays |= {"low": coding.low, "high": coding.high, "tiles": coding.tiles}
        header |= FORMAT.stamp() | {"tilings": coding.tilings}
        return header, arrays | {"weights": self.weights}

    @classmethod
    def from_stored(cls, header: Mapping[str, Any], arrays: Arrays) -> "TablePolicy":
        coding = Coding(arrays["low"], arrays["high"], arrays["tiles"], header["tilings"])
        return cls(Interface.from_stored(header, arrays), coding, arrays["weights"])

    def export(self, path: Path) -> float:
        """Write ONNX, and return its largest gap from the policy over a batch of probes."""
        layout, coding, graph = self.interface.layout, self.coding, Graph()
        if "action" in layout.shapes:
            raise InputError("An observation key is called 'action', like the output. Rename it.")
        flat = []
        probe = {}
        spread = np.random.default_rng(0).uniform(-0.1, 1.1, (PROBES, layout.width))
        rows = coding.low + spread * (coding.high - coding.low)
        rows = np.where(coding.tiles, rows, rows.round().clip(coding.low, coding.high))
        for key, shape in layout.shapes.items():
            dtype = np.int64 if key in layout.categories else np.float32
            probe[key] = rows[:, layout.columns[key]].reshape(-1, *shape).astype(dtype)
            given = graph.cast(graph.input(key, shape, dtype), np.float64)
            flat.append(graph.node("Reshape", given, np.array([-1, 1, math.prod(shape)])))
        features = _features(graph, coding, graph.node("Concat", *flat, axis=2))
        tiles = graph.node("Gather", self.weights, features)
        values = graph.node("ReduceSum", tiles, np.array([1]), keepdims=0)
        best = graph.node("ArgMax", values, axis=1, keepdims=0)
        action = graph.node("Add", best, self.interface.bounds.to_task(np.zeros(1, np.int64)))
        graph.output("action", action, (), np.int64)
        metadata = {
            "task": self.interface.task,
            "inputs": layout.shapes,
            "control_period": self.interface.control_period,
        }
        described = {name: json.dumps(value) for name, value in metadata.items()}
        return graph.write(path, described, probe, {"action": self(probe)}, tolerance=0)

    def _values(self, rows: np.ndarray) -> np.ndarray:
        return self.weights[self.coding(rows)].sum(axis=-2)


def _features(graph: Graph, coding: Coding, rows: str) -> str:
    """`Coding.__call__`, for rows of shape (batch, 1, width)."""
    low, scale, top, *_ = coding.axes
    fine = graph.node("Mul", graph.node("Sub", rows, low), scale)
    fine = graph.cast(graph.node("Min", graph.node("Max", fine, 0 * top), top), np.int64)
    cells = graph.node("Div", graph.node("Add", fine, coding.shifts), coding.widths)
    parts = graph.node("Mul", cells, coding.strides)
    index = graph.node("ReduceSum", parts, np.array([2]), keepdims=0)
    return graph.node("Add", graph.node("Mod", index, np.array(coding.block)), coding.firsts)
