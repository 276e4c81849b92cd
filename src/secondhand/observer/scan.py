"""The linear recurrence in JAX. Its gradient is the same recurrence, run backwards."""

import jax
import jax.numpy as jnp
from jaxtyping import Array


@jax.custom_vjp
def recurrence(keep: Array, add: Array) -> Array:
    """h[t] = keep[t] h[t-1] + add[t], from zero. Axes of `keep` may have length one."""
    return _scan(keep, add, reverse=False)


def _scan(keep: Array, add: Array, reverse: bool) -> Array:
    def step(total: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        total = row[0] * total + row[1]
        return total, total

    return jax.lax.scan(step, jnp.zeros_like(add[0]), (keep, add), reverse=reverse)[1]


def _forward(keep: Array, add: Array) -> tuple[Array, tuple[Array, Array]]:
    totals = _scan(keep, add, reverse=False)
    return totals, (keep, totals)


def _backward(saved: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    keep, totals = saved
    by_add = _scan(jnp.roll(keep, -1, axis=0), gradient, reverse=True)
    by_keep = by_add * jnp.concat([jnp.zeros_like(totals[:1]), totals[:-1]])
    shared = tuple(axis for axis in range(1, keep.ndim) if keep.shape[axis] == 1)
    return by_keep.sum(shared, keepdims=True), by_add


recurrence.defvjp(_forward, _backward)
