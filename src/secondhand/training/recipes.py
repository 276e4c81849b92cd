"""The named recipes. Each paper is a small difference from another; `default` is no paper's."""

from typing import Any

from secondhand.errors import InputError, unknown
from secondhand.training import dqn_recipes
from secondhand.training.recipe import Recipe, Situation
from secondhand.training.tabular.recipes import NAMES as TABULAR

# Fujimoto et al. 2018, with the sizes of their current code and the paper's shorter warm-up.
TD3 = Recipe(name="td3")

# Lillicrap et al. 2015, without batch normalisation, and with the action in the critic's first
# layer. Ornstein-Uhlenbeck noise with θ 0.15 and σ 0.2 has this memory and spread.
DDPG = TD3.but(
    "ddpg",
    hidden=(400, 300),
    critics=1,
    actor_delay=1,
    smoothing=0,
    actor_rate=1e-4,
    critic_rate=1e-3,
    critic_l2=1e-2,
    tau=0.001,
    batch_size=64,
    noise=0.38,
    noise_memory=0.85,
)

# Večerík et al. 2017. The paper gives no values for n, the λs or the bonus, so these are usual
# ones. It made 40 updates a step, for a real arm; set updates_per_step for that. Layer
# normalisation is ours: without it, the critic runs away on actions that no demonstration took.
DDPGFD = DDPG.but(
    "ddpgfd",
    layer_norm=True,
    priorities="proportional",
    priority_exponent=0.3,
    importance_exponent=1.0,
    squared_priority=True,
    action_gradient_priority=1.0,
    demo_bonus=1.0,
    n_step=5,
    one_step_weight=1.0,
    actor_l2=1e-4,
    critic_l2=1e-4,
    tau=0.005,
    updates_per_step=2,
    warmup_steps=0,
    pretrain_updates=2000,
)

# Andrychowicz et al. 2017, with the settings of their reference code: 40 updates per 100 steps,
# over which the targets keep 0.95 of themselves. Outlying inputs are squeezed, not clipped.
HER = DDPG.but(
    "her",
    hidden=(256, 256, 256),
    normalise_inputs=True,
    actor_rate=1e-3,
    critic_l2=0,
    tau=1 - 0.95 ** (1 / 40),
    action_penalty=1.0,
    clip_targets=True,
    batch_size=256,
    discount=0.98,
    relabel="future",
    noise=0.2,
    noise_memory=0,
    random_actions=0.3,
    warmup_steps=100,
    updates_per_step=0.4,
)

# Nair et al. 2018, again by the reference code, where cloning outweighs Q a thousandfold.
Q_FILTER = HER.but(
    "q-filter",
    batch_size=1024,
    demo_share=1 / 8,
    cloning_weight=1000,
    q_filter=True,
    noise=0.1,
    random_actions=0.1,
)

# Pinto et al. 2017, with narrower layers, the small convolutions, and an encoder for each image.
# We found no published weights for the bottleneck or the action penalty.
ASYMMETRIC = HER.but(
    "asymmetric",
    batch_size=128,
    capacity=100_000,
    action_penalty=0.1,
    state_weight=1.0,
    convolutions="normalised",
)

# Matas et al. 2018, by their reference code, with the small convolutions. Its weights suit a
# reward of 100 and raw positions, so here values and states are scaled instead.
CLOTH = DDPGFD.but(
    "cloth",
    hidden=(256, 256, 256),
    convolutions="normalised",
    normalise_inputs=True,
    scale_values=True,
    critics=2,
    actor_delay=2,
    tau=0.01,
    actor_l2=0,
    cloning_weight=1.25,
    q_filter=True,
    state_weight=100,
    action_gradient_priority=0,
    discount=0.999,
    n_step=10,
    one_step_weight=2.0,
    priority_exponent=0.8,
    importance_exponent=0.4,
    demo_bonus=0.2,
    scale_demo_bonus=True,
    demo_starts=0.9,
    final_demo_starts=0.1,
    noise=0.2,
    noise_memory=0,
    updates_per_step=0.5,
    capacity=100_000,
)

_ROBUST = TD3.but(
    "default",
    layer_norm=True,
    normalise_inputs=True,
    scale_values=True,
    clip_targets=True,
    actor_rate=1e-3,
    critic_rate=1e-3,
    tau=0.02,
    average_policy=True,
    weight_decay=0.1,
    action_penalty=0.01,
    saturation_penalty=1e-3,
    dynamics_weight=0.3,
    settle_after=50_000,
)
_FROM_DEMOS: dict[str, Any] = {
    "start_from_clone": True,
    "focus_actions": True,
    "warmup_steps": 0,
    "pretrain_updates": 1000,
    "q_filter": True,
    "smoothing": 0.1,
}
# By (hindsight, demonstrations). Hindsight finds a reward a few steps from any row. Without it,
# a rare reward must travel far, and the policy must keep succeeding while it does.
_BY_SIGNAL: dict[tuple[bool, bool], dict[str, Any]] = {
    (False, False): {"n_step": 3, "noise": 0.35, "noise_memory": 0.9, "vary_noise": True},
    (False, True): {
        "n_step": 8,
        "demo_share": 0.5,
        "cloning_weight": 0.2,
        "q_filter_margin": 3,
        "settle_after": None,
        "inertia": 0.3,
        "dynamics_weight": 0.1,
        "noise": 0.17,
        "noise_memory": 0.5,
        "vary_noise": True,
    },
    (True, False): {
        "n_step": 2,
        "combine_critics": "mean",
        "inertia": 0.03,
        "random_actions": 0.1,
        "updates_per_step": 0.5,
    },
    (True, True): {
        "demo_share": 0.25,
        "cloning_weight": 0.3,
        "q_filter_margin": 0.5,
        "inertia": 0.1,
        "weight_decay": 0.3,
        "updates_per_step": 2,
    },
}
# Nothing has to be searched for or carried far, and steady pushes tip a runner over.
_DENSE: dict[str, Any] = {"n_step": 1, "noise": 0.2, "noise_memory": 0, "vary_noise": False}
# A goal several moves away. Hindsight teaches each move, but only once the agent gets to try it.
_LONG_WAY: dict[str, Any] = {
    "demo_starts": 0.5,
    "n_step": 2,
    "q_filter_margin": 1,
    "noise": 0.25,
    "vary_noise": True,
    "updates_per_step": 1,
    "settle_after": 25_000,
}
LONG_EPISODE = 100
# A pupil cannot follow an actor that drops its demonstrations to chase a young critic's errors.
_STEADY_TEACHER: dict[str, Any] = {
    "q_filter": False,
    "q_filter_margin": 0,
    "cloning_weight": 0.5,
    "updates_per_step": 0.5,
}

PAPERS = {recipe.name: recipe for recipe in (DDPG, TD3, DDPGFD, HER, Q_FILTER, ASYMMETRIC, CLOTH)}
FOR_CHOICES = ("dqn", *dqn_recipes.PAPERS)
NAMES = ("default", "clone", *PAPERS, *FOR_CHOICES)
NEED_DEMOS = ("clone", "ddpgfd", "q-filter", "cloth")


def check_name(name: str, has_demos: bool) -> None:
    if name not in NAMES + TABULAR:
        raise unknown("recipe", name, NAMES + TABULAR)
    if name in NEED_DEMOS and not has_demos:
        raise InputError(f"The {name} recipe learns from demonstrations: give some with --demos.")


def named(name: str, situation: Situation) -> Recipe:
    if name in (PAPERS if situation.discrete else FOR_CHOICES):
        kind, others = ("discrete", FOR_CHOICES) if situation.discrete else ("continuous", PAPERS)
        raise InputError(
            f"The {name} recipe is not for {kind} actions, which this task has. Choose default, "
            f"{', '.join(others)}."
        )
    if situation.discrete:
        recipe = dqn_recipes.named(name, situation).but(name)
    else:
        recipe = PAPERS.get(name) or default(situation)
    if name == "clone":
        recipe = recipe.but("clone", clone_updates=5000)
    if name in ("q-filter", "asymmetric") and not situation.goals:
        recipe = recipe.but(relabel=None)
    if name == "asymmetric" and not situation.privileged:
        raise InputError(
            "The asymmetric recipe needs state that the policy may not see: give --camera or "
            "--actor-keys."
        )
    if name == "cloth" and not situation.privileged:
        recipe = recipe.but(state_weight=0)
    return recipe.but(precision="bfloat16" if situation.fast_bfloat16 else "float32")


def default(situation: Situation) -> Recipe:
    """The best that we have found. docs/recipes.md gives the reason for each choice."""
    recipe = _ROBUST.but(discount=situation.discount, goal_offset=situation.goals)
    if situation.hindsight:
        recipe = recipe.but(relabel="future", moving_share=0.6, noise=0.3)
    if situation.demos:
        recipe = recipe.but(**_FROM_DEMOS)
    elif not situation.hindsight:  # a few whole episodes, for a chance at a distant reward
        recipe = recipe.but(warmup_steps=min(max(3 * (situation.time_limit or 0), 1000), 3000))
    recipe = recipe.but(**_BY_SIGNAL[situation.hindsight, situation.demos])
    if situation.dense:
        recipe = recipe.but(**_DENSE)
    if situation.hindsight and situation.demos and (situation.time_limit or 0) >= LONG_EPISODE:
        recipe = recipe.but(**_LONG_WAY)
    if situation.earlier_policy:
        recipe = recipe.but(warmup_steps=0, pretrain_updates=0)
    if situation.earlier_policy or (situation.demos and not situation.hindsight):
        recipe = recipe.but(hold_steps=min(15 * (situation.time_limit or 100), 3000))
    return _seeing(recipe, situation)


def _seeing(recipe: Recipe, situation: Situation) -> Recipe:
    if situation.privileged:
        recipe = recipe.but(state_weight=1.0)
    if not situation.images:
        return recipe
    recipe = recipe.but(convolutions="normalised", shift=3, settle_after=None)
    recipe = recipe.but(look_each_step=situation.random_looks)
    if "texture" in situation.randomised:  # so the policy is not meant to depend on exact colours
        recipe = recipe.but(colour_jitter=0.4)
    if situation.privileged and not situation.untaught:
        is_steady = situation.demos and not situation.hindsight
        recipe = recipe.but(teacher=True, pupil_updates=1 if situation.random_looks else 0.5)
        return recipe.but(**(_STEADY_TEACHER if is_steady else {}))
    # Every update now runs convolutions.
    return recipe.but(batch_size=64, updates_per_step=0.5, actor_rate=3e-4)
