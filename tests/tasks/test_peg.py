import gymnasium
import numpy as np
import pytest

import secondhand

PEG = "secondhand/PegInsert-v0"


def pushed_down(beside, reward="sparse"):
    """Hover so far to one side of the opening, then press down for the rest of the episode."""
    env = gymnasium.make(PEG, reward=reward)
    observation, rewards = env.reset(seed=1)[0], []
    while True:
        toward = (np.array([beside, 0, 0.005]) - observation[:3]) / 0.015
        action = toward if len(rewards) < 20 else np.array([0, 0, -1])
        observation, reward, terminated, truncated, _ = env.step(action.clip(-1, 1))
        rewards.append(reward)
        if terminated or truncated:
            return terminated, -observation[2], np.array(rewards)


def test_the_peg_goes_in_within_its_clearance_and_otherwise_rests_on_the_rim():
    seated, depth, rewards = pushed_down(0.0004)
    assert seated and 0.038 <= depth <= 0.0402 and [*rewards] == [0] * (len(rewards) - 1) + [10]
    seated, depth, rewards = pushed_down(0.001)
    assert not seated and depth < 0.0005 and not rewards.any()


def test_the_shaped_reward_rises_on_the_way_in():
    rewards = pushed_down(0, "shaped")[2]
    assert rewards[0] >= -1 and (np.diff(rewards) > -0.01).all() and rewards[-1] > 9


def test_the_socket_moves_and_the_start_is_far_from_it():
    env = gymnasium.make(PEG)
    starts = np.array([env.reset(seed=seed)[0] for seed in range(200)])
    assert np.linalg.norm(starts[:, :3], axis=1).min() >= 0.1
    assert np.abs(starts[:, 3:5]).max(axis=0) == pytest.approx(0.05, abs=0.002)


@pytest.mark.slow
def test_learning_inserts_in_fewer_steps_than_the_demonstrator(tmp_path):
    small = {"hidden": (64, 64), "batch_size": 64, "playoff_episodes": 10, "final_episodes": 30}
    shown = secondhand.check_demos("scripted:20", task=PEG)
    run = secondhand.train(PEG, "scripted:20", set=small, steps=8000, out=tmp_path)
    assert run.success_rate >= 0.9 and run.mean_length < 0.7 * shown.steps / shown.episodes
