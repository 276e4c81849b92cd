from dataclasses import dataclass
from typing import Literal

from secondhand.nets.conv import Filters
from secondhand.settings import Settings, setting

CONVOLUTIONS = {  # after Mnih et al. 2013 and 2015
    "small": (Filters(16, 8, 4), Filters(32, 4, 2)),
    "large": (Filters(32, 8, 4), Filters(64, 4, 2), Filters(64, 3, 1)),
    "normalised": (Filters(16, 8, 4, True), Filters(32, 4, 2, True)),
}

Correction = Literal["importance", "tree-backup", "q-sigma", "retrace", "watkins", "peng"]


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    hidden: tuple[int, ...] = setting((256, 256), "Widths of the hidden layers", low=1, high=8192)
    layer_norm: bool = setting(False, "Normalise each hidden layer")
    normalise_inputs: bool = setting(False, "Standardise inputs, and squeeze outliers")
    goal_offset: bool = setting(False, "Add desired minus achieved goal as an input", needs="goals")
    history: int = setting(1, "Latest observations that the policy sees at once", low=1, high=64)
    convolutions: Literal["small", "large", "normalised"] = setting(
        "small",
        "The 2013 or the 2015 DQN's, or the first with each filter standardised",
        needs="images",
    )
    shift: int = setting(
        0, "Most pixels that an image is moved by at random", high=16, needs="images continuous"
    )
    colour_jitter: float = setting(
        0.0, "How much its colours are mixed at random", high=1, needs="colours continuous"
    )
    precision: Literal["float32", "bfloat16"] = setting(
        "float32", "Of the products between hidden layers while learning; sums stay float32"
    )


@dataclass(frozen=True, kw_only=True)
class ValueSettings(Settings):
    """Those that both learners have."""

    tau: float = setting(0.005, "How far targets move each time that they do", high=1)
    average_policy: bool = setting(
        False, "Act with the target network, a running average", needs="target"
    )
    weight_decay: float = setting(0.0, "Decay of all weights, as a multiple of the step size")
    scale_values: bool = setting(False, "Measure values against the largest that is possible")
    clip_targets: bool = setting(False, "Keep values within what the rewards seen make possible")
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


@dataclass(frozen=True, kw_only=True)
class ActorCriticSettings(ValueSettings):
    actor_rate: float = setting(3e-4, "Adam's step size for the actor")
    critic_rate: float = setting(3e-4, "Adam's step size for the critics")
    settle_after: int | None = setting(
        None,
        "The update after which both, and weight decay, fall as its inverse, to a fifth",
        low=1,
    )
    critics: int = setting(2, "Number of critics; the actor climbs the first", low=1, high=20)
    combine_critics: Literal["min", "mean"] = setting("min", "In the target", needs="critics")
    actor_delay: int = setting(2, "Critic updates per actor update", low=1, high=20)
    smoothing: float = setting(0.2, "Noise on the target's action, clipped at 2.5 times this")
    actor_l2: float = setting(0.0, "Weight of ½‖θ‖² in the actor's loss")
    critic_l2: float = setting(0.0, "Weight of ½‖θ‖² in the critics' loss")
    action_penalty: float = setting(0.0, "Weight of the mean squared action in the actor's loss")
    saturation_penalty: float = setting(0.0, "The same, on actions before their tanh")
    dynamics_weight: float = setting(0.0, "Weight of the critics predicting how inputs change")
    symmetric: bool = setting(
        False, "Show the critics only what the actor sees", needs="privileged"
    )
    state_weight: float = setting(
        0.0, "Weight of the policy's first hidden layer predicting the state", needs="asymmetric"
    )
    inertia: float = setting(0.0, "Weight of staying near the agent's own replayed actions")
    action_gradient_priority: float = setting(
        0.0, "Weight of ‖∂Q/∂a‖² in a priority", needs="priorities"
    )


@dataclass(frozen=True, kw_only=True)
class PupilSettings(Settings):
    teacher: bool = setting(
        False, "Let the actor see the state, and the policy learn to copy it", needs="asymmetric"
    )
    pupil_share: float = setting(
        0.5, "Share of episodes that the policy plays, not its teacher", high=1, needs="teacher"
    )
    pupil_updates: float = setting(
        0.5, "The policy's updates for each step", low=1e-3, high=100, needs="teacher"
    )
    pupil_batch: int = setting(64, "Rows in each of those", low=1, high=4096, needs="teacher")
    pupil_rate: float = setting(1e-3, "Adam's step size for those", needs="teacher")


@dataclass(frozen=True, kw_only=True)
class DqnSettings(ValueSettings):
    learning_rate: float = setting(2.5e-4, "The optimiser's step size")
    rate_halves_at: int | None = setting(
        None, "The update by which that has halved, falling as an inverse root", low=1
    )
    optimiser: Literal["adam", "rmsprop", "centred-rmsprop"] = setting(
        "adam", "RMSProp's decay is 0.95"
    )
    optimiser_epsilon: float = setting(
        1e-8, "Added to its divisor; under the root, for RMSProp", low=1e-30
    )
    huber: bool = setting(False, "Count errors beyond 1 linearly, not squared")
    target_period: int = setting(1, "Updates between moves of the target network", low=1)
    double: bool = setting(
        False,
        "Choose the next action by the live network, and value it by the target",
        needs="target",
    )
    dueling: bool = setting(False, "Learn a state's value apart from each action's advantage")
    action_gap: float = setting(
        0.0, "Share of an action's shortfall from the best that is taken off its target", high=0.99
    )
    correction: Correction | None = setting(  # noqa: RUF009 (a field)
        None, "How a multi-step target allows for actions off the policy", needs="n_step"
    )
    trace_decay: float = setting(1.0, "λ", high=1, needs="correction")
    sigma: float = setting(0.5, "Q(σ)'s share of sampling", high=1, needs="q_sigma")
    target_epsilon: float = setting(
        0.0, "Share of random actions in the policy corrected toward", high=1, needs="soft_target"
    )

    @property
    def has_target(self) -> bool:
        """One that is copied whole after every update would be the live network."""
        return self.tau < 1 or self.target_period > 1
