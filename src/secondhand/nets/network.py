"""A whole network: an encoder for each image, feeding a perceptron along with the other inputs."""

from collections.abc import Callable
from typing import Any, NamedTuple

from secondhand.nets import conv, mlp
from secondhand.nets.encoding import Inputs


class Network(NamedTuple):
    encoders: tuple[conv.Encoder, ...]
    layers: mlp.Mlp
    state_head: mlp.Dense | None = None
    """Predicts the state while learning, and is no part of a policy."""

    def with_last_layer(self, change: Callable[[Any], Any]) -> "Network":
        *hidden, last = self.layers
        return self._replace(layers=(*hidden, mlp.Dense(*map(change, last))))


def forward(
    network: Network,
    inputs: Inputs,
    layer_norm: bool,
    kernels: conv.Kernels = conv.Kernels(),  # noqa: B008 (a tuple)
) -> Any:
    return mlp.forward(
        network.layers, features(network, inputs, kernels), layer_norm, kernels.product
    )


def features(network: Network, inputs: Inputs, kernels: conv.Kernels) -> Any:
    x = inputs.vector
    for encoder, pixels in zip(network.encoders, inputs.images, strict=True):
        raw = pixels.raw.reshape(-1, *pixels.raw.shape[-4:])
        seen = conv.forward(encoder, pixels._replace(raw=raw), kernels).reshape(*x.shape[:-1], -1)
        x = x.__array_namespace__().concat([x, seen], axis=-1) if x.shape[-1] else seen
    return x
