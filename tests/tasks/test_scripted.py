import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit

from secondhand.demos.rollout import demonstration_start, scripted_episode
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task


@pytest.mark.parametrize("name", ["Reach", "Push", "Slide", "PickAndPlace"])
def test_scripted_demonstrators_are_useful_but_sloppy(name):
    with Task(TaskSpec(f"Fetch{name}-v4")) as task:
        episodes = [scripted_episode(task, demonstration_start(0, index)) for index in range(40)]
        again = scripted_episode(task, demonstration_start(0, 7))
    assert 0.3 <= np.mean([episode.success[-1] for episode in episodes]) <= 0.8
    assert np.array_equal(again.actions, episodes[7].actions)


def test_a_subclass_of_a_fetch_task_keeps_its_demonstrator():
    with Task(TaskSpec("FetchPush-v4")) as task:
        expected = scripted_episode(task, demonstration_start(0, 0))

        class Mine(type(task.env.unwrapped)):
            pass

    with Task(TaskSpec(TimeLimit(Mine(), 50))) as task:
        found = scripted_episode(task, demonstration_start(0, 0))
    assert np.array_equal(found.actions, expected.actions)
