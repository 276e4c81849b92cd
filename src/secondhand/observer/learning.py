"""Gradient steps on batches of rows."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from secondhand.nets.compiling import compiled
from secondhand.nets.mlp import Dense
from secondhand.observer import heads
from secondhand.observer.design import Design, initial_weights
from secondhand.observer.layers import Weights, log_softmax
from secondhand.observer.network import Rows, forward
from secondhand.observer.soap import Moments

AVERAGED_STEPS = 50
REALIGNING_STEPS = 50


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
    """Each layer is one matrix, whose last row is its bias."""

    matrices: dict[str, Any]
    average: dict[str, Any]
    moments: dict[str, Moments]


class Learner:
    def __init__(self, design: Design, random: np.random.Generator) -> None:
        self.design, self.steps = design, 0
        matrices = {name: np.vstack(one) for name, one in initial_weights(design, random).items()}
        moments = {name: Moments.start(matrix) for name, matrix in matrices.items()}
        self.state = jax.device_put(_State(matrices, jax.tree.map(np.copy, matrices), moments))

    def learn(self, lesson: Lesson, pace: Pace) -> None:
        self.steps += 1
        self.state = _step(self.design, self.state, lesson, pace, np.float32(self.steps))
        if self.steps % REALIGNING_STEPS == 0 or self.steps in (2, 6, 20):
            moments = jax.device_get(self.state.moments)
            moments = {name: one.realigned() for name, one in moments.items()}
            self.state = self.state._replace(moments=jax.device_put(moments))

    @property
    def weights(self) -> Weights:
        """A running average over recent steps, which is steadier than the last."""
        return _layers(jax.tree.map(np.array, self.state.average))


def _layers(matrices: dict[str, Any]) -> Weights:
    return {name: Dense(matrix[:-1], matrix[-1]) for name, matrix in matrices.items()}


def _loss(matrices: dict[str, Any], design: Design, lesson: Lesson, beta: float) -> Any:
    rows = lesson.rows
    found, _ = forward(design, _layers(matrices), rows, {}, lesson.noise)
    total = sum(heads.losses(found, rows.action, lesson.targets).values())
    if design.hints:
        blended = {"action": log_softmax(rows.hints[:, 0] + found["blend"])}
        total += heads.losses(blended, rows.action, {})["action"]
    if design.bottleneck:
        total += beta * heads.divergence_from_prior(found["character"], found["log_spread"]).sum(-1)
    return jnp.mean(total)


@compiled
def _step(design: Design, state: _State, lesson: Lesson, pace: Pace, step: Any) -> _State:
    gradients = jax.grad(_loss)(state.matrices, design, lesson, pace.beta)
    matrices, moments = {}, {}
    for name, matrix in state.matrices.items():
        uphill, moments[name] = state.moments[name].direction(gradients[name], step)
        decay = pace.decay * matrix.at[-1].set(0)
        matrices[name] = matrix - pace.rate * (uphill + decay)
    share = jnp.maximum(1 / AVERAGED_STEPS, 4 / (step + 3))
    average = jax.tree.map(lambda old, new: old + share * (new - old), state.average, matrices)
    return _State(matrices, average, moments)
