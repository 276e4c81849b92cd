import os
import zipfile

import numpy as np
import pytest

from secondhand.episodes.read import read_episodes


@pytest.fixture
def save(tmp_path):
    def write(name="demos", **arrays):
        np.savez_compressed(tmp_path / name, **arrays)
        return tmp_path / f"{name}.npz"

    return write


def ragged(values):
    return np.fromiter(values, object)


def test_flat_arrays(save, flat, matches):
    matches(read_episodes(save(**flat)))


def test_imitation_has_one_more_observation_in_each_episode(save, truth, flat, matches):
    path = save(
        obs=np.concatenate([e.observations["observation"] for e in truth]),
        acts=flat["actions"],
        rews=flat["rewards"],
        infos=ragged({} for _ in flat["rewards"]),
        indices=np.cumsum([len(e) for e in truth])[:-1],
        terminal=[e.terminated for e in truth],
    )
    matches(read_episodes(path))


def test_the_her_file_gives_each_step_its_own_goal(save, truth):
    def steps(episode):
        rows = episode.observations["observation"]
        return [{"observation": o, "achieved_goal": o[:3], "desired_goal": o[3:6]} for o in rows]

    path = save(
        obs=ragged(map(steps, truth)),
        acs=ragged(list(e.actions) for e in truth),
        info=ragged([{"is_success": np.float32(r > 0)} for r in e.rewards] for e in truth),
    )
    recording = read_episodes(path)

    assert recording.format == "baselines HER npz"
    for read, true in zip(recording.episodes, truth, strict=True):
        assert (read.observations["desired_goal"] == true.observations["observation"][:, 3:6]).all()
        assert (read.success == (true.rewards > 0)).all()
        assert (read.actions == true.actions).all()
        assert read.rewards is None


def test_pickled_arrays_keep_their_byte_order_and_layout(save):
    seen = np.asfortranarray(np.arange(6, dtype=">f8").reshape(3, 2))
    path = save(obs=ragged([seen, seen[:2]]), actions=ragged([np.ones((2, 1)), np.ones((1, 1))]))

    assert read_episodes(path).episodes[0].observations["observation"].tolist() == seen.tolist()


def test_a_pickle_that_would_run_code_is_refused_by_name(save, flat, refusal, tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert "mkdir" in refusal(save(**flat, infos=ragged([MakesAFolder()])))
    assert not (tmp_path / "made").exists()


def test_arrays_stacked_by_episode_lose_their_padding(save):
    seen, actions = np.arange(24.0).reshape(2, 4, 3), np.arange(12.0).reshape(2, 3, 2)
    first, second = read_episodes(save(obs=seen, actions=actions, lengths=[3, 1])).episodes

    assert (first.actions == actions[0]).all()
    assert second.observations["observation"].tolist() == seen[1, :2].tolist()
    assert len(second) == 1


def test_a_vector_environment_of_one_is_not_a_stack_of_episodes(save, flat, matches):
    matches(read_episodes(save(**{name: array[:, None] for name, array in flat.items()})))


def test_a_folder_is_read_in_natural_order(save, truth, matches, tmp_path):
    for number, e in enumerate(truth):
        arrays = {"states": e.observations["observation"], "actions": e.actions}
        save(f"episode_{number}", **arrays, rewards=e.rewards, terminated=e.terminated)
    (tmp_path / "preview.mp4").write_bytes(b"\0\0\0\x18ftypmp42")
    recording = read_episodes(tmp_path)

    matches(recording)
    assert "preview.mp4" in recording.notes[0]


def test_a_file_unlike_the_rest_of_its_folder_is_named(save, refusal, tmp_path):
    save("a", obs=np.zeros((3, 4)), actions=np.zeros((2, 1)))
    save("b", obs=np.zeros((3, 5)), actions=np.zeros((2, 1)))

    assert "b.npz, episode 1: its observation has shape (5,)" in refusal(tmp_path)


def test_images_beside_the_observation_are_read(save, flat):
    del flat["next_observations"]
    pixels = np.zeros((39, 8, 8, 3), np.uint8)
    episode = read_episodes(save(**flat, camera=pixels)).episodes[0]

    assert episode.observations["camera"].shape == (3, 8, 8, 3)


def test_a_zip_of_something_else_says_so(tmp_path, refusal):
    with zipfile.ZipFile(tmp_path / "demos.zip", "w") as archive:
        archive.writestr("demos.csv", "obs,action\n1,2\n")

    assert "Unpack it" in refusal(tmp_path / "demos.zip")


def test_two_rewards_to_a_step_are_not_taken_for_a_stack_of_episodes(save, flat, refusal):
    assert "one value to a row" in refusal(save(**flat | {"rewards": flat["actions"]}))


def test_episode_lengths_cut_the_rows_and_must_add_up(save, refusal):
    arrays = {"obs": np.zeros((6, 3)), "actions": np.zeros((6, 2))}

    assert [*map(len, read_episodes(save(**arrays, lengths=[2, 4])).episodes)] == [2, 4]
    assert "adds up to 4 steps" in refusal(save(**arrays, lengths=[2, 2]))
