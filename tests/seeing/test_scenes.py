from types import SimpleNamespace

import gymnasium
import mujoco
import numpy as np
import pytest
from seeing_tasks import FETCH_CAMERA, PARTICLE, PICK

from secondhand.tasks import opengl, viewing
from secondhand.tasks.scenes import looks, physics, randomised, renderer
from secondhand.tasks.scenes.goal_poses import goal_poser
from secondhand.tasks.spec import ASPECTS, LOOKS, TaskSpec
from secondhand.tasks.task import Task

PUSHES = np.float32([[1, 0.5, -1, 1], [-1, 1, 0, -1], [0.3, -1, 1, 1]])


def played(seed=0, task=PICK, **spec):
    with Task(TaskSpec(task, **spec)) as built:
        return [built.reset(seed).observation, *(built.step(one).observation for one in PUSHES)]


def red_spot(image):
    """In metres, by the pinhole formula for Particle's camera."""
    rows, columns = np.nonzero(image[..., 0].astype(int) - image[..., 1] > 80)
    half = (1 - 0.04) * np.tan(np.radians(31 / 2))
    return half * (2 * (np.array([columns.mean(), rows.mean()]) + 0.5) / len(image) - 1) * [1, -1]


def test_pictures_show_the_state_of_the_same_step_and_the_goal():
    with Task(TaskSpec(PARTICLE, pixels=128, depth=2)) as task:
        task.reset(0)
        seen = task.step(np.float32([1, -1])).observation
    np.testing.assert_allclose(red_spot(seen["image"]), seen["achieved_goal"], atol=0.003)
    np.testing.assert_allclose(red_spot(seen["goal_image"]), seen["desired_goal"], atol=0.003)
    metres = np.quantile(seen["image"][..., 3], [0, 0.5]) * 2 / 255
    np.testing.assert_allclose(metres, [0.96, 0.98], atol=0.005)


def test_a_camera_does_not_disturb_the_task_or_show_its_goal():
    plain, filmed = played(), played(camera=FETCH_CAMERA)
    assert all(
        (a["observation"] == b["observation"]).all() for a, b in zip(plain, filmed, strict=True)
    )
    with Task(TaskSpec(PICK, camera=FETCH_CAMERA)) as task:
        assert [*task.actor_layout.shapes] == ["goal_image", "image", "joints"]
        before = task.reset(0).observation
        task.env.unwrapped.model.site("target0").pos = [1.3, 0.75, 0]
        after = task.camera.look(before | {"desired_goal": before["desired_goal"] + 0.1})
    assert (after["image"] == before["image"]).all()
    assert (after["goal_image"] != before["goal_image"]).any()


def test_fetchs_goal_is_posed_with_the_block_in_its_hand():
    env = gymnasium.make(PICK).unwrapped
    data, goal = mujoco.MjData(env.model), np.array([1.25, 0.85, 0.7])
    data.qpos = goal_poser(env)(goal)
    mujoco.mj_kinematics(env.model, data)
    np.testing.assert_allclose(
        [data.site(s).xpos for s in ("object0", "robot0:grip")], [goal] * 2, atol=0.01
    )


@pytest.mark.parametrize(
    ("task", "camera", "shapes"),
    [
        ("HalfCheetah-v5", "track", {"image": (64, 64, 3), "joints": (12,)}),
        ("InvertedPendulum-v5", "viewer", {"image": (64, 64, 3), "joints": (2,)}),
        (
            "PointMaze_UMaze-v3",
            "viewer",
            {"desired_goal": (2,), "image": (64, 64, 3), "joints": (4,)},
        ),
    ],
)
def test_any_mujoco_task_takes_a_camera_and_shows_only_its_driven_joints(task, camera, shapes):
    with Task(TaskSpec(task, camera=camera, randomise="all")) as built:
        assert built.actor_layout.shapes == shapes and built.reset(0).observation["image"].std() > 5
        assert viewing.frame(built).shape == (320, 320, 3)


@pytest.mark.parametrize("aspect", ASPECTS)
def test_each_aspect_changes_only_its_own_kind_of_thing_and_follows_the_seed(aspect):
    plain, first, again = (
        played(camera=FETCH_CAMERA, depth=1.5, pixels=32, randomise=what)[-1]
        for what in ("none", aspect, aspect)
    )
    assert all((first[key] == again[key]).all() for key in first)
    assert (first["observation"] == plain["observation"]).all() == (aspect in LOOKS)
    changed = (first["image"] != plain["image"]).any(axis=(0, 1))
    wanted = {"texture": [1, 1, 1, 0], "lighting": [1, 1, 1, 0], "depth": [0, 0, 0, 1]}
    assert aspect not in LOOKS or changed.tolist() == wanted.get(aspect, [1] * 4)


@pytest.mark.parametrize(("unseen", "low", "high"), [(False, 0, 1), (True, 1, 1.5)])
def test_unseen_scenes_lie_wholly_outside_the_training_range(unseen, low, high):
    shares, textures = [], set()
    with Task(TaskSpec("secondhand/ClothDiagonal-v0", randomise="all", unseen=unseen)) as task:
        cloth, scene = task.env.unwrapped, task.camera._renderer(64)._scene
        for seed in range(30):
            task.reset(seed)
            eye = np.mean([one.pos for one in scene.camera], axis=0)
            moved = np.linalg.norm(eye - cloth.model.cam_pos[0]) / task.camera.distance()
            task.reset(seed)
            textures |= {scene.geoms[0].texid - cloth.model.ntex}
            shares.append(
                [
                    abs(cloth.side / 0.28 - 1) / physics.SIZE,
                    abs(cloth.model.body_mass[-1] * 81 / 0.05 - 1) / physics.PHYSICS,
                    moved / looks.CAMERA_SHIFT,
                    task.randomised._delay / randomised.DELAY,
                ]
            )
    assert low - 1e-3 < np.min(shares) and np.max(shares) < high + 1e-3
    assert (np.ptp(shares, axis=0) > 0.7 * (high - low)).all()
    assert {texture // looks.PATTERNS for texture in textures} == {unseen}


def test_a_lent_environment_is_given_back_as_it_was():
    env = gymnasium.make(PICK)
    before = env.unwrapped.model.body_mass.copy()
    played(task=env, randomise="physics")
    assert (env.unwrapped.model.body_mass == before).all()
    env.reset(seed=0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((PICK, "--camera", "external"), "external_camera_0"),
        ((PICK, "--depth", "2"), "without --camera"),
        ((PICK, "--randomise", "texture"), "without --camera"),
        ((PICK, "--randomise", "Physics, colour"), "'colour'"),
        ((PARTICLE, "--randomise", "depth"), "without --depth"),
        ((PARTICLE, "--randomise", "size"), "loose object"),
        ((PARTICLE, "--pixels", "5000"), "from 32 to 512"),
        ((PARTICLE, "--actor-keys", "imag"), "'image'"),
        ((PARTICLE, "--actor-keys", "image", "--recipe", "her"), "another goal"),
        (("Pendulum-v1", "--camera", "front"), "MuJoCo"),
        (("Pendulum-v1", "--recipe", "asymmetric"), "--actor-keys"),
        (("Pendulum-v1", "--set", "teacher=true"), "does nothing without"),
        ((PARTICLE, "--set", "look_each_step=true"), "does nothing without"),
    ],
)
def test_what_cannot_be_honoured_is_refused(command, tmp_path, words, message):
    assert message in command("train", *words, "--out", tmp_path / "run").refusal
    assert not (tmp_path / "run").exists()


def test_without_opengl_the_message_says_what_to_install(command, tmp_path, monkeypatch):
    monkeypatch.setattr(renderer, "choose_backend", lambda: "missing")
    assert "apt install libegl1" in command("train", PARTICLE, "--out", tmp_path / "run").refusal


@pytest.mark.parametrize(
    ("asked", "backend"), [(" OSMesa", "osmesa"), ("glx", "glfw"), ("wgl", "glfw"), ("on", "egl")]
)
def test_mujocos_names_for_a_backend_are_understood(monkeypatch, asked, backend):
    monkeypatch.setattr(opengl, "sys", SimpleNamespace(platform="linux"))
    monkeypatch.setenv("MUJOCO_GL", asked)
    assert opengl.choose_backend() == backend


def test_a_camera_adds_to_what_a_task_declares():
    env = gymnasium.make(PICK)
    env.unwrapped.actor_keys = ["desired_goal"]
    with Task(TaskSpec(env, camera=FETCH_CAMERA)) as task:
        assert [*task.actor_layout.shapes] == ["desired_goal", "goal_image", "image", "joints"]


def test_a_task_of_the_state_alone_can_still_be_filmed():
    with Task(TaskSpec("secondhand/ClothHang-v0", {"camera": None}), render=True) as task:
        assert [*task.reset(0).observation] == ["joints", "state"]
        assert viewing.frame(task).std() > 5
