"""What the learners have in common: the unit of value, and what a burst of updates reports."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from secondhand.batch import AnyArray
from secondhand.nets.inputs import Moments, Normaliser

# How many rows a trained first policy's input statistics count for. Many, because they are those
# of the states that matter, and early flailing would stretch them until centimetres vanish.
STARTER_ROWS = 5_000_000


class Progress(NamedTuple):
    """It shares no memory with the learner's state."""

    actor: Any
    errors: Float[AnyArray, "updates batch"]
    statistics: dict[str, Float[AnyArray, ""]]


def next_unit(
    unit: Float[Array, ""], reward_range: Float[Array, "2"], discount: float
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """The unit of value, 0 if unknown, and the factor on outputs that leaves values as they were.

    It follows the largest possible value, which in that unit is the root of the horizon, whether
    the task pays once or at every step. So other terms weigh the same against it on any task.
    """
    new = jnp.abs(reward_range).max() / np.sqrt(1 - discount).item()
    new = jnp.where(new > 0, new, unit)
    return new, jnp.where(unit > 0, unit / new, 1)


def starting_moments(normaliser: Normaliser) -> Moments:
    parts = STARTER_ROWS * normaliser.is_fitted, normaliser.mean, normaliser.scale**2
    return Moments(*(np.asarray(part, np.float64) for part in parts))


def typed_key(words: Array) -> Array:
    """From two 32-bit words, which the host can make without waiting on JAX."""
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def unused(optimiser: optax.GradientTransformation, parameters: Any) -> Any:
    """An optimiser's state of zeros, for which nothing is compiled."""
    shapes = jax.eval_shape(optimiser.init, parameters)
    return jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
