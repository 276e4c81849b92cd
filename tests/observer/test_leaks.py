"""The ways in which an observer could see the answer, each shown to be closed."""

import numpy as np
import polars as pl
import pytest
from people import commuters

import secondhand
from secondhand.observer.design import initial_weights
from secondhand.observer.network import forward
from secondhand.papers.tomnet import watching
from secondhand.tasks.gridworld import populations
from secondhand.tasks.gridworld.world import SWAP


def same(first, second):
    return np.allclose(first, second, rtol=0, atol=1e-12)


@pytest.mark.parametrize("row", [0, 3, 5, 6, 23, 24, 40])
def test_a_rows_action_and_all_that_follows_leave_its_prediction_alone(predict, strangers, row):
    other, place = commuters(8, seed=2), pl.int_range(pl.len())
    changed = strangers.with_columns(
        pl.when(place >= row + (name == "observation"))
        .then(other[name])
        .otherwise(name)
        .alias(name)
        for name in ("action", "reward", "observation")
    )
    before, after = predict(strangers), predict(changed)
    assert (before[: row + 1] == after[: row + 1]).all()
    assert not same(before[row + 1 :], after[row + 1 :])
    assert same(predict(strangers.head(row + 1)), before[: row + 1])  # nor does the length


def test_shuffled_rows_give_the_same_predictions_in_their_own_order(predict, strangers):
    order = np.random.default_rng(0).permutation(len(strangers))
    assert (predict(strangers[order]) == predict(strangers)[order]).all()


def test_other_agents_and_an_agents_name_tell_nothing(predict, strangers):
    is_own = (strangers["agent_id"] == "p5").to_numpy()
    alone = strangers.filter(is_own).with_columns(agent_id=pl.lit("p0"))
    assert same(predict(alone), predict(strangers)[is_own])


def test_the_past_counts_but_its_order_does_not(predict, strangers):
    is_last = (strangers["episode"] == 3).to_numpy()
    reordered = strangers.with_columns(pl.col("episode").replace({0: 2, 2: 0}))
    assert same(predict(reordered)[is_last], predict(strangers)[is_last])
    assert abs(predict(strangers.filter(is_last)) - predict(strangers)[is_last]).max() > 0.2


def test_habits_that_no_stranger_could_show_are_not_credited(fitted):
    """Each agent has an observation of its own and one step, so only memorising could win."""
    actions = np.random.default_rng(0).choice(["a", "b"], 200)
    log = pl.DataFrame({"agent_id": range(200), "episode": 0, "step": 0, "action": actions})
    log = log.with_columns(observation=pl.format("seen by {}", "agent_id"))
    result = secondhand.observe_fit(log, set={"steps": 30, "hidden": 8, "memory": 2, "rate": 0.05})
    assert result.log_loss >= np.log(2) - 0.005
    assert result.baselines["pooled"] == pytest.approx(np.log(2))


@pytest.fixture(scope="module", params=[(), (1, 3)], ids=["one range", "ranges weighed"])
def mazes(request):
    random = np.random.default_rng(0)
    parts = {"successor": True, "beliefs": 5, "bottleneck": True, "ranges": request.param}
    design = watching.design(hidden=16, **parts)
    weights = {
        name: type(layer)(*(part + random.normal(0, 0.05, part.shape) for part in layer))
        for name, layer in initial_weights(design, random).items()
    }
    agents = populations.explorers(2, [populations.STATEFUL], [5])
    return design, weights, watching.watch(agents, 3, watching.WITH_SUBGOAL, random, 0.5)


def test_in_a_maze_no_head_sees_the_action_or_the_next_state(mazes):
    design, weights, watched = mazes
    rows = watched.rows(design, slice(None))
    row = np.flatnonzero((watched.past == 1) & ~watched.is_first)[1]
    action, planes = rows.action.copy(), rows.planes.copy()
    action[row:], planes[row + 1 :] = (action[row:] + 1) % 5, planes[:row:-1]
    before = forward(design, weights, rows, {})[0]
    after = forward(design, weights, rows._replace(action=action, planes=planes), {})[0]
    for head in ("action", "consumption", "successor", "belief"):
        assert same(before[head][: row + 1], after[head][: row + 1])
        assert not same(before[head][row + 1], after[head][row + 1])


def test_the_character_is_zero_with_no_past_and_ignores_the_query(mazes):
    design, weights, watched = mazes
    character = forward(design, weights, watched.rows(design, slice(None)), {})[0]["character"]
    assert (character[watched.past == 0] == 0).all() and character[watched.past > 0].all()
    assert same(character, character[watched.is_first][watched.episode])


def test_no_two_episodes_share_a_maze_or_dice():
    agents = populations.explorers(1, [populations.BLIND], [1]).repeat(20)
    watched = watching.watch(agents, 5, watching.WITH_SUBGOAL, np.random.default_rng(0))
    assert len(np.unique(watched.plays.worlds[watched.is_first, :SWAP], axis=0)) == 100
    first_moves = watched.plays.actions[watched.is_first].reshape(20, 5)
    assert len(np.unique(first_moves, axis=0)) > 15
