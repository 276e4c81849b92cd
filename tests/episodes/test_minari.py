import json
from dataclasses import replace

import gymnasium as gym
import minari
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from secondhand.episodes.episode import Episode, Start
from secondhand.episodes.minari import write_minari
from secondhand.episodes.read import read_episodes
from secondhand.errors import InputError

SPACES = gym.spaces.Box(-9, 9, (11,), np.float64), gym.spaces.Box(-2, 2, (2,), np.float64)
CAMERA = gym.spaces.Box(0, 255, (32, 32, 3), np.uint8)


@pytest.fixture
def dataset(tmp_path, truth):
    folder = tmp_path / "robot" / "demos-v0"
    write_minari(folder, iter(truth), *SPACES, env_spec=gym.spec("Pendulum-v1"))
    return folder


def test_a_dataset_is_found_from_any_level_by_id_and_in_memory(dataset, matches, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(dataset.parents[1]))
    loaded = minari.MinariDataset(dataset / "data")
    inside = dataset / "data" / "main_data.hdf5"

    for source in (inside, *inside.parents[:4], "robot/demos-v0", loaded, list(loaded)):
        matches(read_episodes(source))
    assert read_episodes(dataset).task_id == loaded.spec.env_spec.id == "Pendulum-v1"
    assert len(read_episodes(loaded.filter_episodes(lambda e: len(e) == 5)).episodes) == 3


def test_everything_in_an_episode_comes_back_exactly(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    space = gym.spaces.Dict(camera=CAMERA, arm=gym.spaces.Dict(state=SPACES[0]))
    written = Episode(
        {"camera": pixels, "arm": {"state": np.ones((3, 11))}},
        np.ones((2, 2), np.float32),
        rewards=[0.1, 0.2],
        terminated=True,
        success=[False, True],
        start=Start(2**63 + 5, {"level": "hard", "pose": {"qpos": np.ones(3, np.float32)}}),
        states=np.arange(12.0).reshape(3, 4),
    )
    write_minari(tmp_path, [written], space, SPACES[1], control_period=0.04)

    recording = read_episodes(tmp_path)
    (read,) = recording.episodes
    np.testing.assert_equal(
        vars(read) | vars(read.start), vars(written) | vars(written.start) | {"start": read.start}
    )
    assert read.actions.dtype == read.start.options["pose"]["qpos"].dtype == np.float32
    assert recording.control_period == 0.04
    assert (minari.MinariDataset(tmp_path / "data")[0].observations["camera"] == pixels).all()


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_minaris_own_files_read_as_minari_reads_them(tmp_path, data_format):
    pixels = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    storage = MinariStorage.new(tmp_path / "data", CAMERA, SPACES[1], data_format=data_format)
    flags = {"rewards": [0.0, 1.0], "terminations": [False, True], "truncations": [False, True]}
    infos = {"is_success": [True, False, True]}
    storage.update_episodes(
        [EpisodeBuffer(seed=4, observations=pixels, actions=np.ones((2, 2)), infos=infos, **flags)]
    )
    storage.update_metadata({"minari_version": minari.__version__})

    (episode,) = read_episodes(tmp_path).episodes
    expected = next(storage.get_episodes([0]))["observations"]
    assert (episode.observations["observation"] == expected).all()
    assert (episode.success.tolist(), episode.terminated) == ([False, True], True)
    assert episode.start == Start(4)


def test_the_environment_that_a_dataset_names_is_never_built(dataset, matches, refusal):
    metadata = {
        "total_episodes": 12,
        "env_spec": json.dumps({"id": "X-v0", "entry_point": "no:No"}),
    }
    (dataset / "data" / "metadata.json").write_text(json.dumps(metadata))
    matches(read_episodes(dataset))

    (dataset / "data" / "metadata.json").write_text(json.dumps(metadata | {"data_format": "arrow"}))
    assert "does not give the dataset's spaces" in refusal(dataset)


def test_two_datasets_under_one_folder_are_listed(dataset, truth, refusal):
    write_minari(dataset.with_name("more"), truth, *SPACES)
    assert "holds 2 datasets" in refusal(dataset.parent)


def test_a_folder_with_anything_in_it_is_never_overwritten(dataset, truth, matches):
    with pytest.raises(InputError, match="not empty"):
        write_minari(dataset, truth[:1], *SPACES)
    matches(read_episodes(dataset))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rewards": None}, "needs rewards"),
        ({"observations": np.zeros((3, 11))}, "the observation after its last action"),
        ({"actions": np.zeros((3, 5))}, r"'action' has shape \(5,\)"),
        ({"start": Start(options={"goal": None})}, "option 'goal'"),
    ],
)
def test_a_failed_write_leaves_nothing(tmp_path, truth, change, message):
    with pytest.raises(InputError, match=f"Episode 1 .*{message}"):
        write_minari(tmp_path / "out", [truth[0], replace(truth[0], **change)], *SPACES)
    assert list(tmp_path.iterdir()) == []
