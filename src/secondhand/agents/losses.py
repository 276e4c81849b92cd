"""The terms of the learners' losses. They know nothing of networks or replay."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PyTree

LEAST_CHANGE = 0.02  # in standardised inputs; a goal never changes at all
FINE_ERROR = 0.2
SATURATION = 1e-3
SMOOTHING_CLIP = 2.5  # standard deviations: TD3's 0.5 for its 0.2


def smoothed(
    action: Float[Array, "*batch act"], noise: Float[Array, "*batch act"], scale: float
) -> Float[Array, "*batch act"]:
    """Target policy smoothing (Fujimoto et al. 2018), from standard normal `noise`."""
    return jnp.clip(action + scale * jnp.clip(noise, -SMOOTHING_CLIP, SMOOTHING_CLIP), -1, 1)


def temporal_difference(
    q: Float[Array, "critics batch"],
    target: Float[Array, "targets batch"],
    weight: Float[Array, "targets batch"],
) -> tuple[Float[Array, ""], Float[Array, "critics targets batch"]]:
    """Every critic regresses on every target. Also gives the errors."""
    error = target[None] - q[:, None]
    return jnp.sum(weight[None] * error**2) / q.shape[1], error


def dynamics(
    predicted: Float[Array, "critics batch width"],
    inputs: Float[Array, "batch width"],
    next_inputs: Float[Array, "batch width"],
) -> Float[Array, ""]:
    """Predicting change teaches what actions do, and what touches what, before any reward comes."""
    change = next_inputs - inputs
    change /= jnp.sqrt(jnp.mean(change**2, axis=0)) + LEAST_CHANGE
    return optax.huber_loss(predicted - change).sum() / max(predicted.size, 1)


def state_prediction(
    predicted: Float[Array, "batch width"] | None, state: Float[Array, "batch width"]
) -> Float[Array, ""] | float:
    """The bottleneck of Pinto et al. (2017), and the auxiliary outputs of Matas et al. (2018)."""
    return 0.0 if predicted is None else _robust(predicted - state)


def imitation(error: Float[Array, "batch act"], raw: Float[Array, "batch act"]) -> Float[Array, ""]:
    """`raw` is the action before its tanh, which would stop learning if it grew."""
    return _robust(error) + SATURATION * jnp.mean(raw**2)


def _robust(error: Array) -> Float[Array, ""]:
    """Nearly the mean size, so that what a picture cannot show does not drown what it can."""
    return optax.huber_loss(error, delta=FINE_ERROR).mean() / FINE_ERROR


def inertia(
    action: Float[Array, "batch act"],
    taken: Float[Array, "batch act"],
    is_own: Bool[Array, " batch"],
) -> Float[Array, ""]:
    """A pull toward what the agent did before, so that it does not chase the critic's errors.

    Old actions centre on old policies, so this slows the actor without fixing where it ends.
    """
    return jnp.mean(jnp.where(is_own, jnp.sum((action - taken) ** 2, axis=-1), 0))


def q_filter(
    q_policy: Float[Array, " batch"], q_demo: Float[Array, " batch"], is_demo: Bool[Array, " batch"]
) -> Bool[Array, " batch"]:
    """The rows where the critic prefers the demonstrator (Nair et al. 2018)."""
    return is_demo & (q_demo > q_policy)


def cloning(
    action: Float[Array, "batch act"],
    demo_action: Float[Array, "batch act"],
    copied: Bool[Array, " batch"],
    is_demo: Bool[Array, " batch"],
) -> Float[Array, ""]:
    """Squared distance from the `copied` actions, per demonstration row.

    Not per copied row: that would keep the pull at full strength while the policy outgrows its
    teacher.
    """
    error = jnp.sum((action - demo_action) ** 2, axis=-1)
    return jnp.sum(jnp.where(copied, error, 0)) / jnp.maximum(is_demo.sum(), 1)


def l2(parameters: PyTree, weight: float) -> Float[Array, ""] | float:
    """Part of the loss, as in the papers, and so not AdamW's decay."""
    if not weight:
        return 0.0
    return weight / 2 * sum(jnp.sum(leaf**2) for leaf in jax.tree.leaves(parameters))


def large_margin(
    q: Float[Array, "batch choices"], is_taken: Bool[Array, "batch choices"], margin: float
) -> Float[Array, " batch"]:
    """How far the choice taken is from leading every other by `margin` (Hester et al. 2018)."""
    return jnp.where(is_taken, q, q + margin).max(axis=-1) - jnp.where(is_taken, q, 0).sum(axis=-1)
