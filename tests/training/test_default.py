"""What `default` makes of a task that it knows only by its behaviour."""

import json
from pathlib import Path

import gymnasium
import pytest
from toy_tasks import QUICK

import secondhand
from secondhand.demos.rollout import demonstration_start, scripted_episode
from secondhand.tasks.probing import pays_as_it_goes
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HalfCheetah-v5", True),
        ("toy_tasks:Point-v0", True),
        ("Hopper-v5", False),  # it falls
        ("MountainCarContinuous-v0", False),  # it charges for effort, and pays only at the top
        ("secondhand/PegInsert-v0", False),
    ],
)
def test_a_dense_reward_is_told_from_a_distant_one(name, expected):
    with Task(TaskSpec(name)) as task:
        assert pays_as_it_goes(task) == expected


def test_long_goal_tasks_start_in_demonstrations_only_where_those_can_be_restored(tmp_path):
    def train(name, demos, **changes):
        settings = QUICK | {"clone_updates": 1, "warmup_steps": 100} | changes
        run = secondhand.train(env, demos, set=settings, steps=1, out=tmp_path / name)
        return json.loads(Path(run.run, "run.json").read_text())["settings"]["demo_starts"]

    env = gymnasium.make("gymnasium_robotics:FetchReach-v4", max_episode_steps=100)
    with Task(TaskSpec(env)) as task:
        shown = [scripted_episode(task, demonstration_start(0, index)) for index in range(3)]
    unseeded = [secondhand.Episode(**vars(one) | {"start": None}) for one in shown]
    assert (train("seeded", shown), train("unseeded", unseeded)) == (0.5, 0)
    with pytest.raises(secondhand.InputError, match="neither simulator states"):
        train("insisting", unseeded, demo_starts=0.5)


def test_a_million_very_wide_observations_are_not_asked_for(tmp_path):
    space = gymnasium.spaces.Box(-3, 3, (100_000,))
    env = gymnasium.wrappers.TransformObservation(
        gymnasium.make("toy_tasks:Point-v0"), lambda seen: seen.repeat(50_000), space
    )
    run = secondhand.train(env, set=QUICK | {"hidden": 2}, steps=1, out=tmp_path)
    capacity = json.loads(Path(run.run, "run.json").read_text())["settings"]["capacity"]
    assert capacity * 4 * 100_000 == 7.1e9
