"""Our tasks without learning: how often the script and random actions succeed, and how fast.

python benchmarks/demonstrators.py [TASK ...]
"""

import sys
import time

import numpy as np

from secondhand.demos.rollout import demonstration_start, play, scripted_actor
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task

TASKS = {
    **{
        name.lower(): TaskSpec(f"secondhand/Cloth{name}-v0", randomise="all")
        for name in ("Diagonal", "Tape", "Hang")
    },
    **{f"stack-{n}": TaskSpec("secondhand/Stack-v0", {"blocks": n}) for n in range(2, 7)},
    "peg": TaskSpec("secondhand/PegInsert-v0"),
    "slide": TaskSpec("FetchSlide-v4"),
}


def measured(task, actor_for, episodes):
    began, steps, successes = time.process_time(), 0, 0
    for index in range(episodes):
        start = demonstration_start(0, index)
        *before, (_, last) = play(task, actor_for(start), start)
        steps, successes = steps + len(before), successes + last.success
    pace = steps / (time.process_time() - began)
    return f"{successes} of {episodes}, in {steps / episodes:.0f} steps, at {pace:.0f} a second"


def report(name):
    rng = np.random.default_rng(0)
    with Task(TASKS[name]) as task:
        print(name, "scripted:", measured(task, lambda start: scripted_actor(task, start), 100))
        print(name, "random:", measured(task, lambda _: lambda _: task.random_action(rng), 50))


if __name__ == "__main__":
    for name in sys.argv[1:] or TASKS:
        report(name)
