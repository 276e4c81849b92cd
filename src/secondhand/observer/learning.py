"""Gradient steps on batches of rows."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from secondhand.observer import heads
from secondhand.observer.design import Design, initial_weights
from secondhand.observer.layers import Weights, log_softmax
from secondhand.observer.network import Rows, forward

AVERAGED_STEPS = 50
_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99))


class Lesson(NamedTuple):
    rows: Rows
    targets: dict[str, Any]
    """For heads other than the action's, by name."""
    noise: Any = None


class Pace(NamedTuple):
    rate: float
    decay: float = 0.0
    beta: float = 0.0
    """The price of information passing through the bottleneck."""


class _State(NamedTuple):
    """All weights lie in one vector, which halves the time taken to compile the optimiser."""

    weights: Any
    average: Any
    moments: Any
    steps: Any


class Learner:
    def __init__(self, design: Design, random: np.random.Generator) -> None:
        self.design = design
        flat = _flattened(initial_weights(design, random))
        shapes = jax.eval_shape(_ADAM.init, flat)
        moments = jax.tree.map(lambda part: np.zeros(part.shape, part.dtype), shapes)
        self.state = jax.device_put(_State(flat, flat.copy(), moments, np.float32(0)))

    def learn(self, lesson: Lesson, pace: Pace) -> None:
        self.state = _step(self.design, self.state, lesson, pace)

    @property
    def weights(self) -> Weights:
        """A running average over recent steps, which is steadier than the last."""
        return _unflattened(self.design, np.array(self.state.average))


@functools.cache
def _template(design: Design) -> Weights:
    return initial_weights(design, np.random.default_rng(0))


def _flattened(weights: Weights) -> Any:
    parts = [part.reshape(-1) for part in jax.tree.leaves(weights)]
    return parts[0].__array_namespace__().concat(parts)


def _unflattened(design: Design, flat: Any) -> Weights:
    parts, tree = jax.tree.flatten(_template(design))
    stops = np.cumsum([part.size for part in parts])
    pairs = zip(parts, stops, strict=True)
    return tree.unflatten(flat[stop - one.size : stop].reshape(one.shape) for one, stop in pairs)


def _loss(weights: Weights, design: Design, lesson: Lesson, beta: float) -> Any:
    rows = lesson.rows
    found, _ = forward(design, weights, rows, {}, lesson.noise)
    total = sum(heads.losses(found, rows.action, lesson.targets).values())
    if design.hints:
        blended = {"action": log_softmax(rows.hints[:, 0] + found["blend"])}
        total += heads.losses(blended, rows.action, {})["action"]
    if design.bottleneck:
        total += beta * heads.divergence_from_prior(found["character"], found["log_spread"]).sum(-1)
    return jnp.mean(total)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _step(design: Design, state: _State, lesson: Lesson, pace: Pace) -> _State:
    gradient = jax.grad(_loss)(_unflattened(design, state.weights), design, lesson, pace.beta)
    direction, moments = _ADAM.update(_flattened(gradient), state.moments)
    is_matrix = jax.tree.map(lambda part: np.full(part.shape, part.ndim > 1), _template(design))
    decay = pace.decay * _flattened(is_matrix) * state.weights
    weights = state.weights - pace.rate * (direction + decay)
    share = jnp.maximum(1 / AVERAGED_STEPS, 4 / (state.steps + 4))
    average = optax.incremental_update(weights, state.average, share)
    return _State(weights, average, moments, state.steps + 1)
