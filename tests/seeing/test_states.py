from dataclasses import replace

import mujoco
import numpy as np
import pytest
from seeing_tasks import FETCH_CAMERA, PARTICLE, PICK, TINY

import secondhand
from secondhand import InputError
from secondhand.demos import gather
from secondhand.demos.recording import record
from secondhand.demos.rollout import scripted_actor
from secondhand.files.stored import read
from secondhand.tasks import mujoco_state
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task

WINDY = "seeing_tasks:Windy-v0"


@pytest.mark.parametrize(
    ("task", "demos"),
    [
        (PICK, "scripted:3"),
        ("FetchPush-v4", "scripted:2"),
        ("secondhand/ClothHang-v0", "scripted:1"),
        ("secondhand/ClothTape-v0", "scripted:1"),
        *[(name, None) for name in ("AdroitHandDoor-v1", "AdroitHandRelocate-v1", "Ant-v5")],
        *[(name, None) for name in ("Humanoid-v5", "Reacher-v5", "PointMaze_UMaze-v3")],
        *[(name, None) for name in ("Pendulum-v1", WINDY)],
    ],
)
def test_states_restore_exactly_in_contact_too(task, demos):
    checked = secondhand.check_state(task, demos)
    assert (checked.exact, checked.largest_gap, checked.problem) == (True, 0, None)


@pytest.mark.parametrize(("task", "part"), [(PICK, "CACHED"), ("AdroitHandDoor-v1", "VARIABLE")])
def test_the_self_test_notices_what_mujocos_own_state_lacks(task, part, monkeypatch):
    monkeypatch.setattr(mujoco_state, part, ("xipos",) if part == "CACHED" else ())
    assert not secondhand.check_state(task).exact


def test_the_command_names_what_a_users_simulator_forgot(command):
    printed = command("check", "state", WINDY, "--task-arg", "forgets=true", "--json").json
    assert not printed["exact"] and "'gust' differs" in printed["problem"]
    assert "save_state" in command("check", "state", "FrozenLake-v1").refusal


def test_a_reset_undoes_a_state_from_another_scene():
    with Task(TaskSpec(PICK, randomise="size,physics", unseen=True)) as other:
        other.reset(0)
        state = other.simulator.save()
    with Task(TaskSpec(PICK)) as task:
        task.reset(0)
        own, block = task.simulator.save(), task.env.unwrapped.model.geom("object0")
        task.restore(state)
        assert abs(block.size[0] / 0.025 - 1) >= 0.07
        task.reset(0)
        assert (task.simulator.save() == own).all()


def recorded(**spec):
    with Task(TaskSpec(PICK, **spec)) as task:
        (episode,) = record(task, lambda start: scripted_actor(task, start), 1, 0)
        model = task.env.unwrapped.model
    return episode, mujoco.mj_stateSize(model, mujoco_state.INTEGRATION), 1 + model.nq + model.nv


@pytest.mark.parametrize("kept", ["whole", "integration", "time, qpos and qvel", "a seed"])
def test_pictures_drawn_afterwards_are_those_that_the_camera_would_have_taken(kept):
    live = recorded(camera=FETCH_CAMERA)[0]
    episode, integration, joints = recorded()
    width = {"integration": integration, "time, qpos and qvel": joints}.get(kept)
    episode = replace(episode, states=episode.states[:, :width], start=None)
    if kept == "a seed":
        episode = replace(episode, states=None, start=live.start)
    with Task(TaskSpec(PICK, camera=FETCH_CAMERA)) as task:
        (drawn,) = gather.accepted(gather.recordings([episode], None, task, 0), task, True).episodes
    for key in ("image", "goal_image"):
        assert (drawn.observations[key] == live.observations[key]).all()
    np.testing.assert_allclose(drawn.observations["joints"], live.observations["joints"], atol=3e-3)
    assert (live.observations["image"][0] != live.observations["image"][-1]).mean() > 0.02


def test_states_of_another_episode_are_refused():
    episode = recorded()[0]
    wrong = replace(episode, states=episode.states[::-1], start=None)
    (problem,) = secondhand.check_demos([wrong], task=PICK, camera=FETCH_CAMERA).problems
    assert problem.fatal and "neither simulator states that fit" in problem.message


def test_episodes_start_inside_demonstrations_and_aim_at_their_ends(tmp_path):
    blind = {"task_arg": {"camera": None}}
    secondhand.train(PARTICLE, steps=1, out=tmp_path / "any", set=TINY, **blind)
    secondhand.record_demos(
        PARTICLE, from_=tmp_path / "any", episodes=2, out=tmp_path / "d", **blind
    )
    shown = [
        e.observations["achieved_goal"] for e in secondhand.read_episodes(tmp_path / "d").episodes
    ]
    settings = {"demo_starts": 1, "final_demo_starts": 0, "demo_start_steps": 200}
    settings |= TINY | {"clone_updates": 1, "pretrain_updates": 0, "checkpoint_seconds": 1e9}
    secondhand.train(PARTICLE, tmp_path / "d", steps=400, out=tmp_path / "a", set=settings, **blind)
    (rows,) = (read(path)[1] for path in (tmp_path / "a/checkpoints").glob("rows-*"))
    begun = np.flatnonzero(rows["step"] == 0)
    inside = np.array(
        [
            any(
                np.allclose(goal, path[-1]) and (abs(path - place).max(1) < 1e-7).any()
                for path in shown
            )
            for place, goal in rows["observation"][begun].reshape(-1, 2, 2)
        ]
    )
    assert inside[0] and inside[begun < 100].mean() > 0.5 and not inside[begun > 220].any()


def test_a_simulator_that_does_not_restore_is_refused_before_training(tmp_path):
    secondhand.train(WINDY, steps=1, out=tmp_path / "any", set=TINY)
    secondhand.record_demos(WINDY, from_=tmp_path / "any", episodes=2, out=tmp_path / "d")
    with pytest.raises(InputError, match=r"differs by .* demo_starts=0"):
        secondhand.train(
            WINDY,
            tmp_path / "d",
            out=tmp_path / "a",
            set={"demo_starts": 0.5},
            task_arg={"forgets": True},
        )
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize(
    ("task", "recorded_with", "trained_with"),
    [
        (PICK, {"camera": FETCH_CAMERA, "pixels": 32}, {"camera": FETCH_CAMERA, "pixels": 32}),
        ("secondhand/ClothTape-v0", {}, {"randomise": "all"}),
        ("secondhand/ClothTape-v0", {"randomise": "all"}, {"depth": 1}),
        ("secondhand/ClothTape-v0", {"task_arg": {"camera": None}}, {}),
    ],
)
def test_a_recording_fits_its_task_under_another_camera_or_scene(
    task, recorded_with, trained_with, tmp_path
):
    demos = secondhand.record_demos(task, episodes=1, out=tmp_path / "d", **recorded_with)
    checked = secondhand.check_demos(demos, task=task, **trained_with)
    assert {problem.kind for problem in checked.problems} <= {"constant"}
