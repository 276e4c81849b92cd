"""With one-hot states and no hidden layer, the network is a table that can be worked by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from secondhand.agents import q_targets
from secondhand.agents.dqn import Dqn
from secondhand.agents.settings import DqnSettings, NetworkSettings
from secondhand.agents.views import Eyes
from secondhand.batch import Batch
from secondhand.nets.mlp import Dense
from secondhand.policies.policy import Policy

ONLINE = np.float32([[1, 2, 0], [5, 1, 3]])
TARGET = np.float32([[0, 0, 0], [2, 8, 4]])
# So large an epsilon makes RMSProp plain gradient descent, with a step size of 0.1.
DESCENT = {"optimiser": "rmsprop", "optimiser_epsilon": 1e12, "learning_rate": 1e5, "tau": 1}


def table(network):
    return np.asarray(network.layers[0].weight)


def learned(reward=1.0, discount=0.5, updates=1, demo=False, **settings):
    """After updates on the one step from state 0, by action 0, to state 1."""
    agent = Dqn(NetworkSettings(), DqnSettings(**DESCENT | {"target_period": 9} | settings), 0.5)
    online, target = (
        agent.start(
            None, Policy(None, None, (Dense(q, np.zeros(3, "f")),), False, False), True, None
        )[0]
        for q in (ONLINE, TARGET)
    )
    one = Batch(
        observation=np.float32([[1, 0]]),
        action=np.float32([[0, 1]]),
        next_observation=np.float32([[[0, 1]]]),
        reward=np.float32([[reward]]),
        discount=np.float32([[discount]]),
        weight=np.float32([[1]]),
        is_demo=np.array([demo]),
        is_exemplary=np.array([demo]),
    )
    batch = jax.tree.map(lambda array: np.stack([array] * updates), one)
    state = online._replace(target=target.online)
    return agent.learn(state, batch, Eyes(), jnp.array([0.0, 1.0]), None, False)


@pytest.mark.parametrize(
    ("settings", "target"),
    [
        ({}, 1 + 0.5 * 8),
        ({"double": True}, 1 + 0.5 * 2),
        ({"target_period": 1}, 1 + 0.5 * 5),  # 2013: no target network
        ({"discount": 0, "reward": 3}, 3),
        ({"clip_targets": True}, 1 + 0.5 * 2),  # rewards of at most 1 are worth at most 2
    ],
    ids=["2015", "double", "2013", "ended", "clipped"],
)
def test_only_the_action_taken_moves_toward_its_target(settings, target):
    state, progress = learned(**settings)
    assert progress.errors.item() == pytest.approx(target - 1)
    np.testing.assert_allclose(
        table(state.online) - ONLINE, [[0.1 * (target - 1), 0, 0], [0] * 3], atol=1e-5
    )


def test_the_huber_loss_caps_the_gradient_and_does_not_remove_it():
    assert table(learned(huber=True)[0].online)[0, 0] == pytest.approx(1.1)


def test_the_target_network_is_copied_once_a_period():
    assert (table(learned(updates=2, target_period=3)[0].target) == TARGET).all()
    state = learned(updates=3, target_period=3)[0]
    assert (table(state.target) == table(state.online)).all()


def test_a_dueling_head_starts_from_the_policy_given_and_ships_as_a_plain_one():
    state, progress = learned(dueling=True, learning_rate=0)
    assert table(state.online).shape == (2, 4) and progress.errors.item() == pytest.approx(4)
    np.testing.assert_allclose(table(progress.actor), ONLINE, atol=1e-6)


@pytest.mark.parametrize(("reward", "copied"), [(3, True), (1.5, False)])
def test_a_demonstration_is_copied_only_if_it_earned_more_than_the_best_other_action(
    reward, copied
):
    state, progress = learned(reward, discount=0, demo=True, cloning_weight=1, q_filter=True)
    assert progress.statistics["q_filter_pass_rate"] == copied
    assert table(state.online)[0, 1] == pytest.approx(2 - 0.1 * copied)


@pytest.mark.parametrize(
    ("correction", "ended", "cut_off"),
    [("importance", 1, 1.75), ("tree-backup", 2.1875, 2.28125), ("retrace", 1.75, 2.125)],
)
def test_corrected_targets_equal_returns_worked_by_hand(correction, ended, cut_off):
    """Three steps: Q' = (2, 4, 8), V' = (3, 2, 6), π' = (½, ¼, ½) and μ' = (¼, ½, ½)."""
    # With ε = ⅔ over 4 choices, π is ½ on the greedy one and ⅙ on others. With ε = 1, it is ¼.
    settings = {"correction": correction}
    next_q = np.float32([[2, 4, 4, 4], [4, 4 / 3, 4 / 3, 4 / 3], [8, 4, 4, 4]])[:, None]
    for discount, wanted in ((0, ended), (0.5, cut_off)):
        batch = Batch(
            *[None] * 3,
            reward=np.float32([[1], [0], [2]]),
            discount=np.float32([[0.5], [0.5], [discount]]),
            weight=np.ones((1, 1)),
            is_demo=None,
            is_exemplary=None,
            next_action=np.float32([[[0, 0.25]], [[0, 0.5]], [[0, 0]]]),
        )
        chosen = DqnSettings(**settings)
        object.__setattr__(chosen, "target_epsilon", np.float32([2 / 3, 1, 2 / 3])[:, None, None])
        got = q_targets.targets(chosen, batch, next_q, np.zeros((3, 1), int))
        assert got.item() == pytest.approx(wanted)
