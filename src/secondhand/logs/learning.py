"""Fitting a policy's weights by gradient ascent on an estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from secondhand.files.stored import Arrays
from secondhand.logs.clicks import worth_of
from secondhand.logs.encoding import Inputs
from secondhand.logs.estimators import ESTIMATORS, Terms
from secondhand.logs.policy import score

HIDDEN_UNITS = 32
STEPS = 300
LEARNING_RATE = {0: 0.1, HIDDEN_UNITS: 0.03}
FIRST_ENTROPY_BONUS = 0.1  # in reward standard deviations


class Knobs(NamedTuple):
    """What may vary from one fit to the next without compiling again."""

    penalty: float
    imitation: float
    setting: float


Gain = Callable[[str, Any, Inputs, Any, Knobs, Any], Any]
"""Of a name, the weights, the inputs, a batch, the knobs, and the share of training left."""


def bandit_gain(
    name: str, weights: Any, inputs: Inputs, batch: Any, knobs: Knobs, left: Any
) -> Any:
    """The estimator's value for a softmax policy, and two bonuses.

    One is for staying undecided, or the softmax hardens around its first guess, where it has no
    gradient. The other is for copying the rows that paid, which starts the policy among actions
    that the log knows about. They fade, the second only down to `knobs.imitation`.
    """
    scores = score(weights, inputs.take(batch["row"]))
    log_target = jax.nn.log_softmax(jnp.where(batch["allowed"], scores, -1e9))
    target = jnp.exp(log_target)
    value = ESTIMATORS[name].value(bandit_terms(target, batch), knobs.setting, batch["count"])
    entropy = -(target * log_target).sum(-1).mean()
    likeness = (batch["paid"] * (log_target * batch["taken"]).sum(-1)).mean()
    return value + left * FIRST_ENTROPY_BONUS * entropy + (knobs.imitation + left**2) * likeness


def bandit_terms(target: Any, batch: Any) -> Terms:
    weight = (target * batch["taken"]).sum(-1) / batch["propensity"]
    at_taken = (batch["predicted"] * batch["taken"]).sum(-1)
    return Terms(
        weight, batch["reward"], target, batch.get("logging"), batch["predicted"], at_taken
    )


def ranking_gain(metric: str, weights: Any, inputs: Inputs, batch: Any, _: Any, left: Any) -> Any:
    """Each item's estimated attraction, times the worth of a hinge bound on its rank."""
    rows, is_item = batch["row"], batch["row"] >= 0
    scores = score(weights, inputs.take(rows.ravel())).reshape(rows.shape)
    ahead = jax.nn.relu(1 + scores[:, None] - scores[:, :, None]) * is_item[:, None]
    rank = jnp.maximum(ahead.sum(-1), 1)  # an item's hinge against itself makes ranks start at 1
    return (batch["attraction"] * worth_of(metric, rank, jnp.log2)).sum(-1).mean()


@dataclass(frozen=True)
class Learner:
    gain: Gain
    gain_of: str
    """The gain's first argument: an estimator's name, or a metric."""
    inputs: Inputs
    batch_size: int

    def fit(self, data: Any, examples: np.ndarray, hidden: int, knobs: Knobs, seed: int) -> Arrays:
        """`data` are arrays with one entry per example, of which only `examples` are used."""
        random = np.random.default_rng(seed)
        passes = -(-STEPS * self.batch_size // len(examples))
        order = random.permuted(np.tile(examples, (passes, 1)), axis=1).ravel()
        batches = order[: STEPS * self.batch_size].reshape(STEPS, -1)
        first = self._initial(hidden, random)
        fitted = _ascend(self.gain, self.gain_of, first, self.inputs, data, batches, knobs)
        return {name: np.asarray(array) for name, array in fitted.items()}

    def _initial(self, hidden: int, random: np.random.Generator) -> Arrays:
        width, outputs = self.inputs.context.shape[1], sum(self.inputs.items.shape[1:])
        weights = {
            "hidden": random.normal(0, max(width, 1) ** -0.5, (width, hidden)),
            "hidden_bias": np.zeros(hidden),
            "output": np.zeros((hidden, outputs)),
            "direct": np.zeros((width, outputs)),
            "bias": np.zeros(outputs),
        }
        return {name: array.astype(np.float32) for name, array in weights.items()}


@partial(jax.jit, static_argnums=(0, 1))
def _ascend(
    gain: Gain,
    gain_of: str,
    weights: Any,
    inputs: Inputs,
    data: Any,
    batches: Any,
    knobs: Knobs,
) -> Any:
    rate = optax.cosine_decay_schedule(LEARNING_RATE[len(weights["hidden_bias"])], STEPS)
    optimiser = optax.adam(rate)

    def loss(weights: Any, examples: Any, left: Any) -> Any:
        batch = jax.tree.map(lambda array: array[examples], data)
        size = sum(jnp.sum(weights[name] ** 2) for name in ("hidden", "output", "direct"))
        return knobs.penalty * size - gain(gain_of, weights, inputs, batch, knobs, left)

    def step(carry: Any, given: Any) -> Any:
        weights, state = carry
        updates, state = optimiser.update(jax.grad(loss)(weights, *given), state)
        return (optax.apply_updates(weights, updates), state), None

    left = jnp.linspace(1, -0.25, STEPS).clip(min=0)
    return jax.lax.scan(step, (weights, optimiser.init(weights)), (batches, left))[0][0]
