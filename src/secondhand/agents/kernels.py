"""A network's forward pass as the learners compute it in JAX."""

import jax

from secondhand.agents.settings import NetworkSettings
from secondhand.nets import network
from secondhand.nets.conv import Kernels
from secondhand.nets.encoding import Inputs
from secondhand.nets.products import PRODUCTS, sum_taps


def forward(settings: NetworkSettings, weights: network.Network, inputs: Inputs) -> jax.Array:
    kernels = Kernels(PRODUCTS[settings.precision], sum_taps, jax.lax.optimization_barrier)
    return network.forward(weights, inputs, settings.layer_norm, kernels)
