import gymnasium
import numpy as np
import pytest

import secondhand
from secondhand.demos.rollout import demonstration_start, scripted_episode
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.stack import rules
from secondhand.tasks.task import Task

STACK = "secondhand/Stack-v0"
STILL = np.zeros(4, np.float32)


def built(blocks, reward="sparse"):
    """With its tower standing, and the arm lifted out of the way."""
    env = gymnasium.make(STACK, blocks=blocks, reward=reward)
    goal = env.reset(seed=0)[0]["desired_goal"]
    for _ in range(12):
        env.step(np.array([0, 0, 1, 1], np.float32))
    env.unwrapped.data.qpos[-7 * blocks :].reshape(-1, 7)[:, :3] = rules.positions(goal)
    return env


@pytest.mark.parametrize("blocks", [2, 4, 6])
def test_only_the_first_block_starts_in_place_and_a_whole_tower_stands(blocks):
    env = gymnasium.make(STACK, blocks=blocks, reward="step")
    for seed in range(10):
        env.reset(seed=seed)
        _, reward, _, _, info = env.step(STILL)
        assert (reward, info["is_success"]) == (0, False)
    env, steps = built(blocks, "step"), 12
    while not (outcome := env.step(STILL))[3]:
        steps += 1
    assert (steps + 1, outcome[1], outcome[4]["is_success"]) == (
        50 * (blocks - 1),
        blocks - 1,
        True,
    )


@pytest.mark.parametrize(
    ("shift", "is_clear", "sparse", "step"),
    [
        ((0.049, 0, 0), True, 0, 2),
        ((0.036, 0.036, 0), True, -1, 1),
        ((0, 0, -0.045), True, -1, 1),  # within 5 cm, but a level too low
        ((0, 0, 0), False, -1, 1),
    ],
)
def test_the_top_block_counts_within_five_centimetres_once_let_go(shift, is_clear, sparse, step):
    goal = rules.tower(np.array([1.3, 0.7, 0.425]), 3)
    achieved = goal + np.array([0] * 6 + [*shift, is_clear - 1])
    for kind, expected in (("sparse", sparse), ("step", step)):
        task = gymnasium.make(STACK, blocks=3, reward=kind).unwrapped
        assert task.compute_reward(achieved, goal, {}) == expected
        best = task.compute_reward(goal, goal, {})
        both = task.compute_reward(np.array([achieved] * 2), np.array([goal, achieved]), {})
        assert both.tolist() == [expected, best]  # whatever was achieved will do as a goal


def test_a_block_that_is_still_held_does_not_count():
    with Task(TaskSpec(STACK)) as task:
        episodes = [scripted_episode(task, demonstration_start(0, index)) for index in range(20)]
    assert 0.5 <= np.mean([episode.success[-1] for episode in episodes]) < 1
    shown = next(episode for episode in episodes if episode.success[-1])
    achieved, goal = shown.observations["achieved_goal"][1:], shown.observations["desired_goal"][0]
    there = np.linalg.norm(achieved[:, 3:6] - goal[3:6], axis=1) < 0.02
    is_held = shown.observations["observation"][1:, 6:8].sum(axis=1) < 0.052
    assert (there & is_held).any() and not shown.success[there & is_held].any()


@pytest.mark.parametrize("task", [STACK, "secondhand/PegInsert-v0"])
def test_states_restore_exactly(command, task):
    assert "restore exactly" in command("check", "state", task).out


@pytest.mark.parametrize(
    ("given", "cause"), [("blocks=7", "from 2 to 6"), ("reward=steps", "'step'")]
)
def test_bad_arguments_are_refused(given, cause):
    with pytest.raises(secondhand.InputError, match=cause):
        secondhand.check_state(STACK, task_arg=given)
