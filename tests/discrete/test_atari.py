import shutil
from pathlib import Path

import ale_py
import gymnasium
import numpy as np
import pytest
from PIL import Image

import secondhand
from secondhand.demos.controls import controls_for
from secondhand.files import stored
from secondhand.papers import dqn
from secondhand.tasks import viewing
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task
from secondhand.training import arcade
from secondhand.training.checkpoints import STATE

gymnasium.register_envs(ale_py)
GAME = "ALE/Breakout-v5"
SHORT = {"max_num_frames_per_episode": 400}
SETTINGS = {"games": 3, "hidden": 16, "warmup_steps": 64, "round_steps": 32, "capacity": 300}
SETTINGS |= {"batch_size": 8, "eval_episodes": 1, "playoff_episodes": 1, "final_episodes": 2}


def played(task, actions):
    steps = [task.reset(0)]
    for action in actions:
        if not (steps[-1].terminated or steps[-1].truncated):
            steps.append(task.step(action))
    return steps


def test_a_step_is_four_frames_and_scores_are_the_games_own():
    """Space Invaders pays 5 to 30 a hit, and the game goes on after a lost life."""
    arguments = {"repeat_action_probability": 0, "noop_max": 0}
    with Task(TaskSpec("ALE/SpaceInvaders-v5", arguments)) as task:
        steps = played(task, [1] * 5000)
    plain = gymnasium.make("ALE/SpaceInvaders-v5", repeat_action_probability=0)
    plain.reset(seed=0)
    rewards, ended = [], False
    while not ended:
        _, reward, ended, *_ = plain.step(1)
        rewards.append(reward)
    assert sum(step.reward for step in steps) == sum(rewards) > 100
    assert len(steps) == pytest.approx(len(rewards), abs=4)
    assert sum(step.lost_life for step in steps) == 3 and steps[-1].terminated


@pytest.mark.parametrize(
    ("name", "arguments", "protocol"),
    [
        (GAME, {}, "sticky actions 0.25"),
        (GAME, {"repeat_action_probability": 0}, "no sticky actions"),
        ("BreakoutNoFrameskip-v4", {}, "no sticky actions"),
    ],
)
def test_the_id_decides_sticky_actions(name, arguments, protocol):
    with Task(TaskSpec(name, arguments | SHORT)) as task:
        assert protocol in task.atari.protocol(0)
        assert len(played(task, [0] * 200)) == pytest.approx(100, abs=9)


@pytest.mark.parametrize(("screen", "rows", "kept"), [("pooled", 84, 0), ("cropped", 110, 18)])
def test_screens_are_the_colour_picture_shrunk_as_the_papers_did(screen, rows, kept):
    with Task(TaskSpec(GAME), render=True) as task:
        task.use_screen(screen)
        seen = played(task, [2, 3] * 10)[-1].observation["observation"]
        shrunk = Image.fromarray(viewing.frame(task)).convert("L").resize((84, rows), Image.BOX)
    assert np.abs(np.array(shrunk, float)[kept : kept + 84] - seen).mean() < 3


def test_the_keys_of_a_joystick_find_the_nearest_action():
    with Task(TaskSpec("ALE/Seaquest-v5")) as full, Task(TaskSpec(GAME)) as few:
        keys = {"space", "up", "left"}
        assert full.atari.action_names[controls_for(full)[1](keys)] == "UPLEFTFIRE"
        assert few.atari.action_names[controls_for(few)[1]({"up", "right"})] == "RIGHT"
        assert controls_for(few)[1](set()) == 0


def train(out, steps, **arguments):
    return secondhand.train(
        GAME, steps=steps, out=out, task_arg=SHORT, **{"set": SETTINGS} | arguments
    )


def test_games_resume_exactly_from_the_middle_of_a_move(tmp_path, monkeypatch):
    monkeypatch.setattr(arcade, "STEPS_PER_SEED", 150)  # so that both kinds of reset happen
    whole, pieces = train(tmp_path / "whole", 901), train(tmp_path / "pieces", 400)
    shutil.copytree(pieces, tmp_path / "altered")
    for steps in (767, 901):
        pieces = secondhand.resume(pieces, steps=steps)
    assert pieces.exact and pieces.steps == 901 and "sticky actions 0.25" in pieces.protocol
    assert len({Path(run, "last.safetensors").read_bytes() for run in (whole, pieces)}) == 1

    (path,) = (tmp_path / "altered/checkpoints").glob("step-*400.safetensors")
    header, arrays = stored.read(path)
    header["collector"]["checksum"] += 1
    STATE.save(path, header, arrays)
    assert not secondhand.resume(tmp_path / "altered", steps=450).exact


def test_a_papers_policy_keeps_its_screen_and_records_demonstrations(tmp_path):
    settings = {key: SETTINGS[key] for key in [*SETTINGS][1:]}
    run = train(tmp_path / "run", 100, recipe="dqn-2013", set=settings)
    scored = secondhand.evaluate(run, episodes=1, video=tmp_path / "game.gif")
    assert scored.protocol.endswith("ε 0.05") and Image.open(scored.video).size == (160, 210)
    stacks = gymnasium.make_vec(GAME, 2).reset(seed=0)[0]
    assert secondhand.load(run)(stacks).shape == (2,)

    demos = secondhand.record_demos(GAME, from_=run, episodes=2, out=tmp_path / "d", task_arg=SHORT)
    settings |= {"screen": "cropped", "clone_updates": 10, "pretrain_updates": 4}
    assert train(tmp_path / "again", 40, demos=demos, set=settings).clone is not None


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--set capacity=1e9", "would fit"),
        ("--task-arg difficulty=1", "task argument for an Atari game"),
        ("--task-arg repeat_action_probability=2", "a number from 0 to 1"),
    ],
)
def test_what_cannot_be_honoured_is_refused(command, tmp_path, words, message):
    assert message in command("train", GAME, *words.split(), "--out", tmp_path / "run").refusal
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_the_paper_is_reproduced_and_resumes(command, tmp_path, monkeypatch):
    monkeypatch.setattr(dqn, "QUICK_GAMES", {"Breakout": dqn.Game(100, 1.2, 168)})
    monkeypatch.setattr(dqn, "QUICK_SCORING", SETTINGS | {"test_epsilon": 1})
    monkeypatch.setattr(dqn, "SMALL_STEPS", 50)
    asked = "reproduce", "dqn", "--quick", "--workers", 1, "--out", tmp_path, "--json"
    first = command(*asked).json
    assert [claim["holds"] for claim in first["claims"]] == [None] * 3  # nothing has been learned
    assert all(Path(figure).read_bytes().startswith(b"\x89PNG") for figure in first["figures"])
    again = command(*asked)
    assert again.json["claims"] == first["claims"] and "Step" not in again.err
