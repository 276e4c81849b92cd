"""What a model of action values is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from secondhand.logs.sequential.experience import Return
from secondhand.seeds import Stream, generator


@dataclass(frozen=True, kw_only=True)
class Problem:
    """`action`, `reward` and `target` are as in `Experience`."""

    earning: Return
    action: np.ndarray
    reward: np.ndarray
    target: np.ndarray
    units: np.ndarray
    """By episode, from 0: equal for those that are not independent of each other."""
    seed: int
    replicated: bool = True
    """False for one fit to every episode, with no measure of its error."""

    @property
    def is_continuous(self) -> bool:
        return self.action.ndim == 2

    @cached_property
    def known(self) -> np.ndarray:
        """By state, whether the target's action is."""
        return ~np.isnan(self.target[:, 0])

    @cached_property
    def steps_left(self) -> np.ndarray:
        """By state, how many rewards still count. Without a horizon, it is 1 throughout."""
        return ((self.earning.horizon or 0) - self.earning.timeline.time).clip(min=1)

    def mean_target(self, state: np.ndarray) -> np.ndarray:
        """Distinct states by choices, with a row of zeros where the target's choice is unknown."""
        sums = np.zeros((state.max() + 1, self.target.shape[1]))
        for choice, chances in enumerate(self.target.T):
            sums[:, choice] = np.bincount(state, np.where(self.known, chances, 0))
        return sums / np.maximum(sums.sum(1, keepdims=True), 1e-300)

    def folds(self, most: int, deal: int = 0) -> np.ndarray:
        """By episode, its fold."""
        order = generator(self.seed, Stream.FITTED_Q, deal).permutation(self.units.max() + 1)
        return order[self.units] % (most if self.replicated else 1)


@dataclass(frozen=True, kw_only=True)
class Fitted:
    value: np.ndarray
    """By state, from fits that did not see its episode. NaN if the target's action is unknown."""
    taken: np.ndarray
    """By step, the logged action's value, from the same fits."""
    start: np.ndarray
    """By episode, the best estimate of its first state's value."""
    replicates: np.ndarray
    """The same from each fit, which left out one of the `folds`."""
    folds: int
    unsupported: np.ndarray | None = None
    """By episode, the discounted chance that the target comes to a choice that was never logged."""
    has_settled: bool = True


def fitting_reach(replicates: np.ndarray, folds: int) -> float:
    """The half-width of a 95% interval, by the jackknife, from a figure's value in each fit."""
    if folds < 2:
        return 0.0
    return float(stdtrit(len(replicates) - 1, 0.975) * np.sqrt((folds - 1) * replicates.var()))
