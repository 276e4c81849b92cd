"""What replay hands a learner."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float


class Batch(NamedTuple):
    """Rows for several updates. Each row has one or two targets: its 1-step and n-step returns.

    A target is `reward + discount * V(next_observation)`, so `discount` is zero once the task
    has ended. Actions are in [-1, 1].
    """

    observation: Float[np.ndarray, "updates batch width"]
    action: Float[np.ndarray, "updates batch act"]
    next_observation: Float[np.ndarray, "updates targets batch width"]
    reward: Float[np.ndarray, "updates targets batch"]
    discount: Float[np.ndarray, "updates targets batch"]
    weight: Float[np.ndarray, "updates targets batch"]
    is_demo: Bool[np.ndarray, "updates batch"]
    is_exemplary: Bool[np.ndarray, "updates batch"]  # from a demonstration worth copying blindly
