"""A log policy as an ONNX graph that takes raw columns.

With only numeric columns the one input is `observation`; otherwise each column is an input of its
own, text as strings. The output `action` is the action itself if actions are numbers, or else its
place in the `actions` metadata. A ranker has only `scores`.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from secondhand.logs.encoding import LIMIT, Feature
from secondhand.policies.onnx_graph import Graph

if TYPE_CHECKING:
    from secondhand.logs.policy import LogPolicy

_PROBES = 64


def write(policy: "LogPolicy", path: Path, metadata: Mapping[str, str]) -> float:
    graph, actions = Graph(), len(policy.actions)
    frame = _probe(policy.encoder.features)
    raw, probe = _inputs(graph, policy.encoder.features, frame)
    scores, expected = _scores(graph, policy, raw), policy.scores(frame)
    tolerance = 1e-3 * (1 + np.abs(expected).max())
    if policy.roles.get("restricted"):
        allowed = graph.input("allowed", [actions], np.bool_)
        scores = graph.node("Where", allowed, scores, np.array(-np.inf, np.float32))
        probe["allowed"] = np.ones(expected.shape, bool)
    if not policy.is_ranker:
        _output_action(graph, policy, scores)
    graph.output("scores", scores, [actions])
    return graph.write(path, metadata, probe, {"scores": expected}, tolerance)


def _output_action(graph: Graph, policy: "LogPolicy", scores: str) -> None:
    labels = policy.actions.values
    labels = np.arange(len(labels)) if labels.dtype.kind == "U" else labels
    best = graph.node("Gather", labels, graph.node("ArgMax", scores, axis=1, keepdims=0))
    graph.output("action", best, [], labels.dtype)


def _probe(features: Mapping[str, Feature]) -> pl.DataFrame:
    random = np.random.default_rng(0)
    columns = {
        name: random.choice([*one.levels, "unseen level"], _PROBES)
        if one.levels
        else random.normal(one.centre, min(one.scale, 1e9), _PROBES).astype(np.float32)
        for name, one in features.items()
    }
    return pl.DataFrame(columns or {"nothing": np.zeros(_PROBES, np.float32)})


def _inputs(
    graph: Graph, features: Mapping[str, Feature], frame: pl.DataFrame
) -> tuple[dict[str, str], dict[str, np.ndarray]]:
    """Each column as a value of shape batch by 1, and the probe as the graph's inputs."""
    if not any(one.levels for one in features.values()):
        whole = graph.input("observation", [frame.width])
        raw = {
            name: graph.node("Gather", whole, np.array([place]), axis=1)
            for place, name in enumerate(frame.columns)
        }
        return raw, {"observation": frame.to_numpy(order="c")}
    raw = {
        name: graph.node(
            "Unsqueeze", graph.input(name, [], object if one.levels else np.float32), np.array([1])
        )
        for name, one in features.items()
    }
    return raw, {name: frame[name].to_numpy() for name in features}


def _encoded(graph: Graph, feature: Feature, raw: str) -> str:
    if feature.levels:
        pool = {
            spelt: place
            for place, level in enumerate(feature.levels)
            for spelt in (level.lower(), level.upper(), level.title(), level)
        }
        return graph.node(  # counting the words of a one-word text is the standard one-hot
            "TfIdfVectorizer",
            raw,
            mode="TF",
            min_gram_length=1,
            max_gram_length=1,
            max_skip_count=0,
            ngram_counts=[0],
            ngram_indexes=list(pool.values()),
            pool_strings=list(pool),
        )
    zero, centre, scale, limit = np.array([[0], [feature.centre], [feature.scale], [LIMIT]], "f4")
    is_missing = graph.node("IsNaN", raw)
    scaled = graph.node("Div", graph.node("Sub", raw, centre), scale)
    value = graph.node(
        "Where", is_missing, zero, graph.node("Max", graph.node("Min", scaled, limit), -limit)
    )
    if not feature.flags_missing:
        return value
    return graph.node("Concat", value, graph.node("Where", is_missing, zero + 1, zero), axis=1)


def _scores(graph: Graph, policy: "LogPolicy", raw: Mapping[str, str]) -> str:
    encoder, weights, actions = policy.encoder, policy.weights, len(policy.actions)

    def joined(features: list[Feature], suffix: str) -> str:
        parts = [_encoded(graph, one, raw[one.name + suffix]) for one in features]
        return graph.node("Concat", *parts, axis=1)

    if encoder.context:
        context = joined(encoder.context, "")
        outputs = graph.node("Gemm", context, weights["direct"], weights["bias"])
    else:  # the bias, once per row
        any_one = (encoder.items or [Feature("")])[0]
        zeros = np.zeros((any_one.width, len(weights["bias"])), np.float32)
        values = _encoded(graph, any_one, next(iter(raw.values())))
        outputs = graph.node("Gemm", values, zeros, weights["bias"])
    if encoder.context and weights["hidden"].size:
        hidden = graph.node("Gemm", context, weights["hidden"], weights["hidden_bias"])
        outputs = graph.node("Gemm", graph.node("Relu", hidden), weights["output"], outputs)
    if not encoder.items:
        return outputs
    own, taste = (
        graph.node("Gather", outputs, places, axis=1)
        for places in np.split(np.arange(len(weights["bias"])), [actions])
    )
    products = (
        graph.node("Mul", taste, joined(encoder.items, f"@{one}")) for one in encoder.actions
    )
    paired = [graph.node("ReduceSum", product, np.array([1])) for product in products]
    return graph.node("Add", own, graph.node("Concat", *paired, axis=1))
