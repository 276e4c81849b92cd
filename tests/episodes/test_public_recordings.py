import numpy as np

from secondhand.episodes.read import read_episodes


def test_the_door_recordings_are_whole_and_know_their_starts(public, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(public / "minari_door_human"))
    door = read_episodes("D4RL/door/human-v2")

    assert (door.task_id, sum(map(len, door.episodes))) == ("AdroitHandDoor-v1", 6729)
    opened = [number for number, episode in enumerate(door.episodes) if episode.success.any()]
    assert opened == [8, 11, 16, 18, 19, 22, 23, 24]
    assert door.episodes[0].start.options["initial_state_dict"]["qpos"].dtype == np.float32
    assert not any(episode.terminated for episode in door.episodes)


def test_a_real_robot_without_its_videos_reads_with_a_note(public):
    robot = read_episodes(public / "lerobot_g1_bottle")

    assert (len(robot.episodes), sum(map(len, robot.episodes))) == (100, 35965)
    assert robot.control_period == 1 / 30
    assert "observation.images.cam_high" in robot.notes[0]
    assert robot.episodes[0].rewards is None
    assert not robot.episodes[0].has_last_observation


def test_the_her_file_keeps_its_long_episodes_and_unclipped_actions(public):
    episodes = read_episodes(public / "her_npz_fetch").episodes

    assert sorted(map(len, episodes)) == [50] * 46 + [52] * 4
    assert sum(episode.success[-1] for episode in episodes) == 49
    assert max(episode.actions.max() for episode in episodes) > 2.6


def test_both_pendulum_files_are_cut_where_their_episodes_end(public):
    flat = read_episodes(public / "flat_h5_pendulum").episodes
    expert = read_episodes(public / "imitation_pendulum").episodes

    assert [len(episode) for episode in flat] == [199] * 500
    assert round(np.mean([episode.rewards.sum() for episode in flat])) == -180
    assert [len(episode.observations["observation"]) for episode in expert] == [201] * 56
    assert round(np.mean([episode.rewards.sum() for episode in expert])) == -189
