"""Windows, lanes and rewards in replay, on observations that say where they came from."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from secondhand.policies.memory import Memory, window_steps
from secondhand.replay.replay import Reading, Replay
from secondhand.replay.settings import ReplaySettings
from secondhand.replay.store import Store
from secondhand.spaces import Choices, Layout
from secondhand.tasks.goals import Goals

LAYOUT = Layout({"observation": (2,)}, is_dict=False)


def filled(lengths, reading, **settings):
    """An observation is (episode, step), and episodes take turns at the games."""
    replay = Replay(ReplaySettings(**settings), LAYOUT, Choices(99), reading=reading)
    for episode, length in enumerate(lengths):
        game = episode % reading.games
        replay.begin([episode, 0], game)
        for step in range(length):
            replay.add(
                (step, 0.5), 3.0, [episode, step + 1], False, None, game, lost_life=step == 1
            )
    return replay


@given(st.lists(st.integers(1, 9), min_size=3, max_size=12), st.integers(1, 4), st.integers(1, 3))
def test_a_window_never_crosses_an_episode_a_game_or_the_write_head(lengths, history, games):
    replay = filled(lengths, Reading(history, games=games), capacity=12 * games, n_step=3)
    batch, _ = replay.sample(np.random.default_rng(0), 1)
    now, later = (
        rows.reshape(-1, history, 2) for rows in (batch.observation, batch.next_observation)
    )
    episode, step = now[:, -1].T.astype(int)
    assert (now[..., 0] == episode[:, None]).all() and (later[..., 0] == episode[:, None]).all()
    assert (batch.action[0, :, 0] == step).all()
    assert (later[:, -1, 1] == np.minimum(step + 3, np.array(lengths)[episode])).all()
    kept_whole = episode >= len(lengths) - games
    wanted = window_steps(10, history)[step]
    assert (now[..., 1] == wanted)[kept_whole].all() and (now[..., 1] >= wanted).all()


def test_every_step_of_every_game_is_equally_likely():
    batch, _ = filled([2, 8, 5], Reading(games=3)).sample(np.random.default_rng(0), 100)
    counts = np.unique(batch.observation.reshape(-1, 2), axis=0, return_counts=True)[1]
    assert counts / counts.sum() == pytest.approx(np.full(15, 1 / 15), abs=0.006)


def test_acting_replaying_and_cloning_see_the_same_windows():
    memory, rows = Memory(3), np.float32([[0, step] for step in range(5)])
    for step, window in enumerate(window_steps(5, 3)):
        assert (memory(rows[step]) == rows[window].ravel()).all()
        assert (filled([step], Reading(3)).latest(LAYOUT) == rows[window].ravel()).all()


@pytest.mark.parametrize(
    ("settings", "reward", "discount"),
    [({}, 5.25, 0.125), ({"clip_rewards": True}, 1.75, 0.125), ({"life_ends_value": True}, 4.5, 0)],
    ids=["plain", "clipped", "life"],
)
def test_clipping_and_lost_lives_change_the_targets(settings, reward, discount):
    replay = filled([6], Reading(), n_step=3, discount=0.5, **settings)
    batch, _ = replay.sample(np.random.default_rng(0), 1)
    first = batch.action[0, :, 0] == 0
    assert set(batch.reward[0, 0, first]) == {reward}
    assert set(batch.discount[0, 0, first]) == {discount}


def test_a_correction_gets_each_next_action_until_the_window_or_the_episode_ends():
    batch, _ = filled([4], Reading(single_steps=True), n_step=3).sample(np.random.default_rng(0), 1)
    by_step = dict(zip(batch.action[0, :, 0], batch.next_action[0].swapaxes(0, 1), strict=True))
    assert by_step[0].tolist() == [[1, 0.5], [2, 0.5], [0, 0]]
    assert by_step[2].tolist() == [[3, 0.5], [0, 0], [0, 0]]


def test_a_swapped_goal_fills_the_whole_window():
    layout = Layout({"achieved_goal": (1,), "desired_goal": (1,)}, is_dict=True)
    goals = Goals(lambda achieved, desired: (achieved == desired)[:, 0] - 1.0, None)
    settings = ReplaySettings(relabel="final", relabel_share=1)
    replay = Replay(settings, layout, Choices(2), goals, reading=Reading(3))
    replay.begin([0, 99])
    for step in range(5):
        replay.add((0, 1), -1, [step + 1, 99], False)
    batch, _ = replay.sample(np.random.default_rng(0), 1)
    assert (batch.observation[..., 1::2] == 5).all() and (
        batch.next_observation[..., 1::2] == 5
    ).all()


def test_a_million_screens_take_under_7_2_gigabytes():
    store = Store([0, 100], 84 * 84, 2, np.uint8)
    held = sum(array.nbytes for array in vars(store).values() if np.shape(array)[:1] == (100,))
    assert held == 100 * (84 * 84 + Store.other_bytes(2)) < 100 * 7200
