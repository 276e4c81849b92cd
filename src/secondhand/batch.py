"""What replay hands a learner."""

from typing import Any, NamedTuple

from jaxtyping import Bool, Float

AnyArray = Any  # NumPy's on the way in, and JAX's once inside an update


class Batch(NamedTuple):
    """Rows for several updates. Each row has one or two targets: its 1-step and n-step returns.

    A target is `reward + discount * V(next_observation)`, so `discount` is zero once the task
    has ended. Actions are in [-1, 1].
    """

    observation: Float[AnyArray, "updates batch width"]
    action: Float[AnyArray, "updates batch act"]
    next_observation: Float[AnyArray, "updates targets batch width"]
    reward: Float[AnyArray, "updates targets batch"]
    discount: Float[AnyArray, "updates targets batch"]
    weight: Float[AnyArray, "updates targets batch"]
    is_demo: Bool[AnyArray, "updates batch"]
    is_exemplary: Bool[AnyArray, "updates batch"]  # from a demonstration worth copying blindly
