import numpy as np
import pytest

from secondhand.episodes.read import read_episodes

LOG = {
    "Run": [7, 7, 9],
    "x": [1.0, 2.0, 3.0],
    "joint_10": [10.0] * 3,
    "joint_2": [2.0] * 3,
    "goal": np.arange(12.0).reshape(3, 4),
    "a": [0.1, 0.2, 0.3],
    "b": [0.4, 0.5, 0.6],
    "score": [0, 1, 5],
    "over": [0, 1, 0],
    "operator": ["left", "left", "right"],
}
MAP = ["observation=x,joint", "desired_goal=goal[0:3]", "action=b, A", "episode=run"]


def test_a_map_selects_orders_slices_and_renames():
    recording = read_episodes(LOG, [*MAP, "reward=score", "terminated=over"])

    first, second = recording.episodes
    assert first.observations["observation"].tolist() == [[1, 2, 10], [2, 2, 10]]
    assert second.observations["desired_goal"].tolist() == [[8, 9, 10]]
    assert first.actions.tolist() == [[0.4, 0.1], [0.5, 0.2]]
    assert (first.terminated, second.terminated, second.rewards.tolist()) == (True, False, [5])
    assert recording.notes == ["Left out: 'operator'."]


def test_a_map_may_be_a_dict_with_patterns_and_single_entries():
    chosen = {"observation": ["joint_*", "goal[-1]"], "action": "a"}
    (episode,) = read_episodes(LOG, chosen).episodes

    assert episode.observations["observation"][1].tolist() == [2, 10, 7]


def test_naming_a_goal_keeps_the_usual_observation(truth):
    episode = read_episodes(truth, ["achieved_goal=observation[:3]"]).episodes[0]

    assert [array.shape for array in episode.observations.values()] == [(4, 11), (4, 3)]


def test_a_named_column_overrules_a_recognised_one(flat):
    episodes = read_episodes(flat, ["done=timeouts", "truncated="]).episodes

    assert [episode.terminated for episode in episodes[:3]] == [False, True, True]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("reward=scor", "Did you mean 'score'?"),
        ("rewrd=score", "Did you mean 'reward'?"),
        ("achieved_goal=goal[2:9]", "does not fit a column of 4 entries"),
        ("achieved_goal=goal[3:1]", "does not fit a column of 4 entries"),
        ("reward=goal", "one value to a row"),
        ("reward=operator", "holds 'left'"),
        ("score", "TARGET=NAME"),
        ("actions=a", "'action' twice"),
        ("speed=", "names no column"),
    ],
)
def test_a_map_that_cannot_be_honoured_is_refused(refusal, entry, message):
    assert message in refusal(LOG, [*MAP, entry])
