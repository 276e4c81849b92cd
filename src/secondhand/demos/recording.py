"""Recording demonstrations."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from secondhand.demos.rollout import Move, as_episode, demonstration_start, play
from secondhand.episodes.episode import Episode, Start
from secondhand.tasks.scripted import Actor
from secondhand.tasks.task import Task

logger = logging.getLogger(__name__)


def record(
    task: Task, actor_for: Callable[[Start], Actor], count: int, seed: int
) -> Iterator[Episode]:
    """Episodes with their simulator states. Ctrl-C ends it early, keeping those that are whole."""
    for index in range(count):
        start = demonstration_start(seed, index)
        moves: list[Move] = []
        states = []
        try:
            for move in play(task, actor_for(start), start):
                moves.append(move)
                states.append(task.simulator.save() if task.simulator else None)
        except KeyboardInterrupt:
            if index == 0:
                raise
            logger.warning("Stopped early, with %d whole episodes.", index)
            return
        yield replace(
            as_episode(moves, start), states=None if states[0] is None else np.array(states)
        )
