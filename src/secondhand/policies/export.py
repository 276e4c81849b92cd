"""A policy as one ONNX graph, from raw observations to actions in the task's units."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.policies import onnx_network
from secondhand.policies.interface import Interface
from secondhand.policies.onnx_graph import Graph
from secondhand.policies.policy import Policy
from secondhand.spaces import ActionBounds, Choices

OUTPUT = "action"
PROBES = 256
CLEAR_LEAD = 1e-4  # of the values' size; a closer call may round either way


def export(policy: Policy, path: Path) -> float:
    """Returns the largest gap, over a batch of probes, between the file and the policy."""
    interface = policy.interface
    layout, bounds = interface.layout, interface.bounds
    if OUTPUT in layout.shapes:
        raise InputError(f"An observation key is called {OUTPUT!r}, like the output. Rename it.")
    window = (interface.history,) * (interface.history > 1)
    shapes = {key: window + shape for key, shape in layout.shapes.items()}
    graph = Graph()
    flat = {}
    for key, shape in layout.shapes.items():
        given = graph.input(key, shapes[key], _dtype(interface, key))
        in_rows = np.array([-1, interface.history, math.prod(shape)], np.int64)
        flat[key] = graph.node("Reshape", graph.cast(given, np.float32), in_rows)
    outputs = onnx_network.outputs(graph, policy, flat)

    metadata: dict[str, Any] = {
        "task": interface.task,
        "inputs": shapes,
        "control_period": interface.control_period,
        "history": interface.history,
    }
    metadata |= {"screen": interface.screen} if interface.screen else {}
    rows = _probes(policy)
    tolerance: Any = 0
    if isinstance(bounds, Choices):
        best = graph.node("ArgMax", outputs, axis=1, keepdims=0)
        graph.output(OUTPUT, graph.node("Add", best, np.array(bounds.start)), (), np.int64)
        metadata |= {"action_low": bounds.start, "action_high": bounds.start + bounds.count - 1}
        values = policy.outputs(rows.reshape(PROBES, -1))
        near = values.max(1, keepdims=True) - CLEAR_LEAD * abs(values).max(1, keepdims=True)
        rivals = (values >= near).sum(axis=1)
        rows = rows[rivals == rivals.min()]
    else:
        graph.output(OUTPUT, _in_task_units(graph, bounds, outputs), bounds.shape)
        metadata |= {"action_low": bounds.low.tolist(), "action_high": bounds.high.tolist()}
        tolerance = 5e-4 * (bounds.high - bounds.low) + 1e-6 * np.abs(bounds.high)
    probe: dict[str, np.ndarray] = {
        key: rows[..., layout.columns[key]].reshape(-1, *shape).astype(_dtype(interface, key))
        for key, shape in shapes.items()
    }
    described = {name: json.dumps(value) for name, value in metadata.items()}
    return graph.write(path, described, probe, {OUTPUT: policy(probe)}, tolerance)


def _dtype(interface: Interface, key: str) -> type:
    if interface.layout.is_bytes or key in interface.layout.frames:
        return np.uint8
    return np.int64 if key in interface.layout.categories else np.float32


def _probes(policy: Policy) -> np.ndarray:
    """Windows from near the policy's data to far beyond it."""
    layout, rng = policy.interface.layout, np.random.default_rng(0)
    mean, scale, _ = policy.normaliser.part(0, layout.width)
    size = PROBES, policy.interface.history
    spread = rng.standard_normal((*size, layout.width), np.float32)
    rows = mean + scale * spread * np.geomspace(0.1, 10, PROBES, dtype=np.float32)[:, None, None]
    for key, ranges in layout.categories.items():
        first, count = np.array(ranges).T
        rows[..., layout.columns[key]] = first + rng.integers(count, size=(*size, len(count)))
    for key in layout.frames:
        rows[..., layout.columns[key]] = rows[..., layout.columns[key]].clip(0, 255).round()
    return rows.clip(0, 255).astype(np.uint8) if layout.is_bytes else rows


def _in_task_units(graph: Graph, bounds: ActionBounds, raw: str) -> str:
    unit = graph.node("Reshape", graph.node("Tanh", raw), np.array([-1, *bounds.shape], np.int64))
    terms: list[str | np.ndarray] = [_inward_float32(bounds.low, 1)]
    for start, end, slope in bounds.pieces:
        first, last = np.array(start, np.float32), np.array(end, np.float32)
        covered = graph.node("Sub", graph.node("Clip", unit, first, last), first)
        terms.append(graph.node("Mul", covered, slope.astype(np.float32)))
    return graph.node("Min", graph.node("Sum", *terms), _inward_float32(bounds.high, -1))


def _inward_float32(bound: np.ndarray, inward: int) -> np.ndarray:
    """Rounding a float64 bound must not move it outward."""
    rounded = bound.astype(np.float32)
    stepped = np.nextafter(rounded, np.float32(inward * np.inf))
    return np.where((rounded - bound) * inward < 0, stepped, rounded)
