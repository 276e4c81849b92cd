"""Fitted Q evaluation of runs and functions on recorded episodes, against rollouts."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import secondhand
from secondhand.episodes.episode import Episode
from secondhand.errors import InputError
from secondhand.nets import mlp
from secondhand.nets.inputs import Moments
from secondhand.policies.interface import Interface
from secondhand.policies.policy import Policy
from secondhand.spaces import ActionBounds, Choices, Layout

LAYOUT = Layout({"observation": (2,)}, is_dict=False)
HOMING = Policy(
    Interface(LAYOUT, ActionBounds.linear(-np.ones(2, "f4"), np.ones(2, "f4"))),
    Moments.empty(2).normaliser(),
    (mlp.Dense(-2 * np.eye(2, dtype="f4"), np.zeros(2, "f4")),),
    layer_norm=False,
    goal_offset=False,
)
PUSHES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


class Pushing:
    """Stands for a run with discrete actions, numbered from 1."""

    interface = Interface(LAYOUT, Choices(4, 1))

    def __call__(self, position):
        return 1 + (position @ PUSHES.T).argmin(1)


def record(act, episodes=100, steps=15):
    """A point on a plane pays for its distance from the middle."""
    random = np.random.default_rng(0)
    positions, actions = [random.uniform(-1, 1, (episodes, 2))], []
    for _ in range(steps):
        actions.append(act(positions[-1], random))
        move = actions[-1] if actions[-1].ndim == 2 else PUSHES[actions[-1] - 1]
        positions.append(positions[-1] + 0.2 * move)
    positions, actions = np.stack(positions, 1), np.stack(actions, 1)
    rewards = -np.linalg.norm(positions[:, 1:], axis=-1)
    return list(map(Episode, positions, actions, rewards))


def at_random(position, random):
    return random.uniform(-1, 1, position.shape)


def real(policy, discount, steps):
    rewards = np.mean([one.rewards for one in record(lambda x, _: policy(x), 100, steps)], axis=0)
    return rewards @ discount ** np.arange(steps)


def as_table(episodes):
    return pl.concat(
        pl.DataFrame({"episode": number, "x": one.observations["observation"][:-1, 0]})
        .with_columns(y=one.observations["observation"][:-1, 1], reward=one.rewards)
        .with_columns(action=one.actions, step=np.arange(len(one)), terminated=False)
        for number, one in enumerate(episodes)
    )


def test_a_saved_policy_is_scored_on_a_recording_of_random_actions(command, tmp_path):
    episodes = record(at_random)
    np.savez(
        tmp_path / "moves.npz",
        obs=np.concatenate([one.observations["observation"] for one in episodes]),
        actions=np.concatenate([one.actions for one in episodes]),
        rewards=np.concatenate([one.rewards for one in episodes]),
        episode_lengths=[len(one) for one in episodes],
    )
    HOMING.save(tmp_path / "homing.safetensors")
    words = "estimate", tmp_path / "moves.npz", "--target", tmp_path / "homing.safetensors"
    found = command(*words, "--discount", 0.8, "--report", tmp_path / "a.html", "--json").json
    truth, fitted = real(HOMING, 0.8, 50), found["estimates"]["fqe"]
    assert fitted["low"] < truth < fitted["high"]
    assert fitted["value"] == pytest.approx(truth, rel=0.1)
    assert found["logged_value"] < 2 * truth
    assert (found["recommended"], found["propensities"]) == ("fqe", "absent")
    assert found["diagnostics"]["effective_sample_size"] is None
    assert "continuous" in found["skipped"]["dr"]


def test_a_run_with_choices_is_scored_on_a_log_up_to_its_time_limit():
    log = as_table(record(lambda x, random: random.integers(1, 5, len(x)), 200, steps=6))
    result = secondhand.estimate(log.with_columns(propensity=0.25), Pushing())
    assert (result.horizon, result.q_model, result.recommended) == (6, "network", "fqe")
    assert result.estimates["fqe"].value == pytest.approx(real(Pushing(), 1, 6), rel=0.1)


def test_a_recording_that_never_acts_like_the_target_gets_no_recommendation():
    episodes = record(lambda x, _: x[:, ::-1] * [1, -1])
    result = secondhand.estimate(episodes, HOMING, discount=0.5)
    assert result.recommended is None
    assert result.diagnostics.unsupported > 0.5


def test_episodes_with_probabilities_give_what_their_log_does():
    random = np.random.default_rng(0)
    actions = random.integers(2, size=(60, 3))
    states = np.insert(actions.cumsum(1), 0, 0, axis=1)
    episodes = [
        Episode(state, action, state[1:] ** 2, probabilities=[0.5] * 3)
        for state, action in zip(states, actions, strict=True)
    ]
    log = pl.DataFrame({"episode": np.arange(60).repeat(3), "state": states[:, :-1].ravel()})
    log = log.with_columns(action=actions.ravel(), reward=states[:, 1:].ravel() ** 2)
    log = log.with_columns(propensity=0.5, terminated=False, next_state=states[:, 1:].ravel())
    from_log = secondhand.estimate(log, lambda rows: np.ones(len(rows), int))
    result = secondhand.estimate(episodes, np.ones_like)
    assert result.estimates["fqe"].value == pytest.approx(1 + 4 + 9)
    for name, found in from_log.estimates.items():
        assert vars(result.estimates[name]) == pytest.approx(vars(found))


def test_a_run_that_remembers_is_shown_each_episodes_own_past():
    class Remembering:
        interface = Interface(Layout({"observation": ()}, False), Choices(2), history=2)

        def __call__(self, window):
            self.seen = window.tolist()
            return np.zeros(len(window), int)

    run, episodes = Remembering(), [Episode([1, 2, 3], [0, 1], [0, 1]), Episode([4], [0], [1])]
    secondhand.estimate(episodes, run, q_model="table")
    assert sorted(run.seen) == [[1, 1], [1, 2], [2, 3], [4, 4]]


@pytest.mark.parametrize(
    ("change", "asked", "message"),
    [
        ({"rewards": None}, {}, "has no rewards"),
        ({"rewards": [0, np.nan, 0]}, {}, "episode 0, step 1: the reward is NaN"),
        ({"observations": np.zeros((4, 3))}, {}, "The run observes"),
        ({"observations": np.zeros((4, 32, 32, 3), "u1")}, {}, "holds images"),
        ({"actions": np.full((3, 2), 90.0)}, {}, "Are their units"),
        ({}, {"target": "uniform"}, "must be a trained run"),
        ({}, {"target": lambda x: x[:, 0]}, "returns 1 numbers"),
        ({}, {"target": Pushing()}, "its actions have shape"),
        ({}, {"estimators": "dr"}, "cannot give dr"),
        ({}, {"q_model": "table"}, "actions are continuous"),
        ({}, {"user": "who"}, "--user does not apply"),
        ({}, {"by": "x"}, "--by does not apply"),
    ],
)
def test_what_cannot_be_scored_is_refused(change, asked, message):
    episodes = [replace(one, **change) for one in record(at_random, 2, 3)]
    with pytest.raises(InputError, match=message):
        secondhand.estimate(episodes, **{"target": HOMING, **asked})
