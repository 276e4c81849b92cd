"""All that a learner holds, as flat arrays that compiled code changes in place."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from secondhand.returns import Return
from secondhand.tabular.settings import MethodSettings, PaceSettings

BETWEEN_EPISODES = -1
UNKNOWN = -1
"""In place of the action after the last one of a recorded episode."""


class View(IntEnum):
    N_STEP = 0
    FORWARD = 1
    BACKWARD = 2


class Trace(IntEnum):
    ACCUMULATING = 0
    REPLACING = 1
    CLEARING = 2
    DUTCH = 3
    TRUE_ONLINE = 4


class Method(NamedTuple):
    """The settings, as plain numbers."""

    timing: int
    """A `View`. numba keeps the name `view` for itself."""
    kind: int
    trace: int
    state_values: bool
    off_policy: bool
    has_policy: bool
    """The target policy is given. Otherwise it is greedy, and improves with the values."""
    summed: bool
    window: int
    discount: float
    decay: float
    sigma: float
    step_size: float
    settle_visits: float
    epsilon: float
    explore_visits: float

    @classmethod
    def of(
        cls, method: MethodSettings, pace: PaceSettings, has_policy: bool, longest: int
    ) -> "Method":
        def number(names: Any, name: str) -> int:
            return int(names[name.upper().replace("-", "_")])

        return cls(
            timing=number(View, method.view),
            kind=number(Return, method.correction),
            trace=number(Trace, method.trace),
            state_values=method.state_values,
            off_policy=method.off_policy,
            has_policy=has_policy,
            summed=method.summed,
            window={"n-step": method.n_step, "forward": longest, "backward": 1}[method.view],
            discount=method.discount,
            decay=method.trace_decay,
            sigma=method.sigma,
            step_size=pace.step_size,
            settle_visits=pace.settle_visits or math.inf,
            epsilon=0.0 if has_policy and not method.off_policy else pace.epsilon,
            explore_visits=pace.explore_visits or math.inf,
        )


def _record(whole: str, real: str) -> np.dtype:
    fields = [(name, np.int64) for name in whole.split()]
    return np.dtype((np.record, [*fields, *((name, np.float64) for name in real.split())]))


STEP = _record("action", "reward behaviour epsilon rate target")
LIVE_TRACE = _record("place", "strength")
NOW = _record("time steps episodes updates live random", "old_value largest_reward")


class Memory(NamedTuple):
    method: Method
    now: Any
    """A `NOW`. Its `time` counts the steps of this episode, and `live` the traces."""
    weights: np.ndarray
    """Features by actions; for state values, by one."""
    visits: np.ndarray
    # The latest steps, in rings whose length is a power of two.
    steps: np.ndarray
    features: np.ndarray
    policy: np.ndarray
    # Only live traces are listed, so a step costs no more in a larger table.
    traces: np.ndarray
    listed_at: np.ndarray
    """For each weight, one more than its place in `traces`; 0 if it has none."""


def allocate(method: Method, features: int, tilings: int, actions: int) -> Memory:
    shape = features, 1 if method.state_values else actions
    ring = 1 << method.window.bit_length()
    traced = math.prod(shape) if method.timing == View.BACKWARD else 0
    now = np.zeros(1, NOW)[0]
    now["time"] = BETWEEN_EPISODES
    return Memory(
        method,
        now,
        weights=np.zeros(shape),
        visits=np.zeros(shape, np.int64),
        steps=np.zeros(ring, STEP),
        features=np.zeros((ring, tilings), np.int32),
        policy=np.zeros((ring, actions)),
        traces=np.zeros(traced, LIVE_TRACE),
        listed_at=np.zeros(traced, np.int32),
    )
