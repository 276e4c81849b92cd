"""A whole network: an encoder for each image, feeding a perceptron along with the other inputs."""

from typing import Any, NamedTuple

from secondhand.nets import conv, mlp
from secondhand.nets.encoding import Inputs


class Network(NamedTuple):
    encoders: tuple[conv.Encoder, ...]
    layers: mlp.Mlp


def forward(
    network: Network,
    inputs: Inputs,
    layer_norm: bool,
    kernels: conv.Kernels = conv.Kernels(),  # noqa: B008 (a tuple)
) -> Any:
    x = inputs.vector
    for encoder, pixels in zip(network.encoders, inputs.images, strict=True):
        raw = pixels.raw.reshape(-1, *pixels.raw.shape[-4:])
        seen = conv.forward(encoder, pixels._replace(raw=raw), kernels).reshape(*x.shape[:-1], -1)
        x = x.__array_namespace__().concat([x, seen], axis=-1) if x.shape[-1] else seen
    return mlp.forward(network.layers, x, layer_norm, kernels.product)
