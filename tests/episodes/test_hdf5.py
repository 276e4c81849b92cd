import json

import h5py
import numpy as np
import pytest

from secondhand.episodes.read import read_episodes


@pytest.fixture
def save(tmp_path):
    def write(arrays, name="demos.data"):
        with h5py.File(tmp_path / name, "w") as file:
            for key, array in arrays.items():
                file[key] = array
        return tmp_path / name

    return write


@pytest.fixture
def robomimic(save, truth):
    arrays = {"mask/train": [b"demo_0"]}
    for number, episode in enumerate(truth):
        seen, steps = episode.observations["observation"], len(episode)
        demo = {
            "actions": episode.actions,
            "rewards": episode.rewards,
            "dones": (np.arange(steps) == steps - 1) * episode.terminated,
            "states": np.full((steps, 4), number),
        }
        for group, rows in (("obs", seen[:-1]), ("next_obs", seen[1:])):
            demo[f"{group}/robot0_eef_pos"], demo[f"{group}/object"] = rows[:, :3], rows[:, 3:]
            demo[f"{group}/agentview_image"] = np.full((steps, 8, 8, 3), number, np.uint8)
        arrays |= {f"data/demo_{number}/{key}": array for key, array in demo.items()}
    path = save(arrays)
    with h5py.File(path, "a") as file:
        task = {"env_name": "Lift", "type": 1, "env_kwargs": {"control_freq": 20}}
        file["data"].attrs["env_args"] = json.dumps(task)
    return path


def test_robomimic_gives_every_key_its_states_and_its_control_period(robomimic):
    recording = read_episodes(robomimic)

    episode = recording.episodes[11]
    assert set(episode.observations) == {"robot0_eef_pos", "object", "agentview_image"}
    assert (episode.observations["agentview_image"] == np.full((5, 8, 8, 3), 11)).all()
    assert (episode.states == 11).all()
    assert (recording.format, recording.control_period) == ("robomimic", 0.05)
    assert "'dones' does not tell a time-out" in " ".join(recording.notes)


def test_a_map_orders_keys_and_does_not_load_the_images_it_leaves_out(robomimic, matches):
    with h5py.File(robomimic, "a") as file:
        file.create_dataset(
            "data/demo_0/obs/huge_image", (3, 10**6, 10**6, 3), np.uint8, chunks=True
        )

    recording = read_episodes(robomimic, ["observation=robot0_eef_pos,object"])

    matches(recording)
    assert all(name in " ".join(recording.notes) for name in ("huge_image", "mask/train"))


def test_images_are_not_flattened_into_a_vector(robomimic, refusal):
    assert "key of its own" in refusal(robomimic, ["observation=object,agentview_image"])


def test_naming_episodes_in_a_file_that_has_them_is_refused(robomimic, refusal):
    assert "already in episodes" in refusal(robomimic, ["episode=dones"])


def test_d4rl_keeps_terminations_and_time_outs_apart(save, flat, matches):
    matches(read_episodes(save(flat)))


def test_termination_wins_when_both_flags_are_set(save, flat, matches):
    matches(read_episodes(save(flat | {"timeouts": flat["timeouts"] | flat["terminals"]})))


def test_unflagged_time_outs_are_found_where_the_next_observation_jumps(save, flat, matches):
    del flat["timeouts"]
    matches(read_episodes(save(flat)))


def test_d3rlpy_1_gives_views_and_invents_no_last_observation(save, flat, matches):
    del flat["next_observations"]
    flat["episode_terminals"] = (flat.pop("timeouts") | flat["terminals"]).astype(np.float32)
    recording = read_episodes(save(flat | {"version": "1.0", "discrete_action": False}))

    matches(recording, last_observation=False)
    assert recording.notes == []
    assert recording.episodes[0].actions.base is recording.episodes[1].actions.base is not None


def test_d3rlpy_2_has_arrays_for_each_episode(save, truth, matches):
    names = ["observations", "actions", "rewards", "terminated"]
    arrays = {"columns": names, "num_episodes": len(truth), "version": "2.1"}
    for number, e in enumerate(truth):
        values = (e.observations["observation"][:-1], e.actions, e.rewards[:, None], e.terminated)
        arrays |= {f"{name}_{number}": value for name, value in zip(names, values, strict=True)}

    matches(read_episodes(save(arrays)), last_observation=False)


@pytest.mark.parametrize("kind", ["link", "storage", "virtual"])
def test_data_in_other_files_is_never_followed(save, flat, refusal, kind):
    other = str(save(flat, "other.h5"))
    shape = flat.pop("actions").shape
    path = save(flat)
    with h5py.File(path, "a") as file:
        if kind == "link":
            file["actions"] = h5py.ExternalLink(other, "actions")
        elif kind == "storage":
            file.create_dataset("actions", shape, "f8", external=[(other, 0, 10**6)])
        else:
            layout = h5py.VirtualLayout(shape, "f8")
            layout[:] = h5py.VirtualSource(other, "actions", shape)
            file.create_virtual_dataset("actions", layout)

    assert "'actions' refers to data in another file" in refusal(path)


def test_an_array_past_the_limit_is_refused_before_it_is_read(save, refusal):
    path = save({"actions": np.zeros((3, 1))})
    with h5py.File(path, "a") as file:
        file.create_dataset("observations", (10**10, 10), "f8", chunks=True)

    assert "limit for one array is 32 GiB" in refusal(path)


def test_arrays_of_different_lengths_are_named(save, flat, refusal):
    assert "39 actions, but 30 rows of reward" in refusal(save(flat | {"rewards": np.zeros(30)}))
