"""The cloth tasks without learning: how often the script and random actions succeed, and how fast.

python benchmarks/cloth.py
"""

import time

import numpy as np

from secondhand.demos.rollout import demonstration_start, play, scripted_actor
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task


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
    with Task(TaskSpec(f"secondhand/Cloth{name}-v0", randomise="all")) as task:
        print(name, "scripted:", measured(task, lambda start: scripted_actor(task, start), 100))
        print(name, "random:", measured(task, lambda _: lambda _: task.random_action(rng), 50))


if __name__ == "__main__":
    for name in ("Diagonal", "Tape", "Hang"):
        report(name)
