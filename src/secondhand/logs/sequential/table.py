"""Fitted Q evaluation with one value for each state and choice.

The regression is then a mean, so the log is reduced to counts once, and no sweep reads it again.
Row m of each array is the fit that leaves out fold m, and the last row is the fit to them all.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, bicgstab

from secondhand.logs.sequential.problem import Fitted, Problem
from secondhand.returns import backup

FOLDS = 20
_TOLERANCE = 1e-9  # of the largest value, in one sweep


def fit_table(problem: Problem, state: np.ndarray) -> Fitted:
    """`state` numbers the distinct states from 0."""
    earning, timeline = problem.earning, problem.earning.timeline
    fold = problem.folds(FOLDS)
    table = _Table(problem, state, fold[timeline.episode])
    value, taken = np.zeros(len(state)), np.zeros(timeline.steps)

    def read_off(q: np.ndarray, places: np.ndarray) -> None:
        for some in np.array_split(places, len(places) * q.shape[-1] // 1_000_000 + 1):
            rows, is_step = q[fold[timeline.owner[some]], state[some]], some < timeline.steps
            value[some] = (rows * problem.target[some]).sum(1)
            taken[some[is_step]] = rows[is_step, problem.action[some[is_step]]]

    values, starts, has_settled = np.zeros(table.visits.shape), state[timeline.first], True
    if earning.horizon:
        order = np.argsort(problem.steps_left, kind="stable")
        edges = np.searchsorted(problem.steps_left[order], np.arange(earning.horizon + 1), "right")
        for left in range(earning.horizon):
            q = table.action_values(values)
            values = table.state_values(q)
            if edges[left] < edges[left + 1]:
                read_off(table.filled(q), order[edges[left] : edges[left + 1]])
    else:
        values, drift = _fixed_point(
            lambda values: table.state_values(table.action_values(values)), values, problem
        )
        read_off(table.filled(table.action_values(values)), np.arange(len(state)))
        has_settled = abs(drift[-1, starts].mean()) <= 1e-6 * np.abs(values[-1, starts]).max()
    return Fitted(
        value=value,
        taken=taken,
        start=values[-1, starts],
        replicates=values[:-1, starts],
        folds=len(values) - 1,
        unsupported=table.chance_of_straying(problem)[starts],
        has_settled=has_settled,
    )


class _Table:
    """A choice never logged in a state is valued as those that were, and likewise a state."""

    def __init__(self, problem: Problem, state: np.ndarray, fold: np.ndarray) -> None:
        self.discount, following = problem.earning.discount, problem.earning.timeline.following
        states, choices, folds = state.max() + 1, problem.target.shape[1], fold.max() + 1
        cells, cell = states * choices, state[: len(fold)] * choices + problem.action

        def sums(place: np.ndarray, size: int, values: np.ndarray | None = None) -> np.ndarray:
            by_fold = np.bincount(fold * size + place, values, folds * size).reshape(folds, size)
            return by_fold.sum(0) - np.vstack([by_fold * (folds > 1), np.zeros(size)])

        count = sums(cell, cells)
        self.reward = sums(cell, cells, problem.reward) / np.maximum(count, 1)
        going_on = sums(cell, cells, ~problem.earning.ends) / np.maximum(count, 1)
        followed = sums(cell, cells, following >= 0)
        self.to_nowhere_known = going_on * (followed == 0)

        moves, move = np.unique(cell * states + state[following], return_inverse=True)
        origin, end = np.divmod(moves, states)
        chances = sums(move, len(moves), following >= 0)
        chances *= (going_on / np.maximum(followed, 1))[:, origin]
        fits = np.arange(folds + 1)[:, None]
        bounds = np.append(0, np.tile(np.bincount(origin, minlength=cells), folds + 1).cumsum())
        self.moves = sparse.csr_array(
            (chances.ravel(), (end + fits * states).ravel(), bounds),
            (len(fits) * cells, len(fits) * states),
        )

        count = count.reshape(-1, states, choices)
        self.visits, self.logged = _shares(count.sum(-1)), _shares(count)
        self.target = problem.mean_target(state) * (count > 0)
        self.untried = 1 - self.target.sum(-1)
        self.mixture = self.target + self.untried[..., None] * self.logged

    def action_values(self, values: np.ndarray) -> np.ndarray:
        later = (self.moves @ values.ravel()).reshape(self.reward.shape)
        later += self.to_nowhere_known * (self.visits * values).sum(1, keepdims=True)
        return backup(self.reward, self.discount, later, 0, 0, 0).reshape(self.logged.shape)

    def state_values(self, q: np.ndarray, mixture: np.ndarray | None = None) -> np.ndarray:
        values = np.einsum("fsa,fsa->fs", self.mixture if mixture is None else mixture, q)
        return np.where(self.visits > 0, values, (self.visits * values).sum(1, keepdims=True))

    def filled(self, q: np.ndarray) -> np.ndarray:
        return np.where(self.logged > 0, q, self.state_values(q, self.logged)[..., None])

    def chance_of_straying(self, problem: Problem) -> np.ndarray:
        """By state, discounted: that the target comes to a guess before the episode ends."""
        target, untried = self.target[-1], self.untried[-1].round(12)
        moves = self.moves[-target.size :, -len(target) :]

        def sweep(chance: np.ndarray) -> np.ndarray:
            later = (moves @ chance + self.to_nowhere_known[-1]).reshape(target.shape)
            return backup(untried, self.discount, (target * later).sum(1), 0, 0, 0)

        if not problem.earning.horizon:
            return _fixed_point(sweep, untried, problem)[0]
        chance = untried
        for _ in range(problem.earning.horizon - 1):
            chance = sweep(chance)
        return chance


def _fixed_point(
    sweep: Callable[[np.ndarray], np.ndarray], values: np.ndarray, problem: Problem
) -> tuple[np.ndarray, np.ndarray]:
    """The values that a sweep leaves alone, or the nearest found; and what the last changed."""
    earning, constant = problem.earning, sweep(0 * values)
    if earning.discount < 1:  # there is then just one answer, and Krylov's method is the quicker
        system = LinearOperator(
            (values.size, values.size),
            lambda flat: flat - (sweep(flat.reshape(values.shape)) - constant).ravel(),
            dtype=float,
        )
        with np.errstate(all="ignore"):
            solved, failure = bicgstab(system, constant.ravel(), rtol=1e-11, maxiter=300)
        values = values if failure else solved.reshape(values.shape)
    steps = earning.most_steps if earning.discount < 1 else earning.timeline.longest + 100
    for _ in range(int(25 * steps)):
        values, before = sweep(values), values
        if np.abs(values - before).max() <= _TOLERANCE * np.abs(values).max():
            break
    return values, values - before


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(-1, keepdims=True), 1e-300)
