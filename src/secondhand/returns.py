"""The one multi-step backup, in plain arithmetic so that NumPy, JAX and numba all run it."""

from typing import Any


def backup(
    reward: Any, discount: Any, value: Any, trace: Any, later: Any, action_value: Any
) -> Any:
    """G = r + γ(v' + c'(G' − q')): a step's return from `later`, the return of the next step.

    `value` and `action_value` estimate the next state and the action taken there. `trace` is how
    far to trust what followed: 0 bootstraps at once, and 1 follows the episode.
    """
    return reward + discount * (value + trace * (later - action_value))
