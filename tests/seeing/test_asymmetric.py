import json
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
from seeing_tasks import PARTICLE, SECRET, TINY
from toy_tasks import as_flags

import secondhand
from secondhand.files.stored import read
from secondhand.settings import assignments
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task
from secondhand.training.preparation import settle_recipe

WINDY = "seeing_tasks:Windy-v0"
SCORING = {"eval_every": 500, "playoff_episodes": 5, "final_episodes": 40}


@pytest.mark.parametrize("teacher", [False, True])
def test_a_policy_learns_with_privileged_critics_and_keeps_nothing_of_theirs(teacher, tmp_path):
    settings = SCORING | {"hidden": (64, 64), "batch_size": 64, "teacher": teacher}
    run = secondhand.train(WINDY, steps=2500, actor_keys="place", set=settings, out=tmp_path / "a")
    assert run.success_rate >= 0.9

    def has_secret(path):
        return any(np.isclose(array, SECRET, atol=2).any() for array in read(path)[1].values())

    assert has_secret(max(Path(run.run, "checkpoints").glob("step-*")))
    secondhand.export(run, tmp_path / "policy.onnx")
    for path in (Path(run.run, f"{name}.safetensors") for name in ("best", "last")):
        assert not has_secret(path) and b"gust" not in path.read_bytes()
        assert [len(read(path)[1][name]) for name in ("input/mean", "layer/0/weight")] == [2, 2]
    assert b"gust" not in (tmp_path / "policy.onnx").read_bytes()
    policy, place = secondhand.load(run), np.array([0.5, -0.2])
    assert (policy({"place": place}) == policy({"place": place, "gust": [np.nan, 1]})).all()


def test_default_learns_to_reach_from_pictures_and_ships_only_them(command, tmp_path):
    out, onnx = tmp_path / "run", tmp_path / "policy.onnx"
    trained = command(
        "train", PARTICLE, "--steps", 2500, "--out", out, *as_flags(SCORING), "--json"
    )
    assert trained.json["success_rate"] >= 0.8
    assert command("export", out, onnx).status == 0
    session = onnxruntime.InferenceSession(onnx)
    inputs = {one.name: one.type for one in session.get_inputs()}
    assert inputs == {"goal_image": "tensor(uint8)", "image": "tensor(uint8)"}
    with gymnasium.make(PARTICLE) as env:
        observation = env.reset(seed=0)[0]
    (action,) = session.run(None, {key: observation[key][None] for key in inputs})[0]
    np.testing.assert_allclose(action, secondhand.load(out)(observation), atol=1e-3)

    video = tmp_path / "unseen.gif"
    unseen = command("evaluate", out, "--unseen", "--episodes", 20, "--video", video, "--json")
    assert unseen.json["success_rate"] < trained.json["success_rate"] and video.exists()


RESUMED = {
    "taught": (PARTICLE, {"warmup_steps": 20, "pupil_batch": 4, "history": 2}, {"depth": 2}),
    "asymmetric": (PARTICLE, {"warmup_steps": 20}, {"recipe": "asymmetric"}),
    "symmetric": (PARTICLE, {"warmup_steps": 20, "symmetric": True}, {}),
    "cloth": (
        "secondhand/ClothTape-v0",
        {"pretrain_updates": 10, "clone_updates": 10, "demo_start_steps": 100},
        {"recipe": "cloth", "demos": "scripted:2", "pixels": 32},
    ),
}


@pytest.mark.parametrize("kind", RESUMED)
@pytest.mark.slow
def test_a_resumed_run_equals_an_unbroken_one_and_exports(kind, tmp_path):
    task, settings, arguments = RESUMED[kind]
    arguments = arguments | {"set": TINY | settings | {"capacity": 70}, "randomise": "all"}
    secondhand.train(task, steps=130, out=tmp_path / "whole", **arguments)
    secondhand.train(task, steps=91, out=tmp_path / "broken", **arguments)
    assert secondhand.resume(tmp_path / "broken", steps=130).exact
    whole, broken, first = (
        (tmp_path / name).with_suffix(".safetensors").read_bytes()
        for name in ("whole/last", "broken/last", "whole/first")
    )
    assert whole == broken != first
    assert secondhand.export(tmp_path / "whole", tmp_path / "policy.onnx").largest_gap < 1e-3


@pytest.mark.parametrize(
    "change",
    [
        *("priorities=none", "demo_bonus=0", "n_step=1", "pretrain_updates=0", "cloning_weight=0"),
        *("q_filter=false", "demo_starts=0", "critics=1", "state_weight=0"),
    ],
)
def test_each_part_of_cloth_can_be_switched_off(change):
    with Task(TaskSpec("secondhand/ClothTape-v0")) as task:
        whole, cut = (
            settle_recipe("cloth", assignments(c), task, True).values() for c in ([], change)
        )
    assert [name for name in whole if whole[name] != cut[name]] == [change.partition("=")[0]]
    assert not whole["teacher"]


def test_a_clone_sees_only_its_keys_with_or_without_a_task(tmp_path):
    task = "secondhand/ClothDiagonal-v0"
    demos = secondhand.record_demos(task, episodes=2, pixels=32, out=tmp_path / "demos")
    settings = {"hidden": 16, "clone_updates": 10}
    alone = secondhand.clone(demos, actor_keys="image,joints", set=settings, out=tmp_path / "a")
    redrawn = secondhand.clone(
        demos, task=task, set=settings | {"final_episodes": 1}, out=tmp_path / "b"
    )
    for run, side in ((alone, 32), (redrawn, 64)):
        assert secondhand.load(run).interface.layout.shapes == {
            "image": (side, side, 3),
            "joints": (4,),
        }


def test_a_stored_run_with_a_pupil_frames_and_states_opens_and_goes_on(tmp_path):
    stored = Path(__file__).parents[1] / "stored"
    run = shutil.copytree(stored / "run-format-3", tmp_path / "run")
    pictures = np.arange(2 * 32 * 32 * 3).reshape(2, 32, 32, 3) % 251
    action = secondhand.load(run / "last.safetensors")(
        {"image": pictures[0], "goal_image": pictures[1]}
    )
    np.testing.assert_allclose(
        action, json.loads((stored / "run-format-3-action.json").read_text()), atol=1e-5
    )
    assert secondhand.resume(run, steps=60).updates == 120
