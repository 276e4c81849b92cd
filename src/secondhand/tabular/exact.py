"""Dynamic programming: a policy's true values, and the best policy's."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from secondhand.errors import InputError
from secondhand.tabular.model import Model

SOLVED_DIRECTLY = 3000  # states; with more, a factorisation may fill in and sweeps are quicker
MOST_SWEEPS = 100_000


def action_values(
    model: Model, policy: np.ndarray | None, discount: float, horizon: int | None = None
) -> np.ndarray:
    """Q of `policy`, which is states by actions, or of the best policy. NaN where a pair has no
    outcome. With a `horizon`, only that many steps count.
    """
    pairs, shape = model.pairs, (model.states, model.actions)
    rewards = np.bincount(pairs, model.chances * model.rewards, len(model.firsts) - 1)
    rewards[np.diff(model.firsts) == 0] = np.nan
    if policy is not None:
        own = np.repeat(np.arange(model.states), model.actions), np.arange(policy.size)
        mixing = sparse.csr_array((_among_known(policy, rewards.reshape(shape)).ravel(), own))
    onward = model.chances * ~model.terminal * discount
    moves = sparse.csr_array((onward, (pairs, model.next_states)), (len(rewards), model.states))

    def backed_up(values: np.ndarray) -> np.ndarray:
        return (rewards + moves @ values).reshape(shape)

    if policy is not None and horizon is None:
        chain, earned = mixing @ moves, mixing @ np.nan_to_num(rewards)
        chain.eliminate_zeros()
        is_busy = _earning(chain, earned)
        if model.states <= SOLVED_DIRECTLY:
            system = sparse.eye_array(model.states) - sparse.diags_array(is_busy * 1.0) @ chain
            return backed_up(np.atleast_1d(linalg.spsolve(system.tocsc(), earned)))

    values = np.zeros(model.states)
    for _ in range(horizon or MOST_SWEEPS):
        before, table = values, backed_up(values)
        values = (
            state_values(table, None) if policy is None else mixing @ np.nan_to_num(table.ravel())
        )
        values = np.nan_to_num(values)
        if np.abs(values - before).max() <= 1e-14 * np.abs(values).max():
            return table
    if horizon is None:
        raise InputError(
            f"The values do not settle at a discount of {discount:g}: some episode need never "
            "end. Lower --discount."
        )
    return table


def state_values(table: np.ndarray, policy: np.ndarray | None) -> np.ndarray:
    """V from Q. Actions of unknown value are passed over, and V is NaN if all are."""
    if policy is None:
        return np.fmax.reduce(table, axis=1)
    policy = _among_known(policy, table)
    return np.where(policy.any(axis=1), (policy * np.nan_to_num(table)).sum(axis=1), np.nan)


def best_actions(model: Model, table: np.ndarray, discount: float) -> np.ndarray:
    """Undiscounted, dawdling ties with getting on, so a slight discount settles ties."""
    order = action_values(model, None, 0.999) if discount == 1 else table
    best = state_values(table, None)[:, None]
    return np.where(table >= best - 1e-9 * np.abs(best), order, -np.inf).argmax(axis=1)


def expected_return(model: Model, policy: np.ndarray | None) -> float | None:
    """The mean return as `evaluate` counts it: undiscounted, and within the time limit."""
    return model.at_start(state_values(action_values(model, policy, 1, model.time_limit), policy))


def _among_known(policy: np.ndarray, table: np.ndarray) -> np.ndarray:
    known = policy * ~np.isnan(table)
    return known / np.maximum(known.sum(axis=1, keepdims=True), 1e-300)


def _earning(chain: sparse.csr_array, earned: np.ndarray) -> np.ndarray:
    """The states from which some reward lies ahead. They must not go on for ever."""

    def leading_to(goals: np.ndarray) -> np.ndarray:
        found = np.flatnonzero(goals)
        steps = csgraph.dijkstra(chain.T, indices=found, unweighted=True, min_only=True)
        return np.isfinite(steps)

    is_busy = leading_to(earned != 0)
    if not leading_to(~is_busy | (chain.sum(axis=1) < 1 - 1e-12)).all():
        raise InputError(
            "This policy goes on for ever from some state, so with a discount of 1 its value has "
            "no limit. Lower --discount."
        )
    return is_busy
