"""Networks as the learners make them, and as they compute them in JAX."""

import jax
import numpy as np

from secondhand.agents.settings import CONVOLUTIONS, NetworkSettings
from secondhand.nets import conv, mlp, network
from secondhand.nets.encoding import Inputs
from secondhand.nets.network import Network
from secondhand.nets.products import PRODUCTS, sum_taps


def untrained(
    settings: NetworkSettings, inputs: Inputs, outputs: int, scale: float, rng: np.random.Generator
) -> Network:
    """`inputs` is one example, and `scale` that of the last layer."""
    stack = CONVOLUTIONS[settings.convolutions]
    encoders = [conv.init(rng, image.raw.shape, stack) for image in inputs.images]
    width = len(inputs.vector) + sum(features for _, features in encoders)
    layers = mlp.init(rng, [width, *settings.hidden, outputs], scale)
    return Network(tuple(encoder for encoder, _ in encoders), layers)


def with_state_head(actor: Network, width: int, rng: np.random.Generator) -> Network:
    (head,) = mlp.init(rng, [len(actor.layers[0].bias), width], 0.1)
    return actor._replace(state_head=head)


def forward(settings: NetworkSettings, weights: Network, inputs: Inputs) -> jax.Array:
    return network.forward(weights, inputs, settings.layer_norm, _kernels(settings))


def forward_with_state(
    settings: NetworkSettings, weights: Network, inputs: Inputs
) -> tuple[jax.Array, jax.Array | None]:
    """Also gives the state that the first hidden layer predicts, if it has a head for that."""
    kernels, head = _kernels(settings), weights.state_head
    x = network.features(weights, inputs, kernels)
    hidden = mlp.hidden(weights.layers, x, settings.layer_norm, kernels.product)
    return mlp.linear(weights.layers[-1], hidden[-1]), head and mlp.linear(head, hidden[1])


def _kernels(settings: NetworkSettings) -> conv.Kernels:
    return conv.Kernels(PRODUCTS[settings.precision], sum_taps, jax.lax.optimization_barrier)
