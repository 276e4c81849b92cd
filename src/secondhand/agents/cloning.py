"""Behaviour cloning: fitting a policy to recorded actions."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Int

from secondhand.agents.jitter import jittered
from secondhand.agents.kernels import forward
from secondhand.agents.settings import NetworkSettings
from secondhand.agents.values import typed_key
from secondhand.nets.compiling import compiled
from secondhand.nets.conv import Pixels
from secondhand.nets.encoding import Inputs
from secondhand.nets.inputs import Moments
from secondhand.nets.network import Network
from secondhand.policies.policy import Policy
from secondhand.spaces import Choices, Layout

BATCH, BURST = 256, 100
IMAGE_BATCH, IMAGE_BURST = 32, 10
PEAK_RATE = 1e-3
MOMENT_ENTRIES = 10**7  # at a time, so that a large recording is never copied whole
LOGIT_SCALE = 20  # so that a clone's outputs are small, and DQN can start from them as values


class Examples(NamedTuple):
    layout: Layout
    observations: dict[str, np.ndarray]
    windows: Int[np.ndarray, "steps history"]
    actions: np.ndarray

    def rows(self, steps: np.ndarray) -> np.ndarray:
        arrays = {key: array[steps] for key, array in self.observations.items()}
        return self.layout.flatten(arrays, steps.shape)

    def seen(self, steps: np.ndarray) -> np.ndarray:
        """What the policy takes at each of `steps`."""
        return self.rows(self.windows[steps]).reshape(*steps.shape, -1)


def fit_inputs(policy: Policy, examples: Examples) -> Policy:
    moments, count = Moments.empty(len(policy.normaliser.mean)), len(examples.actions)
    parts = min(count * examples.layout.width // MOMENT_ENTRIES + 1, count)
    for steps in np.array_split(np.arange(count), parts):
        moments = moments.including(policy.encoding.latest(examples.rows(steps)))
    return replace(policy, normaliser=policy.encoding.normaliser(moments))


def clone(
    policy: Policy,
    examples: Examples,
    networks: NetworkSettings,
    updates: int,
    rng: np.random.Generator,
) -> Policy:
    """Least squares on actions in [-1, 1], or cross-entropy on choices, at a falling step size."""
    size, burst = (IMAGE_BATCH, IMAGE_BURST) if policy.encoders else (BATCH, BURST)
    rates = PEAK_RATE * (1 + np.cos(np.pi * np.arange(updates) / updates)) / 2
    rates = np.pad(rates, (0, -updates % burst)).astype(np.float32).reshape(-1, burst)
    actions = policy.interface.bounds.to_unit(examples.actions)
    config = networks, isinstance(policy.interface.bounds, Choices)
    zeros = jax.tree.map(np.zeros_like, policy.network)
    state = policy.network, optax.ScaleByAdamState(np.zeros((), np.int32), zeros, zeros)
    for its_rates in rates:
        drawn = rng.integers(len(actions), size=(burst, size))
        batches = _inputs(policy, examples, drawn), actions[drawn], its_rates
        state = _burst(config, jax.block_until_ready(state), batches)
    return policy.with_network(jax.tree.map(np.array, state[0]))


def _inputs(policy: Policy, examples: Examples, drawn: Int[np.ndarray, "updates batch"]) -> Inputs:
    """A few demonstrations' steps are drawn many times over, and each is encoded only once."""
    steps, places = np.unique(drawn, return_inverse=True)
    vector, images = policy.inputs(examples.seen(steps))

    def every_update(constant: np.ndarray) -> np.ndarray:
        return np.broadcast_to(constant, (len(drawn), *constant.shape))

    pixels = (Pixels(raw[places], *map(every_update, rest)) for raw, *rest in images)
    return Inputs(vector[places], tuple(pixels))


@compiled
def _burst(config: tuple[NetworkSettings, bool], state: Any, batches: Any) -> Any:
    networks, are_choices = config

    def loss(network: Network, inputs: Inputs, actions: Array) -> Array:
        raw = forward(networks, network, inputs)
        if are_choices:
            logits = LOGIT_SCALE * raw
            return optax.softmax_cross_entropy_with_integer_labels(logits, actions).mean()
        return jnp.mean((jnp.tanh(raw) - actions) ** 2)

    def update(state: Any, batch: Any) -> tuple[Any, None]:
        (network, adam), (inputs, actions, rate) = state, batch
        inputs = jittered(inputs, networks, typed_key(jnp.full(2, adam.count, jnp.uint32)))
        direction, adam = optax.scale_by_adam().update(
            jax.grad(loss)(network, inputs, actions), adam
        )
        return (jax.tree.map(lambda leaf, step: leaf - rate * step, network, direction), adam), None

    return jax.lax.scan(update, state, batches)[0]
