"""A policy as one ONNX graph, from raw observations to actions in the task's units."""

import json
import math
from pathlib import Path

import numpy as np

from secondhand.errors import InputError
from secondhand.nets.mlp import NORM_EPSILON
from secondhand.policies.onnx_graph import Graph
from secondhand.policies.policy import Policy
from secondhand.spaces import ACHIEVED, DESIRED, ActionBounds

OUTPUT = "action"
PROBES = 256


def export(policy: Policy, path: Path) -> float:
    """Returns the largest gap, over a batch of probes, between the file and the policy."""
    interface = policy.interface
    layout, bounds = interface.layout, interface.bounds
    if OUTPUT in layout.shapes:
        raise InputError(f"An observation key is called {OUTPUT!r}, like the output. Rename it.")
    graph = Graph()
    unit_action = _network(graph, policy, _inputs(graph, policy))
    action = _in_task_units(graph, bounds, unit_action)
    graph.output(OUTPUT, action, bounds.shape)

    metadata = {
        "task": interface.task,
        "inputs": layout.shapes,
        "control_period": interface.control_period,
        "action_low": bounds.low.tolist(),
        "action_high": bounds.high.tolist(),
    }
    mean, scale, _ = policy.normaliser
    spread = (
        np.random.default_rng(0).normal(size=(PROBES, len(mean)))
        * np.geomspace(0.1, 10, PROBES)[:, None]
    )
    rows = (mean + scale * spread).astype(np.float32)[:, : layout.width]
    probe = {
        key: rows[:, layout.columns[key]].reshape(-1, *shape)
        for key, shape in layout.shapes.items()
    }
    return graph.write(
        path,
        {name: json.dumps(value) for name, value in metadata.items()},
        probe,
        {OUTPUT: policy(probe)},
        tolerance=5e-4 * (bounds.high - bounds.low) + 1e-6 * np.abs(bounds.high),
    )


def _inputs(graph: Graph, policy: Policy) -> str:
    flat = {
        key: graph.node(
            "Reshape", graph.input(key, shape), np.array([-1, math.prod(shape)], np.int64)
        )
        for key, shape in policy.interface.layout.shapes.items()
    }
    offset = [graph.node("Sub", flat[DESIRED], flat[ACHIEVED])] if policy.goal_columns else []
    mean, scale, squeeze = policy.normaliser
    x = graph.node("Concat", *flat.values(), *offset, axis=1)
    z = graph.node("Div", graph.node("Sub", x, mean), scale)
    square = graph.node("Mul", graph.node("Mul", squeeze, z), z)
    root = graph.node("Sqrt", graph.node("Sqrt", graph.node("Add", square, np.ones_like(squeeze))))
    return graph.node("Div", z, root)


def _network(graph: Graph, policy: Policy, x: str) -> str:
    for weight, bias in policy.layers[:-1]:
        x = graph.node("Gemm", x, weight, bias)
        if policy.layer_norm:
            x = graph.node("LayerNormalization", x, np.ones_like(bias), epsilon=NORM_EPSILON)
        x = graph.node("Relu", x)
    return graph.node("Tanh", graph.node("Gemm", x, *policy.layers[-1]))


def _in_task_units(graph: Graph, bounds: ActionBounds, unit: str) -> str:
    unit = graph.node("Reshape", unit, np.array([-1, *bounds.shape], np.int64))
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
