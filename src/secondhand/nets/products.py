"""Products in bfloat16 and the sums of a convolution, with gradients written out for speed."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from secondhand.nets import conv


def _product(left: Array, right: Array, contract: tuple[int, int]) -> Array:
    axes = (((contract[0],), (contract[1],)), ((), ()))
    return jax.lax.dot_general(left, right, axes, preferred_element_type=jnp.float32)


@jax.custom_vjp
def bfloat16_product(
    x: Float[Array, "batch inputs"], weight: Float[Array, "inputs outputs"]
) -> Float[Array, "batch outputs"]:
    """The gradient is written out, since JAX's own would multiply in float32 going back."""
    return _forward(x, weight)[0]


def _forward(x: Array, weight: Array) -> tuple[Array, tuple[Array, Array]]:
    x, weight = x.astype(jnp.bfloat16), weight.astype(jnp.bfloat16)
    return _product(x, weight, (1, 0)), (x, weight)


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    x, weight = saved
    gradient = gradient.astype(jnp.bfloat16)
    by_input = _product(gradient, weight, (1, 1))
    if jax.__version_info__ < (0, 11):  # the last for Python 3.11; slow to contract a first axis
        return by_input, _product(jax.lax.optimization_barrier(x.T), gradient, (1, 0))
    return by_input, _product(x, gradient, (0, 0))


bfloat16_product.defvjp(_forward, _backward)

PRODUCTS: dict[str, Callable[..., Any]] = {"float32": operator.matmul, "bfloat16": bfloat16_product}


def _spread_taps(taps: int, _: None, gradient: Array) -> tuple[Array]:
    rows, columns = gradient.shape[1:3]
    reach = taps - 1
    padded = jnp.pad(gradient, ((0, 0), (reach, reach), (reach, reach), (0, 0)))
    padded = jax.lax.optimization_barrier(padded)
    shifted = [
        padded[:, reach - down :, reach - across :][:, : rows + reach, : columns + reach]
        for down, across in np.ndindex(taps, taps)
    ]
    return (jnp.concatenate(shifted, axis=-1),)


# Going back, JAX would pad each tap's gradient to full depth and add them all up.
sum_taps = jax.custom_vjp(conv.sum_taps, nondiff_argnums=(1,))
sum_taps.defvjp(lambda shares, taps: (conv.sum_taps(shares, taps), None), _spread_taps)
