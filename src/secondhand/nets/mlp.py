"""A ReLU perceptron, with optional layer normalisation."""

import operator
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

NORM_EPSILON = 1e-5
WIDE = 1024  # inputs, as after convolutions


class Dense(NamedTuple):
    weight: Any  # inputs × outputs
    bias: Any


Mlp = tuple[Dense, ...]


def init(rng: np.random.Generator, sizes: Sequence[int], output_scale: float = 1.0) -> Mlp:
    """Uniform in ±1/√inputs, as the reference DDPG and TD3 have it."""

    def dense(inputs: int, outputs: int, scale: float) -> Dense:
        drawn = rng.uniform(-scale, scale, (inputs + 1, outputs)) / np.sqrt(inputs)
        return Dense(drawn[:-1].astype(np.float32), drawn[-1].astype(np.float32))

    *hidden, last = pairwise(sizes)
    return (*(dense(*shape, 1.0) for shape in hidden), dense(*last, output_scale))


def forward(
    layers: Mlp, x: Any, layer_norm: bool, wide_product: Callable[..., Any] = operator.matmul
) -> Any:
    return linear(layers[-1], hidden(layers, x, layer_norm, wide_product)[-1])


def hidden(layers: Mlp, x: Any, layer_norm: bool, wide_product: Callable[..., Any]) -> list[Any]:
    """The inputs, and then each hidden layer's outputs.

    `wide_product` multiplies between hidden layers, where nearly all the arithmetic is.
    """
    outputs = [x]
    for index, (weight, bias) in enumerate(layers[:-1]):
        x = (wide_product(x, weight) if index or len(weight) > WIDE else x @ weight) + bias
        x = relu(_standardised(x) if layer_norm else x)
        outputs.append(x)
    return outputs


def linear(layer: Dense, x: Any) -> Any:
    return x @ layer.weight + layer.bias


def relu(x: Any) -> Any:
    if isinstance(x, np.ndarray):
        return np.maximum(x, 0)
    return x.__array_namespace__().where(x <= 0, 0, x)  # its gradient is cheaper than maximum's


def _standardised(x: Any) -> Any:
    share = 1 / x.shape[-1]  # sums, because NumPy's mean is slow on a single row
    x = x - x.sum(axis=-1, keepdims=True) * share
    return x * ((x * x).sum(axis=-1, keepdims=True) * share + NORM_EPSILON) ** -0.5
