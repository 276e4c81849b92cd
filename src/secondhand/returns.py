"""The one multi-step backup, in plain arithmetic so that NumPy, JAX and numba all run it."""

from enum import IntEnum
from typing import Any


class Return(IntEnum):
    """The forward views (Sutton and Barto 2018, chapters 7 and 12; Munos et al. 2016)."""

    SARSA = 0
    EXPECTED_SARSA = 1
    PER_DECISION = 2
    CONTROL_VARIATE = 3
    TREE_BACKUP = 4
    Q_SIGMA = 5
    RETRACE = 6
    WATKINS = 7
    PENG = 8


def backup(
    reward: Any, discount: Any, value: Any, trace: Any, later: Any, action_value: Any
) -> Any:
    """G = r + γ(v' + c'(G' − q')): a step's return from `later`, the return of the next step.

    `value` and `action_value` estimate the next state and the action taken there. `trace` is how
    far to trust what followed: 0 bootstraps at once, and 1 follows the episode.
    """
    return reward + discount * (value + trace * (later - action_value))


def coefficients(
    kind: int,
    decay: Any,
    sigma: Any,
    taken: Any,
    expected: Any,
    best: Any,
    target: Any,
    behaviour: Any,
) -> tuple[Any, Any, Any]:
    """`backup`'s value, trace and action value, (v', c', q'), for one `kind` of `Return`.

    The last five describe the next step: Q of the action `taken`, its `expected` value under the
    target policy, its `best` value, and the probability of that action under the `target` and the
    `behaviour` policy. For state values, give V as all three values.

    `decay` is λ: 1 within an n-step window, and 0 at its last step. Where the data ends and no
    next action is known, only `expected` or `best` can serve as the value.
    """
    if kind == Return.SARSA:
        return taken, decay, taken
    if kind == Return.EXPECTED_SARSA:
        return expected, decay, expected
    if kind == Return.TREE_BACKUP:
        return expected, decay * target, taken
    if kind == Return.WATKINS:
        return best, decay * (taken >= best), taken
    if kind == Return.PENG:
        return best, decay, best
    ratio = target / behaviour
    if kind == Return.PER_DECISION:
        return ratio * taken, decay * ratio, taken
    if kind == Return.CONTROL_VARIATE:
        return expected, decay * ratio, taken
    if kind == Return.Q_SIGMA:
        return expected, decay * (sigma * ratio + (1 - sigma) * target), taken
    return expected, decay * (ratio * (ratio < 1) + (ratio >= 1)), taken  # Retrace: min(1, ratio)
