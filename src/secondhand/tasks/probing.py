"""Finding out what kind of reward a task has, without reading its name."""

import numpy as np

from secondhand.seeds import Stream, episode_seed, generator
from secondhand.tasks.task import Task

HELD_STEPS = 60
GENTLE = 0.2  # of the way from the middle of the actions to a random one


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
