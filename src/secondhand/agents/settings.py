from dataclasses import dataclass
from typing import Literal

from secondhand.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    hidden: tuple[int, ...] = setting((256, 256), "Widths of the hidden layers", low=1, high=8192)
    layer_norm: bool = setting(False, "Normalise each hidden layer")
    normalise_inputs: bool = setting(False, "Standardise inputs, and squeeze outliers")
    goal_offset: bool = setting(False, "Add desired minus achieved goal as an input", needs="goals")
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "Of the products between hidden layers while learning; sums stay float32"
    )


@dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(Settings):
    actor_rate: float = setting(3e-4, "Adam's step size for the actor")
    critic_rate: float = setting(3e-4, "Adam's step size for the critics")
    tau: float = setting(0.005, "How far targets move after each actor update", high=1)
    average_policy: bool = setting(False, "Act with the target actor, a running average")
    critics: int = setting(2, "Number of critics; the actor climbs the first", low=1, high=20)
    combine_critics: Literal["min", "mean"] = setting("min", "In the target", needs="critics")
    actor_delay: int = setting(2, "Critic updates per actor update", low=1, high=20)
    smoothing: float = setting(0.2, "Noise on the target's action, clipped at 2.5 times this")
    actor_l2: float = setting(0.0, "Weight of ½‖θ‖² in the actor's loss")
    critic_l2: float = setting(0.0, "Weight of ½‖θ‖² in the critics' loss")
    weight_decay: float = setting(0.0, "AdamW's decay of both, as a multiple of the step size")
    action_penalty: float = setting(0.0, "Weight of the mean squared action in the actor's loss")
    saturation_penalty: float = setting(0.0, "The same, on actions before their tanh")
    scale_values: bool = setting(False, "Measure values against the largest that is possible")
    clip_targets: bool = setting(False, "Keep values within what the rewards seen make possible")
    dynamics_weight: float = setting(0.0, "Weight of the critics predicting how inputs change")
    inertia: float = setting(0.0, "Weight of staying near the agent's own replayed actions")
    cloning_weight: float = setting(0.0, "Weight of copying demonstrated actions", needs="demos")
    q_filter: bool = setting(
        False,
        "Copy only where the critic prefers the demonstrator, but from failed episodes too",
        needs="demos cloning_weight",
    )
    q_filter_margin: float = setting(
        0.0,
        "Go on copying until the policy leads by this many of the critic's mean errors",
        needs="demos cloning_weight q_filter",
    )
    squared_priority: bool = setting(False, "Prioritise by δ², not |δ|", needs="priorities")
    action_gradient_priority: float = setting(
        0.0, "Weight of ‖∂Q/∂a‖² in a priority", needs="priorities"
    )
