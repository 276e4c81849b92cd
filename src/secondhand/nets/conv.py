"""ReLU convolutions without padding, as one matrix product each.

An image is cut into tiles one stride wide. A single product gives every tile's share of each
window that covers it, and those shares are then shifted into place and summed. On a processor,
XLA's own convolution is about as fast going forward, and tens of times slower going back.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from secondhand.nets import mlp

ImageShape = tuple[int, int, int, int]
"""Frames, height, width, channels."""


class Pixels(NamedTuple):
    """A batch of images as they were stored, and a batch of one for how to standardise them."""

    raw: Any
    mean: Any
    scale: Any


class Filters(NamedTuple):
    outputs: int
    size: int  # a multiple of the stride
    stride: int
    is_normalised: bool = False


class Conv(NamedTuple):
    weight: Any  # frames × stride × stride × channels × taps × taps × outputs
    bias: Any
    """None if each filter's outputs are standardised over the image instead, so that none dies."""


Encoder = tuple[Conv, ...]


def init(
    rng: np.random.Generator, shape: ImageShape, stack: Sequence[Filters]
) -> tuple[Encoder, int]:
    """Also gives the number of outputs. A layer wider than what is left of the image is dropped."""
    frames, height, width, channels = shape
    layers = []
    for outputs, size, stride, is_normalised in stack:
        if size <= min(height, width):
            ((weight, bias),) = mlp.init(rng, [frames * channels * size**2, outputs])
            taps = size // stride
            weight = weight.reshape(frames, stride, stride, channels, taps, taps, outputs)
            height, width = ((side - size) // stride + 1 for side in (height, width))
            layers.append(Conv(weight, None if is_normalised and height * width > 1 else bias))
            frames, channels = 1, outputs
    return tuple(layers), frames * height * width * channels


def sum_taps(shares: Any, taps: int) -> Any:
    """From batch × rows × columns × (taps² · outputs) to each window's total."""
    _, rows, columns, depth = shares.shape
    rows, columns, outputs = rows - taps + 1, columns - taps + 1, depth // taps**2
    first, *others = (
        shares[:, down : down + rows, across : across + columns, k * outputs : (k + 1) * outputs]
        for k, (down, across) in enumerate(np.ndindex(taps, taps))
    )
    return sum(others, first)


class Kernels(NamedTuple):
    """The operations that JAX does better in its own way."""

    product: Callable[..., Any] = operator.matmul
    sum_taps: Callable[..., Any] = sum_taps
    settle: Callable[..., Any] = lambda x: x
    """Finishes an array. XLA would merge arithmetic into a transposition, and vectorise neither."""


def forward(layers: Encoder, pixels: Pixels, kernels: Kernels) -> Any:
    """A flat row for each image in the batch."""
    raw, mean, scale = pixels
    product, sum_taps, settle = kernels
    side = layers[0].weight.shape[1]
    raw, mean, gain = (settle(_tiles(settle(x), side)) for x in (raw, mean, 1 / scale))
    x = (raw - mean) * gain
    for index, (weight, bias) in enumerate(layers):
        tiles = _tiles(x[:, None], weight.shape[1]) if index else x
        depth = tiles.shape[-1]
        shares = product(tiles.reshape(-1, depth), weight.reshape(depth, -1))
        x = sum_taps(shares.reshape(*tiles.shape[:3], -1), weight.shape[4])
        x = settle(mlp.relu(_standardised(settle(x)) if bias is None else x + bias))
    return x.reshape(len(x), -1)


def _standardised(x: Any) -> Any:
    x = x - x.mean(axis=(1, 2), keepdims=True)
    return x * ((x * x).mean(axis=(1, 2), keepdims=True) + mlp.NORM_EPSILON) ** -0.5


def _tiles(x: Any, side: int) -> Any:
    batch, frames, height, width, _ = x.shape
    rows, columns = height // side, width // side
    x = x[:, :, : rows * side, : columns * side].reshape(batch, frames, rows, side, columns, -1)
    order = (0, 2, 4, 1, 3, 5)
    if isinstance(x, np.ndarray):  # it copies short runs far faster as single items
        runs = np.ascontiguousarray(x).view(f"V{x.shape[-1] * x.itemsize}")
        return runs.transpose(order).copy().view(x.dtype).reshape(batch, rows, columns, -1)
    return x.transpose(order).reshape(batch, rows, columns, -1)
