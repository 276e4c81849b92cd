import numpy as np
import pytest
from toy_tasks import QUICK

import secondhand
from secondhand.tasks.goals import GoalError, find_goals
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task

REACH = "toy_tasks:Reach-v0"
ACHIEVED, DESIRED = np.float32([[0, 0], [1, 0], [0, 0]]), np.float32([[0, 0], [0, 0], [1, 0]])


def goals_of(task=REACH, **arguments):
    return find_goals(Task(TaskSpec(task, arguments)))


@pytest.mark.parametrize(
    ("quirk", "looped"),
    [(None, ()), ("pairs_only", ("compute_reward",)), ("one_norm", ("compute_terminated",))],
)
def test_functions_that_fail_on_batches_are_looped_and_still_right(quirk, looped):
    goals = goals_of(ends=True, quirk=quirk)
    assert goals.row_by_row == looped
    assert goals.reward(ACHIEVED, DESIRED).tolist() == [0, -1, -1]
    assert goals.terminated(ACHIEVED, DESIRED).tolist() == [1, 0, 0]


def test_the_two_goals_are_passed_in_the_right_order():
    assert goals_of(quirk="asymmetric").reward(ACHIEVED, DESIRED).tolist() == [0, 0, -1]


def test_the_real_tasks_traps_are_seen():
    fetch, maze = goals_of("FetchPush-v4"), goals_of("PointMaze_UMaze-v3", continuing_task=False)
    assert fetch.terminated is None and not fetch.row_by_row
    assert maze.terminated(ACHIEVED, DESIRED).tolist() == [1, 0, 0]


def test_the_user_is_told_of_a_loop(tmp_path, caplog):
    secondhand.train(REACH, task_arg={"quirk": "pairs_only"}, set=QUICK, steps=150, out=tmp_path)
    assert "compute_reward gives another answer on a batch" in caplog.text


@pytest.mark.parametrize(
    ("quirk", "reason"), [("needs_info", "given no info"), ("other_reward", "compute_reward gives")]
)
def test_untrustworthy_rewards_refuse_her_and_turn_hindsight_off_in_default(
    tmp_path, caplog, quirk, reason
):
    arguments = {"task_arg": {"quirk": quirk}, "set": QUICK, "steps": 150, "out": tmp_path}
    with pytest.raises(secondhand.InputError, match=reason):
        secondhand.train(REACH, recipe="her", **arguments)
    secondhand.train(REACH, **arguments)
    assert "without hindsight" in caplog.text and reason in caplog.text
    assert '"relabel": null' in (tmp_path / "run.json").read_text()


def test_a_disagreement_that_shows_only_later_stops_the_run(tmp_path):
    with pytest.raises(GoalError, match="relabel=none"):
        secondhand.train(REACH, task_arg={"quirk": "later"}, set=QUICK, steps=600, out=tmp_path)
