"""Behaviour cloning: fitting a policy to recorded actions."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from secondhand.agents.compiling import PRODUCTS, compiled
from secondhand.agents.settings import NetworkSettings
from secondhand.nets import mlp
from secondhand.nets.inputs import Moments, features
from secondhand.policies.policy import Policy

BATCH = 256
BURST = 100
PEAK_RATE = 1e-3
MOMENT_ROWS = 100_000  # at a time, so that a large recording is never copied whole


def fit_inputs(policy: Policy, rows: Float[np.ndarray, "rows width"]) -> Policy:
    moments = Moments.empty(len(policy.normaliser.mean))
    for start in range(0, len(rows), MOMENT_ROWS):
        moments = moments.including(
            features(rows[start : start + MOMENT_ROWS], policy.goal_columns)
        )
    return replace(policy, normaliser=moments.normaliser())


def clone(
    policy: Policy,
    rows: Float[np.ndarray, "rows width"],
    actions: Float[np.ndarray, "rows act"],
    networks: NetworkSettings,
    updates: int,
    rng: np.random.Generator,
) -> Policy:
    """Least squares on actions in [-1, 1], with a step size that falls to zero."""
    rates = PEAK_RATE * (1 + np.cos(np.pi * np.arange(updates) / updates)) / 2
    rates = np.pad(rates, (0, -updates % BURST)).astype(np.float32).reshape(-1, BURST)
    zeros = jax.tree.map(np.zeros_like, policy.layers)
    state = policy.layers, optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)
    for burst in rates:
        drawn = rng.integers(len(rows), size=(BURST, BATCH))
        batches = policy.inputs(rows[drawn]), actions[drawn], burst
        state = _burst(networks, jax.block_until_ready(state), batches)
    return replace(policy, layers=jax.tree.map(np.array, state[0]))


@compiled
def _burst(networks: NetworkSettings, state: Any, batches: Any) -> Any:
    def loss(layers: mlp.Mlp, inputs: Array, actions: Array) -> Array:
        raw = mlp.forward(layers, inputs, networks.layer_norm, PRODUCTS[networks.precision])
        return jnp.mean((jnp.tanh(raw) - actions) ** 2)

    def update(state: Any, batch: Any) -> tuple[Any, None]:
        (layers, adam), (inputs, actions, rate) = state, batch
        direction, adam = optax.scale_by_adam().update(
            jax.grad(loss)(layers, inputs, actions), adam
        )
        return (jax.tree.map(lambda leaf, step: leaf - rate * step, layers, direction), adam), None

    return jax.lax.scan(update, state, batches)[0]
