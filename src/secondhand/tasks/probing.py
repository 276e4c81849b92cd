"""Finding out what a task is like by playing it, without reading its name."""

from collections.abc import Iterator

import numpy as np

from secondhand.seeds import Stream, episode_seed, generator
from secondhand.tasks.task import Step, Task

PROBE_STEPS = 2000
HELD_STEPS = 60
GENTLE = 0.2  # of the way from the middle of the actions to a random one


def random_play(task: Task) -> Iterator[tuple[int | None, Step]]:
    """Actions, numbered from 0, and their outcomes. A reset has no action."""
    assert task.choices
    actions = generator(0, Stream.PROBES).integers(task.choices.count, size=PROBE_STEPS)
    step = None
    for count, action in enumerate(actions):
        if step is None or step.terminated or step.truncated:
            yield None, task.reset(episode_seed(0, Stream.PROBES, count))
        step = task.step(task.choices.to_task(action))
        yield int(action), step


def pays_as_it_goes(task: Task) -> bool:
    """Whether, with one action held, the reward keeps changing and nothing ends the episode.

    The action is held so that a charge for effort does not pass for news of progress.
    """
    middle = task.within_bounds(np.zeros(task.action_space.low.shape))
    if task.action_space.is_bounded():
        middle = task.action_space.low / 2 + task.action_space.high / 2
    away = task.random_action(generator(0, Stream.PROBES, 1)) - middle
    action = task.within_bounds(middle + GENTLE * away)
    step, rewards = task.reset(episode_seed(0, Stream.PROBES, 0)), [0.0]
    while len(rewards) <= HELD_STEPS and not (step.terminated or step.truncated):
        step = task.step(action)
        rewards.append(step.reward)
    return not step.terminated and bool(np.mean(np.diff(rewards) != 0) > 0.5)
