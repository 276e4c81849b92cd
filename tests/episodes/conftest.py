from pathlib import Path

import numpy as np
import pytest

from secondhand.episodes.episode import Episode
from secondhand.episodes.read import read_episodes
from secondhand.errors import InputError


@pytest.fixture
def truth():
    """Twelve short episodes, so that `10` must sort after `2`. Every third one terminates."""
    random = np.random.default_rng(0)
    return [
        Episode(
            random.normal(size=(steps + 1, 11)).round(4),
            random.uniform(-2, 2, (steps, 2)).round(4),
            random.normal(size=steps).round(4),
            terminated=number % 3 == 0,
        )
        for number, steps in enumerate([3, 5, 1, 4] * 3)
    ]


@pytest.fixture
def flat(truth):
    """The same episodes as arrays with a row per step, under D4RL's names."""
    last = np.concatenate([np.arange(len(e)) == len(e) - 1 for e in truth])
    terminated = np.concatenate([[e.terminated] * len(e) for e in truth])
    return {
        "observations": np.concatenate([e.observations["observation"][:-1] for e in truth]),
        "next_observations": np.concatenate([e.observations["observation"][1:] for e in truth]),
        "actions": np.concatenate([e.actions for e in truth]),
        "rewards": np.concatenate([e.rewards for e in truth]),
        "terminals": last & terminated,
        "timeouts": last & ~terminated,
    }


@pytest.fixture
def matches(truth):
    """Assert that a recording holds exactly the true episodes."""

    def check(recording, last_observation=True):
        assert len(recording.episodes) == len(truth)
        for read, true in zip(recording.episodes, truth, strict=True):
            expected = true.observations["observation"][: None if last_observation else -1]
            assert list(read.observations) == ["observation"]
            np.testing.assert_array_equal(read.observations["observation"], expected, strict=True)
            np.testing.assert_array_equal(read.actions, true.actions, strict=True)
            np.testing.assert_array_equal(read.rewards, true.rewards)
            assert read.terminated == true.terminated

    return check


@pytest.fixture
def refusal():
    def message(source, demo_map=()):
        with pytest.raises(InputError) as caught:
            read_episodes(source, demo_map)
        return str(caught.value)

    return message


@pytest.fixture
def public():
    folder = Path(__file__).resolve().parents[3] / "shared" / "data" / "demos"
    if not folder.is_dir():
        pytest.skip("the public recordings are not beside this checkout")
    return folder
