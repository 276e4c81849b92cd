"""Replay with pictures whose every pixel is the number of what they show."""

import jax
import numpy as np
import pytest

from secondhand.agents.jitter import jittered
from secondhand.agents.settings import NetworkSettings
from secondhand.nets.conv import Pixels
from secondhand.nets.encoding import Inputs
from secondhand.replay.replay import Reading, Replay
from secondhand.replay.settings import ReplaySettings
from secondhand.replay.store import OWN
from secondhand.spaces import ActionBounds, Layout
from secondhand.tasks.goals import Goals


def observation(achieved, desired):
    pictures = {"image": achieved, "goal_image": desired, "unseen": 0}
    arrays = {key: np.full((32, 32, 3), value, np.uint8) for key, value in pictures.items()}
    return arrays | {"achieved_goal": np.array([achieved]), "desired_goal": np.array([desired])}


LAYOUT = Layout.of(observation(0, 0), is_dict=True)


def filled(history=1, **settings):
    """Six episodes of ten steps, in a ring that has wrapped. The last changes its goal midway."""
    goals = Goals(lambda achieved, desired: (achieved == desired)[:, 0] - 1.0, None)
    reading = Reading(history, keys=("image", "goal_image"))
    bounds = ActionBounds.linear(-np.ones(1), np.ones(1))
    replay = Replay(ReplaySettings(capacity=40, **settings), LAYOUT, bounds, goals, reading=reading)
    for episode in range(6):
        replay.begin(LAYOUT.flatten(observation(20 * episode, 200 + episode)))
        for step in range(1, 11):
            goal = 200 + episode + (episode == 5 and step > 4)
            replay.add([0], -1, LAYOUT.flatten(observation(20 * episode + step, goal)), False)
    return replay


@pytest.mark.parametrize("relabel", [None, "future", "final", "episode", "random"])
@pytest.mark.parametrize("history", [1, 3])
def test_pictures_agree_with_states_under_any_goal(relabel, history):
    replay, rng = (
        filled(history, relabel=relabel, n_step=3, one_step_weight=1),
        np.random.default_rng(0),
    )
    batch, _ = replay.sample(rng, 2)
    for rows, frames in (
        (batch.observation, batch.frames),
        (batch.next_observation, batch.next_frames),
        replay.observations(rng, 2, 100),
    ):
        assert (frames["image"] == rows[..., 0::2, None]).all()
        assert (frames["goal_image"] == rows[..., 1::2, None]).all()
        assert (rows[..., -1] < 200).any() == bool(relabel) and (rows[..., -1] >= 200).any()


def test_each_frame_is_kept_once_as_bytes_and_each_goal_once():
    store = filled().store
    pictures = store.frames._pictures
    assert store.observation.shape == (40, 2) and [*pictures] == ["goal_image", "image"]
    assert pictures["image"].nbytes == 40 * 32 * 32 * 3
    assert len({id(picture) for picture in pictures["goal_image"]}) == 5
    copy = filled(relabel="final").store
    copy.extend(OWN, store.oldest(OWN), store.rows(OWN, store.oldest(OWN)))
    assert len({id(picture) for picture in copy.frames._pictures["goal_image"]}) == 5


def jitter(raw, **settings):
    image = Pixels(raw, np.full(raw[:1].shape, 100.0), None)
    inputs = jittered(Inputs(None, (image, image)), NetworkSettings(**settings), jax.random.key(0))
    first, second = (np.asarray(one.raw) for one in inputs.images)
    assert (first == second).all()
    return first


def test_a_shift_moves_each_row_its_own_way_and_repeats_the_edge():
    down, across = np.indices((20, 20), np.uint8)
    moved = jitter(np.tile(np.dstack([down, across]), (300, 1, 1, 1, 1)), shift=2)[:, 0].astype(int)
    shifts = moved[:, 10, 10] - 10
    assert {*map(tuple, shifts)} == {(a - 2, b - 2) for a, b in np.ndindex(5, 5)}
    assert (moved == (np.dstack([down, across]) + shifts[:, None, None]).clip(0, 19)).all()


def test_colour_jitter_maps_equal_colours_alike_and_spares_depth():
    raw = np.random.default_rng(0).integers(2, size=(500, 1, 6, 6, 4)).astype(np.uint8) * 200
    raw[:, 0, 5, 5, :3] = raw[:, 0, 0, 0, :3]
    mixed = jitter(raw, colour_jitter=0.3)
    np.testing.assert_allclose(mixed[:, 0, 5, 5, :3], mixed[:, 0, 0, 0, :3], atol=1e-3)
    assert (mixed[..., 3] == raw[..., 3]).all()
    change = mixed[..., :3] - raw[..., :3]
    assert abs(change.mean()) < 3 and change.std() == pytest.approx(30 * 3.25**0.5, rel=0.1)
