"""DQN's multi-step targets, with or without a correction for how the steps were chosen."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from secondhand.agents.settings import DqnSettings
from secondhand.batch import Batch
from secondhand.returns import Return, backup, coefficients

KINDS = {
    "importance": Return.CONTROL_VARIATE,
    "tree-backup": Return.TREE_BACKUP,
    "q-sigma": Return.Q_SIGMA,
    "retrace": Return.RETRACE,
    "watkins": Return.TREE_BACKUP,  # which it equals for a greedy target, and under `double` too
    "peng": Return.PENG,
}


def targets(
    settings: DqnSettings,
    batch: Batch,
    next_q: Float[Array, "ahead batch choices"],
    preferred: Int[Array, "ahead batch"],
) -> Float[Array, "targets batch"]:
    """For one update's rows. `preferred` is the greedy choice at each next observation."""
    choices = next_q.shape[-1]
    is_greedy = jnp.arange(choices) == preferred[..., None]
    best = jnp.where(is_greedy, next_q, 0).sum(axis=-1)
    if settings.correction is None:
        return backup(batch.reward, batch.discount, best, 0, 0, 0)

    assert batch.next_action is not None
    epsilon = settings.target_epsilon
    policy = (1 - epsilon) * is_greedy + epsilon / choices
    is_taken = jnp.arange(choices) == batch.next_action[..., :1]
    taken, chance = (jnp.where(is_taken, each, 0).sum(axis=-1) for each in (next_q, policy))
    follows = batch.next_action[..., 1] > 0
    value, trace, action_value = coefficients(
        KINDS[settings.correction],
        settings.trace_decay * follows,
        settings.sigma,
        taken,
        (policy * next_q).sum(axis=-1),
        best,
        chance,
        jnp.where(follows, batch.next_action[..., 1], 1),
    )
    one_step = backup(batch.reward, batch.discount, value, 0, 0, 0)
    later = one_step[-1]
    for k in reversed(range(len(one_step) - 1)):
        step = batch.reward[k], batch.discount[k], value[k], trace[k]
        later = backup(*step, later, action_value[k])
    return jnp.stack([one_step[0], later][-len(batch.weight) :])
