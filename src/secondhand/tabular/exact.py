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
    onward = model.chances * ~model.terminal * discount
    moves = sparse.csr_array((onward, (pairs, model.next_states)), (len(rewards), model.states))

    def backed_up(values: np.ndarray) -> np.ndarray:
        return (rewards + moves @ values).reshape(shape)

    if policy is not None and horizon is None:
        own = np.repeat(np.arange(model.states), model.actions), np.arange(policy.size)
        mixing = sparse.csr_array((policy.ravel(), own))
        chain, earned = mixing @ moves, mixing @ np.nan_to_num(rewards)
        chain.eliminate_zeros()
        is_busy = _earning(chain, earned)
        if model.states <= SOLVED_DIRECTLY:
            system = sparse.eye_array(model.states) - sparse.diags_array(is_busy * 1.0) @ chain
            return backed_up(np.atleast_1d(linalg.spsolve(system.tocsc(), earned)))

    values = np.zeros(model.states)
    for _ in range(horizon or MOST_SWEEPS):
        before, table = values, backed_up(values)
        values = np.nan_to_num(state_values(table, policy))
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
    weights = policy * ~np.isnan(table)
    with np.errstate(invalid="ignore"):
        return (weights * np.nan_to_num(table)).sum(axis=1) / weights.sum(axis=1)


def expected_return(model: Model, policy: np.ndarray | None) -> float | None:
    """The mean return as `evaluate` counts it: undiscounted, and within the time limit."""
    return model.at_start(state_values(action_values(model, policy, 1, model.time_limit), policy))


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
