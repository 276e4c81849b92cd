"""The recipes for discrete actions."""

from typing import Any

from secondhand.training.recipe import Recipe, Situation

# Mnih et al. 2013. The paper gives no step size, and is taken to make an update at every step.
DQN_2013 = Recipe.blank("dqn-2013", discrete=True).but(
    screen="cropped",
    hidden=(256,),
    optimiser="rmsprop",
    learning_rate=2e-4,
    optimiser_epsilon=0.01 / 32**2,
    tau=1,
    batch_size=32,
    clip_rewards=True,
    warmup_steps=100,
    round_steps=16,
    test_epsilon=0.05,
)

# Mnih et al. 2015, as DeepMind's DQN Zoo has it.
DQN_2015 = DQN_2013.but(
    "dqn-2015",
    screen="pooled",
    convolutions="large",
    hidden=(512,),
    optimiser="centred-rmsprop",
    learning_rate=2.5e-4,
    huber=True,
    target_period=2500,
    life_ends_value=True,
    warmup_steps=50_000,
    updates_per_step=0.25,
    round_steps=64,
)

PAPERS = {recipe.name: recipe for recipe in (DQN_2013, DQN_2015)}

_FROM_VECTORS = Recipe.blank("default", discrete=True).but(
    layer_norm=True,
    normalise_inputs=True,
    scale_values=True,
    clip_targets=True,
    dueling=True,
    double=True,
    action_gap=0.8,
    learning_rate=5e-4,
    tau=0.02,
    average_policy=True,
    n_step=3,
    batch_size=128,
    updates_per_step=0.25,
    round_steps=64,
    final_epsilon=0.03,
    epsilon_steps=10_000,
    eval_every=2000,
)
_FROM_IMAGES: dict[str, Any] = {
    "hidden": (256,),
    "double": False,
    "learning_rate": 8e-4,
    "rate_halves_at": 60_000,
    "weight_decay": 0.05,
    "n_step": 4,
    "tau": 0.2,
    "target_period": 8,
    "priorities": "proportional",
    "priority_exponent": 0.5,
    "importance_steps": 10_000_000,
    "batch_size": 64,
    "updates_per_step": 1 / 16,
    "round_steps": 128,
    "final_epsilon": 0.01,
    "epsilon_steps": 50_000,
    "eval_every": 5000,
}
_ON_ATARI: dict[str, Any] = {
    "games": 16,
    "clip_rewards": True,
    "life_ends_value": True,
    "scale_values": False,
    "warmup_steps": 4096,
    "test_epsilon": 0.01,
}
_WITH_HINDSIGHT: dict[str, Any] = {
    "relabel": "future",
    "n_step": 1,
    "final_epsilon": 0.2,
    "learning_rate": 1e-3,
    "tau": 0.05,
}
_WITH_DEMOS: dict[str, Any] = {
    "start_from_clone": True,
    "demo_share": 0.25,
    "cloning_weight": 0.1,
    "q_filter": True,
    "q_filter_margin": 1,
    "pretrain_updates": 1000,
}
# A game lasts thousands of steps, so tests are few.
_SCORING_ATARI = {
    "eval_every": 50_000,
    "eval_episodes": 3,
    "playoff_episodes": 5,
    "final_episodes": 30,
}


def named(name: str, situation: Situation) -> Recipe:
    recipe = PAPERS.get(name) or _default(situation)
    if situation.atari:
        return recipe.but(history=4, **_SCORING_ATARI)
    if name in PAPERS:
        return recipe.but(history=4 if situation.image_depth == 1 else 1)
    # A still picture shows no motion. One with more than three channels is a stack already.
    return recipe.but(history={1: 4, 3: 2}.get(situation.image_depth, 1))


def _default(situation: Situation) -> Recipe:
    """The best that we have found. docs/discrete.md gives the reason for each choice."""
    recipe = _FROM_VECTORS.but(discount=situation.discount, goal_offset=situation.goals)
    for applies, changes in (
        (situation.images, _FROM_IMAGES),
        (situation.atari, _ON_ATARI),
        (situation.hindsight, _WITH_HINDSIGHT),
        (situation.demos, _WITH_DEMOS),
        (situation.demos or situation.earlier_policy, {"warmup_steps": 0, "first_epsilon": 0.1}),
    ):
        recipe = recipe.but(**changes) if applies else recipe
    return recipe
