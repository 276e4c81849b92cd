import jax
import jax.numpy as jnp
import numpy as np
import pytest

from secondhand.agents import losses
from secondhand.agents.actor_critic import ActorCritic
from secondhand.agents.settings import ActorCriticSettings, NetworkSettings
from secondhand.agents.views import Eyes
from secondhand.batch import Batch
from secondhand.nets import mlp
from secondhand.nets.encoding import Inputs
from secondhand.nets.inputs import Moments
from secondhand.nets.products import bfloat16_product
from secondhand.policies.policy import Policy

ROWS = 16


def prepared(updates=2, **settings):
    rng = np.random.default_rng(0)
    networks = NetworkSettings(hidden=(16, 16))
    agent = ActorCritic(networks, ActorCriticSettings(**settings), 0.9)
    first = Policy(None, None, mlp.init(rng, [3, 16, 16, 2]), False, False)
    state, _ = agent.start(rng, first, False, Inputs(np.zeros(3, "f")))

    def same_each_update(*shape):
        return np.repeat(rng.uniform(-1, 1, (1, *shape)).astype("f"), updates, axis=0)

    is_demo = np.tile(np.arange(ROWS) < 8, (updates, 1))
    batch = Batch(
        observation=same_each_update(ROWS, 3),
        action=same_each_update(ROWS, 2),
        next_observation=same_each_update(1, ROWS, 3),
        reward=same_each_update(1, ROWS),
        discount=np.float32(0.9) * (same_each_update(1, ROWS) > -0.5),
        weight=np.ones((updates, 1, ROWS), "f"),
        is_demo=is_demo,
        is_exemplary=is_demo & (np.arange(ROWS) < 4),
    )
    return agent, state, batch


def update(agent, state, batch, reward_range=(-1, 1), hold_actor=False):
    step = jax.jit(agent.learn, static_argnums=(2, 5))
    return step(state, batch, Eyes(), np.float32(reward_range), jax.random.key(0), hold_actor)


def q(critic, observation, action):
    """Written out, to owe nothing to the code under test."""
    x = np.concatenate([observation, action], axis=-1)
    for weight, bias in critic.layers[:-1]:
        x = np.maximum(x @ weight + bias, 0)
    return (x @ critic.layers[-1].weight + critic.layers[-1].bias)[:, 0]


def policy(actor, observation):
    return np.tanh(mlp.forward(actor.layers, observation, False))


@pytest.mark.parametrize(
    ("settings", "combine"),
    [
        ({}, lambda values: values.min(0)),
        ({"combine_critics": "mean"}, lambda values: values.mean(0)),
        ({"critics": 1}, lambda values: values[0]),
        ({"clip_targets": True}, lambda values: values.min(0).clip(-0.02, 0.01)),
    ],
    ids=["clipped double Q", "mean", "DDPG", "bounded"],
)
def test_errors_are_those_of_the_papers_targets(settings, combine):
    agent, state, batch = prepared(smoothing=0, **settings)
    later = batch.next_observation[0, 0]
    values = np.array([q(critic, later, policy(state.actor, later)) for critic in state.critics])
    target = batch.reward[0, 0] + batch.discount[0, 0] * combine(values)
    errors = [abs(target - q(c, batch.observation[0], batch.action[0])) for c in state.critics]
    _, progress = update(agent, state, batch, reward_range=(-0.002, 0.001))
    np.testing.assert_allclose(progress.errors[0], np.mean(errors, axis=0), atol=1e-5)
    assert len(values) == 1 or not np.allclose(*values)  # twins must not start out identical


def test_ddpgfd_priority_adds_the_squared_slope_in_the_action():
    plain, sloped = (
        update(*prepared(squared_priority=True, action_gradient_priority=weight))[1].errors[0]
        for weight in (0, 1000)
    )
    _, state, batch = prepared()
    at = batch.observation[0].astype(float), batch.action[0].astype(float)
    slopes = [
        (q(state.critics[0], at[0], at[1] + 1e-6 * e) - q(state.critics[0], *at)) / 1e-6
        for e in np.eye(2)
    ]
    np.testing.assert_allclose(sloped - plain, 1000 * np.sum(np.square(slopes), axis=0), atol=1e-3)


def test_actor_and_targets_move_once_per_delay_and_critics_at_every_update():
    agent, state, batch = prepared(updates=3, actor_delay=3, tau=0.25)
    after, _ = update(agent, state, batch)
    assert (after.actor_optimiser[0].count, after.critic_optimiser[0].count) == (1, 3)
    old, new, target = (
        np.concatenate([np.ravel(leaf) for leaf in jax.tree.leaves(tree)])
        for tree in (
            (state.actor, state.critics),
            (after.actor, after.critics),
            (after.target_actor, after.target_critics),
        )
    )
    np.testing.assert_allclose(target, 0.75 * old + 0.25 * new, atol=1e-6)
    assert np.abs(new - old).max() > 1e-4


def test_the_actor_climbs_the_first_critic_unless_it_is_held():
    agent, state, batch = prepared(updates=40, critic_rate=0, actor_rate=1e-2)
    seen = batch.observation[0]
    climbed, held = (update(agent, state, batch, hold_actor=hold)[0] for hold in (False, True))
    before, after = (
        q(state.critics[0], seen, policy(s.actor, seen)).mean() for s in (state, climbed)
    )
    assert after > before + 0.01
    assert jax.tree.all(jax.tree.map(np.array_equal, held.actor, state.actor))
    assert jax.tree.all(jax.tree.map(np.array_equal, climbed.critics, state.critics))


def test_plain_cloning_copies_only_exemplary_rows():
    agent, state, batch = prepared(updates=800, cloning_weight=1000, actor_rate=1e-2)
    actor = update(agent, state, batch)[0].actor
    gap = np.abs(policy(actor, batch.observation[0]) - batch.action[0]).max(axis=1)
    assert gap[:4].max() < 0.05 < np.median(gap[4:8])


def test_the_filter_passes_the_demonstrations_that_the_critic_prefers():
    agent, state, batch = prepared(updates=1, actor_delay=1, cloning_weight=1, q_filter=True)
    seen, critic = batch.observation[0], state.critics[0]
    better = q(critic, seen, batch.action[0]) > q(critic, seen, policy(state.actor, seen))
    assert better[:8].mean() not in (0, 0.5, 1)  # or the filter's direction would not show
    statistics = update(agent, state, batch)[1].statistics
    assert statistics["q_filter_pass_rate"] == better[:8].mean()


def test_a_wide_margin_lets_every_demonstration_pass():
    agent, state, batch = prepared(cloning_weight=1, q_filter=True, q_filter_margin=100)
    assert update(agent, state, batch)[1].statistics["q_filter_pass_rate"] == 1


def test_inertia_pulls_toward_the_agents_own_actions_only():
    agent, state, batch = prepared(updates=800, inertia=1000, actor_rate=1e-2)
    actor = update(agent, state, batch)[0].actor
    gap = np.abs(policy(actor, batch.observation[0]) - batch.action[0]).max(axis=1)
    assert np.median(gap[8:]) < 0.05 < np.median(gap[:8])


def test_the_filter_and_its_opposite_add_up_to_plain_cloning():
    action, demo_action = jax.random.uniform(jax.random.key(0), (2, 32, 4), minval=-1)
    q_policy, q_demo = jax.random.normal(jax.random.key(1), (2, 32))
    is_demo = jnp.arange(32) < 20
    kept, dropped = (
        losses.cloning(
            action, demo_action, losses.q_filter(s * q_policy, s * q_demo, is_demo), is_demo
        )
        for s in (1, -1)
    )
    plain = jnp.sum((action - demo_action)[:20] ** 2) / 20
    assert 0 < kept < plain
    assert jnp.allclose(kept + dropped, plain)
    assert losses.cloning(action, demo_action, is_demo & False, is_demo & False) == 0


def test_importance_weights_apply_to_each_row_before_the_mean():
    values, target = jnp.array([[0.0, 0.0]]), jnp.array([[1.0, 3.0]])
    assert losses.temporal_difference(values, target, jnp.array([[1.0, 0.5]]))[0] == (1 + 4.5) / 2


def test_smoothing_clips_the_noise_and_then_the_action():
    smoothed = losses.smoothed(jnp.array([0.0, 0.0, 0.9]), jnp.array([1.0, -9.0, 2.0]), 0.2)
    np.testing.assert_allclose(smoothed, [0.2, -0.5, 1.0])


def test_a_larger_reward_changes_the_unit_of_value_and_no_value():
    agent, state, batch = prepared(scale_values=True, dynamics_weight=1, critic_rate=0, tau=0)
    first, _ = update(agent, state, batch, reward_range=(-1, 1))
    second, _ = update(agent, first, batch, reward_range=(-1, 50))
    assert second.value_unit == pytest.approx(50 * first.value_unit)
    for name in ("critics", "target_critics"):
        before, after = (
            s.value_unit * q(getattr(s, name)[1], batch.observation[0], batch.action[0])
            for s in (first, second)
        )
        np.testing.assert_allclose(after, before, atol=1e-6)


def test_bfloat16_products_and_their_gradients_are_close_to_float32():
    x, weight = (
        jax.random.normal(jax.random.key(0), (8, 5)),
        jax.random.normal(jax.random.key(1), (5, 3)),
    )
    ours, exact = (
        jax.value_and_grad(lambda x, w, f=product: jnp.sum(f(x, w) ** 2), (0, 1))(x, weight)
        for product in (bfloat16_product, jnp.matmul)
    )
    for got, wanted in zip(jax.tree.leaves(ours), jax.tree.leaves(exact), strict=True):
        assert 0 < jnp.linalg.norm(got - wanted) < 0.02 * jnp.linalg.norm(wanted)


def test_moments_of_large_values_do_not_cancel_and_constants_do_not_explode():
    rng = np.random.default_rng(0)
    data = np.stack([1e6 + rng.normal(size=900), np.full(900, 0.32)], axis=1).astype("f")
    moments = Moments.empty(2)
    for part in np.split(data, [100, 150]):
        moments = moments.including(part)
    np.testing.assert_allclose(moments.variance, data.var(axis=0, dtype=float), atol=1e-9)
    assert 5 < np.abs(moments.normaliser()(np.float32([1e6, 0.0]))).max() < 10
