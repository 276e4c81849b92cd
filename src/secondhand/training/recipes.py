"""The named recipes. Each paper is a small difference from another; `default` is no paper's."""

from secondhand.errors import InputError, unknown
from secondhand.training.recipe import Recipe, Situation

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
# ones. It made 40 updates a step, for a real arm; set updates_per_step for that.
DDPGFD = DDPG.but(
    "ddpgfd",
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
# over which the targets keep 0.95 of themselves.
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

PAPERS = {recipe.name: recipe for recipe in (DDPG, TD3, DDPGFD, HER, Q_FILTER)}
NAMES = ("default", "clone", *PAPERS)
NEED_DEMOS = ("clone", "ddpgfd", "q-filter")


def check_name(name: str, has_demos: bool) -> None:
    if name not in NAMES:
        raise unknown("recipe", name, NAMES)
    if name in NEED_DEMOS and not has_demos:
        raise InputError(f"The {name} recipe learns from demonstrations: give some with --demos.")


def named(name: str, situation: Situation) -> Recipe:
    if name == "default":
        return default(situation)
    if name == "clone":
        return default(situation).but("clone", clone_updates=5000)
    if name == "q-filter" and not situation.goals:
        return Q_FILTER.but(relabel=None)
    return PAPERS[name]


def default(situation: Situation) -> Recipe:
    horizon = min(max((situation.time_limit or 1000) / 2.5, 10), 100)
    recipe = TD3.but(
        "default",
        layer_norm=True,
        normalise_inputs=True,
        goal_offset=situation.goals,
        precision="bfloat16" if situation.fast_bfloat16 else "float32",
        actor_rate=1e-3,
        critic_rate=1e-3,
        tau=0.02,
        smoothing=0.1,
        saturation_penalty=1e-3,
        scale_values=True,
        clip_targets=True,
        discount=round(1 - 1 / horizon, 4),
        n_step=3,
        noise=0.2,
        noise_memory=0.5,
    )
    if situation.hindsight:
        recipe = recipe.but(relabel="future", combine_critics="mean", n_step=1)
    if situation.demos:
        recipe = recipe.but(
            demo_share=0.25,
            cloning_weight=0.2,
            q_filter=True,
            start_from_clone=True,
            warmup_steps=0,
            pretrain_updates=1000,
        )
    if situation.earlier_policy:  # time for a new critic to learn what that policy earns
        recipe = recipe.but(warmup_steps=2000, pretrain_updates=2000, start_from_clone=False)
    return recipe
