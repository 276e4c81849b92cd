"""What replay hands a learner."""

from typing import Any, NamedTuple

from jaxtyping import Bool, Float, UInt8

AnyArray = Any  # NumPy's on the way in, and JAX's once inside an update


class Batch(NamedTuple):
    """Rows for several updates. Each row has one or two targets: its 1-step and n-step returns.

    A target is `reward + discount * V(next_observation)`, so `discount` is zero once the task
    has ended. An action is in [-1, 1], or is a choice followed by the probability that it had. An
    observation is a window of them, side by side.

    For an off-policy correction, the targets are instead each of the n steps alone, and only
    `weight` keeps to one or two.
    """

    observation: Float[AnyArray, "updates batch width"]
    action: Float[AnyArray, "updates batch act"]
    next_observation: Float[AnyArray, "updates targets batch width"]
    reward: Float[AnyArray, "updates targets batch"]
    discount: Float[AnyArray, "updates targets batch"]
    weight: Float[AnyArray, "updates targets batch"]
    is_demo: Bool[AnyArray, "updates batch"]
    is_exemplary: Bool[AnyArray, "updates batch"]  # from a demonstration worth copying blindly
    next_action: Float[AnyArray, "updates targets batch act"] | None = None
    """For a correction: what was done at each next observation, or zeros if the window ends."""
    frames: dict[str, UInt8[AnyArray, "updates batch history size"]] | None = None
    next_frames: dict[str, UInt8[AnyArray, "updates targets batch history size"]] | None = None
    """The images that replay keeps apart from the rest of an observation."""
