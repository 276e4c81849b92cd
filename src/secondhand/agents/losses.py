"""The terms of the actor-critic's loss. They know nothing of networks or replay."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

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
