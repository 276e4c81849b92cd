"""Replay against a plain list of the episodes that went in."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondhand import Episode
from secondhand.replay.replay import Replay
from secondhand.replay.settings import ReplaySettings
from secondhand.replay.store import OWN
from secondhand.spaces import ActionBounds, Layout
from secondhand.tasks.goals import Goals

# A row is (achieved, desired, episode, step). Each step achieves a goal that names it.
LAYOUT = Layout({"achieved_goal": (1,), "desired_goal": (1,), "observation": (2,)}, True)
BOUNDS = ActionBounds.linear(np.float32([0]), np.float32([10]))
FAR = -1.0


def row(episode, step, desired=FAR):
    return np.float32([100 * episode + step, desired, episode, step])


def hit(achieved, desired):
    return (achieved == desired)[:, 0] * 1.0


def one_sided(achieved, desired):
    return ((achieved - desired) / 1000 + (achieved == desired))[:, 0]


def filled(lengths, terminated=(), goals=None, demos=(), **settings):
    replay = Replay(ReplaySettings(**settings), LAYOUT, BOUNDS, goals, demos)
    for episode, length in enumerate(lengths):
        replay.begin(row(episode, 0))
        for step in range(length):
            ends = step == length - 1 and episode in terminated
            replay.add(np.float32([step / 100]), step + 1.0, row(episode, step + 1), ends, False)
    return replay


def demonstration(episode, length):
    rows = np.array([row(episode, step) for step in range(length + 1)])
    observations = {key: rows[:, columns] for key, columns in LAYOUT.columns.items()}
    return Episode(observations, np.full((length, 1), 7.5), np.ones(length))


def sample(replay, updates=4, seed=0, step=0):
    return replay.sample(np.random.default_rng(seed), updates, step)


def rows_of(batch, target=-1):
    width = batch.observation.shape[-1]
    return zip(
        batch.observation.reshape(-1, width),
        batch.next_observation[:, target].reshape(-1, width),
        batch.reward[:, target].ravel(),
        batch.discount[:, target].ravel(),
        strict=True,
    )


histories = {
    "lengths": st.lists(st.integers(1, 9), min_size=1, max_size=6),
    "terminated": st.sets(st.integers(0, 5)),
    "capacity": st.integers(3, 50),
    "n": st.integers(1, 5),
}


@given(**histories)
def test_n_step_returns_stop_at_endings_and_the_write_head(lengths, terminated, capacity, n):
    replay = filled(lengths, terminated, capacity=capacity, n_step=n, discount=0.9, batch_size=16)
    batch, _ = sample(replay)
    for now, later, reward, discount in rows_of(batch):
        episode, step = int(now[2]), int(now[3])
        taken = min(n, lengths[episode] - step)
        ended = episode in terminated and step + taken == lengths[episode]
        assert taken >= 1
        assert reward == pytest.approx(sum(0.9**k * (step + k + 1) for k in range(taken)))
        assert discount == pytest.approx(0 if ended else 0.9**taken)
        assert (later == row(episode, step + taken)).all()
    np.testing.assert_allclose(batch.action[..., 0], batch.observation[..., 3] / 100)


@given(
    **histories,
    strategy=st.sampled_from(["future", "final", "episode", "random"]),
    goal_ends=st.booleans(),
    priorities=st.sampled_from([None, "proportional", "rank"]),
)
def test_rewards_endings_and_windows_follow_the_new_goal(
    lengths, terminated, capacity, n, strategy, goal_ends, priorities
):
    goals = Goals(one_sided, hit if goal_ends else None)
    settings = {"capacity": capacity, "n_step": n, "discount": 0.9, "batch_size": 16}
    replay = filled(
        lengths,
        terminated,
        goals,
        relabel=strategy,
        relabel_share=1,
        priorities=priorities,
        **settings,
    )
    for now, later, reward, discount in rows_of(sample(replay)[0]):
        goal, episode, step = now[1], int(now[2]), int(now[3])
        expected, weight = 0.0, 1.0
        for after in range(step + 1, min(step + n, lengths[episode]) + 1):
            achieved = 100 * episode + after
            expected += weight * ((achieved - goal) / 1000 + (achieved == goal))
            by_task = episode in terminated and after == lengths[episode]
            weight *= 0 if by_task or (goal_ends and achieved == goal) else 0.9
        assert (reward, discount) == pytest.approx((expected, weight), abs=1e-5)
        assert later[1] == goal
        goal_episode, goal_step = divmod(int(goal), 100)
        assert strategy == "random" or goal_episode == episode
        first = {"future": step + 1, "final": lengths[episode]}.get(strategy, 1)
        assert first <= goal_step <= lengths[goal_episode]


@pytest.mark.parametrize(
    ("strategy", "expected"),
    [("future", {2, 3}), ("final", {3}), ("episode", {1, 2, 3}), ("random", {1, 2, 3, 101})],
)
def test_each_strategy_offers_exactly_its_goals(strategy, expected):
    batch, _ = sample(filled([3, 1], goals=Goals(hit, None), relabel=strategy, relabel_share=1))
    second_step = batch.observation[..., 0] == 1
    assert set(batch.observation[second_step][:, 1]) == expected


def test_the_stated_share_of_rows_is_relabelled_and_the_rest_keep_their_rewards():
    batch, _ = sample(filled([9] * 5, goals=Goals(hit, None), relabel="future"), updates=40)
    kept = batch.observation[..., 1] == FAR
    assert kept.mean() == pytest.approx(0.2, abs=0.02)
    assert (batch.reward[:, 0][kept] == batch.observation[kept][:, 3] + 1).all()


@pytest.mark.parametrize("terminated", [hit, None], ids=["declared", "inferred"])
def test_an_ending_caused_by_the_old_goal_becomes_a_time_out(terminated):
    settings = ReplaySettings(relabel="episode", relabel_share=1, discount=0.9)
    replay = Replay(settings, LAYOUT, BOUNDS, Goals(hit, terminated))
    replay.begin(row(0, 0, desired=2))
    replay.add(np.float32([0]), 0.0, row(0, 1, desired=2), False, False)
    replay.add(np.float32([0]), 1.0, row(0, 2, desired=2), True, True)
    seen = {(now[3], now[1]): (r, d) for now, _, r, d in rows_of(sample(replay)[0])}
    going_on, ended = (0, np.float32(0.9)), (1, 0)
    assert seen == {(0, 1): ended, (0, 2): going_on, (1, 1): going_on, (1, 2): ended}


def test_mixed_targets_are_the_one_step_and_the_n_step_one_with_their_weights():
    mixed, _ = sample(filled([9, 4], n_step=3, one_step_weight=0.5))
    for index, n in enumerate((1, 3)):
        alone, _ = sample(filled([9, 4], n_step=n))
        for part in ("reward", "discount", "next_observation"):
            assert (getattr(mixed, part)[:, index] == getattr(alone, part)[:, 0]).all()
    assert (mixed.weight[:, 0] == 0.5).all() and (mixed.weight[:, 1] == 1).all()


@pytest.mark.parametrize("priorities", [None, "proportional", "rank"])
@pytest.mark.parametrize("share", [0, 0.125, 0.5, 1])
def test_demonstrations_keep_their_share_however_often_the_ring_wraps(share, priorities):
    demos = [demonstration(50, 6)]
    replay = filled([9] * 20, demos=demos, capacity=12, demo_share=share, priorities=priorities)
    batch, _ = sample(replay)
    assert (batch.is_demo.sum(axis=1) == share * 256).all()
    assert ((batch.observation[..., 2] == 50) == batch.is_demo).all()
    assert share == 0 or set(batch.observation[batch.is_demo][:, 3]) == set(range(6))
    assert (batch.action[batch.is_demo] == 0.5).all()  # 7.5 in [0, 10]


def test_only_successful_demonstrations_are_exemplary():
    good, bad = demonstration(50, 3), demonstration(60, 3)
    batch, _ = sample(Replay(ReplaySettings(demo_share=0.25), LAYOUT, BOUNDS, None, [good], [bad]))
    assert batch.is_demo.all()  # there is nothing else yet
    assert (batch.is_exemplary == (batch.observation[..., 2] == 50)).all()
    assert 0 < batch.is_exemplary.mean() < 1


def frequencies(replay, column=3):
    values = sample(replay, updates=200, seed=1)[0].observation[..., column]
    return np.unique(values, return_counts=True)[1] / values.size


def with_errors(replay, error_of):
    for _ in range(2):
        batch, drawn = sample(replay)
        replay.report_errors(drawn, error_of(batch).astype(np.float32))
    return replay


def test_uniform_sampling_is_uniform_over_transitions():
    np.testing.assert_allclose(frequencies(filled([1, 1, 5, 1]), column=0), 1 / 8, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "odds"), [("proportional", [1, 4, 9, 16]), ("rank", [1 / 4, 1 / 3, 1 / 2, 1])]
)
def test_rows_are_drawn_and_weighted_by_their_priorities(kind, odds):
    settings = {"priority_exponent": 0.5, "importance_exponent": 0.4, "importance_steps": 100}
    replay = filled([4], priorities=kind, **settings)
    with_errors(replay, lambda batch: (batch.observation[..., 3] + 1) ** 2)
    chance = np.sqrt(odds) / np.sqrt(odds).sum()
    np.testing.assert_allclose(frequencies(replay), chance, atol=0.002)
    for step, beta in ((0, 0.4), (50, 0.7), (500, 1.0)):
        batch, _ = sample(replay, step=step)
        weights = (4 * chance) ** -beta
        expected = (weights / weights.max())[batch.observation[..., 3].astype(int)]
        np.testing.assert_allclose(batch.weight[:, 0], expected, rtol=1e-4)


@pytest.mark.parametrize(("scaled", "demo_priority"), [(False, 4 + 0.5), (True, 4 + 0.5 * 4)])
def test_the_demonstration_bonus_is_constant_or_scaled_by_the_batch(scaled, demo_priority):
    bonus = {"demo_bonus": 0.5, "scale_demo_bonus": scaled, "priority_exponent": 1}
    replay = filled([3], demos=[demonstration(50, 3)], priorities="proportional", **bonus)
    with_errors(replay, lambda batch: np.full(batch.is_demo.shape, 4))
    share = demo_priority / (demo_priority + 4)
    np.testing.assert_allclose(frequencies(replay, column=2), [1 - share, share], atol=0.002)


def test_a_late_error_never_lands_on_the_row_that_took_its_slot():
    replay = filled([3], capacity=4, priorities="proportional")
    batch, drawn = sample(replay)
    replay.begin(row(1, 0))
    for step in range(3):
        replay.add(np.float32([0]), 0.0, row(1, step + 1), False)
    sample(replay)
    replay.report_errors(drawn, 1000 * batch.observation[..., 3])
    np.testing.assert_allclose(frequencies(replay), 1 / 3, atol=0.002)


def test_an_early_outlier_does_not_set_later_rows_priority():
    replay = filled([2], priorities="proportional")
    with_errors(replay, lambda batch: np.full(batch.is_demo.shape, 1e9))
    with_errors(replay, lambda batch: np.ones(batch.is_demo.shape))
    replay.add(np.float32([0]), 0.0, row(0, 3), False)
    np.testing.assert_allclose(frequencies(replay), 1 / 3, atol=0.002)


@given(**histories, priorities=st.sampled_from([None, "proportional", "rank"]))
def test_a_restored_replay_samples_what_the_original_would(
    lengths, terminated, capacity, n, priorities
):
    settings = {"capacity": capacity, "n_step": n, "priorities": priorities, "relabel": "future"}
    settings |= {"goals": Goals(hit, hit), "demos": [demonstration(50, 3)], "batch_size": 8}
    original = with_errors(filled(lengths, terminated, **settings), lambda b: b.observation[..., 3])
    copy, first = filled([], **settings), int(original.store.oldest(OWN))
    copy.store.extend(OWN, first, original.store.rows(OWN, first))
    copy.store.mark_episodes(OWN)
    copy.restore(original.snapshot())
    for ours, theirs in zip(sample(original, seed=5)[0], sample(copy, seed=5)[0], strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_rows_that_lead_somewhere_get_their_share_among_idle_ones():
    settings = ReplaySettings(relabel="future", moving_share=0.6)
    replay = Replay(settings, LAYOUT, BOUNDS, Goals(hit, None))
    for episode in range(10):
        replay.begin(row(episode, 0))
        for step in range(5):
            replay.add(np.float32([0]), 0.0, row(episode, (step + 1) * (episode == 3)), False)
    episodes = sample(replay)[0].observation[..., 2]
    assert (episodes == 3).mean() == pytest.approx(0.6, abs=0.001)
    assert set(episodes.ravel()) == set(range(10))


@given(**histories)
def test_the_reward_range_bounds_every_return_and_counts_a_final_reward_once(
    lengths, terminated, capacity, n
):
    replay = filled(lengths, terminated, capacity=capacity, n_step=n, discount=0.9)
    batch, _ = sample(replay)
    largest_value = replay.reward_range[1] / 0.1
    assert (batch.reward + batch.discount * largest_value).max() <= largest_value * 1.0001
    sample(once := filled([1], terminated={0}, discount=0.9))
    assert once.reward_range == pytest.approx([0, 0.1])
