from pathlib import Path

import gymnasium
import minari
import mujoco
import numpy as np
import pygame
import pytest
from toy_tasks import demonstrate, point_expert

import secondhand
from secondhand import Episode

SMALL = {"hidden": (32, 32), "clone_updates": 1000}


def test_a_scripted_recording_loads_in_minari_and_checks_clean(command, tmp_path):
    task, out = "FetchPickAndPlace-v4", tmp_path / "demos"
    words = ["demos", "record", task, "--from", "scripted", "--episodes", 4, "--out", out, "--json"]
    recorded = command(*words).json
    episodes = list(minari.MinariDataset(out / "data"))
    assert (recorded["episodes"], recorded["steps"]) == (4, 200)
    assert recorded["successful"] == sum(episode.rewards[-1] == 0 for episode in episodes)

    simulator, state = gymnasium.make(task).unwrapped, episodes[0].infos["state"][-1]
    parts = mujoco.mjtState.mjSTATE_INTEGRATION
    size = mujoco.mj_stateSize(simulator.model, parts)
    mujoco.mj_setState(simulator.model, simulator.data, state[:size], parts)
    block = simulator.data.joint("object0:joint").qpos[:3]
    np.testing.assert_allclose(block, episodes[0].observations["achieved_goal"][-1], atol=2e-3)

    checked = command("demos", "check", out, "--task", task, "--json").json
    assert checked["problems"] == [] and checked["successful"] == recorded["successful"]
    assert "4 episodes, 200 steps" in command("demos", "check", out).out
    assert str(out) in command(*words).refusal


def test_a_clone_drives_the_task_and_can_demonstrate_in_turn(tmp_path):
    demos = demonstrate(gymnasium.make("Point-v0"), point_expert, 20, noise=0.1)
    cloned = secondhand.clone(demos, task="toy_tasks:Point-v0", out=tmp_path / "run", set=SMALL)
    assert cloned.success_rate == 1 and 0.08 < cloned.action_error < 0.13  # the noise, and no less
    recorded = secondhand.record_demos(
        "toy_tasks:Point-v0", from_=cloned, episodes=2, out=tmp_path / "again"
    )
    episode = secondhand.read_episodes(recorded.folder).episodes[1]
    seen = episode.observations["observation"]
    np.testing.assert_allclose(episode.actions, secondhand.load(cloned)(seen[:-1]), atol=1e-5)
    assert (episode.states == seen).all()


def test_cloning_needs_no_task_rewards_or_last_observation(tmp_path, command):
    rng = np.random.default_rng(0)
    joints = rng.uniform(-100, 100, (10, 50, 3))
    demos = [Episode({"arm": seen}, 500 + seen[:, :2] / 2) for seen in joints]
    cloned = secondhand.clone(demos, out=tmp_path, set=SMALL)
    assert cloned.held_back == 2 and cloned.action_error < 0.1 * cloned.baseline_error
    assert secondhand.load(tmp_path)({"arm": [40, -40, 0]}) == pytest.approx([520, 480], abs=3)
    assert "name one with --task" in command("evaluate", tmp_path).refusal
    assert "nothing to resume" in command("resume", tmp_path).refusal


def test_the_action_error_is_of_episodes_that_were_not_learned(tmp_path):
    rng = np.random.default_rng(0)
    unpredictable = [Episode(rng.normal(size=(11, 6)), rng.normal(size=(10, 2))) for _ in range(10)]
    cloned = secondhand.clone(unpredictable, out=tmp_path, set=SMALL)
    assert cloned.action_error > cloned.baseline_error


def test_plain_cloning_copies_only_the_successful_episodes(tmp_path):
    seen = np.linspace(0, 1, 21)[:, None]
    demos = [
        Episode(seen, np.full((20, 1), a), success=np.full(20, a > 0)) for a in (0.4, 0.6, -1.0)
    ]
    assert secondhand.clone(demos, out=tmp_path, set=SMALL).episodes == 2
    assert secondhand.load(tmp_path)([0.5]) == pytest.approx([0.5], abs=0.03)


def test_the_keyboard_records_until_escape_and_keeps_whole_episodes(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    presses = {0: (pygame.KEYDOWN, pygame.K_RIGHT), 5: (pygame.KEYUP, pygame.K_RIGHT)}
    presses |= {6: (pygame.KEYDOWN, pygame.K_LEFT), 10: (pygame.KEYDOWN, pygame.K_ESCAPE)}
    polls = (
        [pygame.event.Event(presses[n][0], key=presses[n][1])] if n in presses else []
        for n in range(99)
    )
    monkeypatch.setattr(pygame.event, "get", lambda: next(polls))
    arguments = {"from_": "keyboard", "task_arg": {"max_episode_steps": 8}, "out": tmp_path}
    assert secondhand.record_demos("Pendulum-v1", episodes=3, **arguments).episodes == 1
    (episode,) = minari.MinariDataset(Path(tmp_path, "data"))
    assert episode.actions[:, 0].tolist() == [0.5, 1, 1.5, 2, 2, 0, -0.5, -1]
