"""The simulator's whole state at each step of a demonstration: recorded, or found by replaying."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from secondhand.demos.rollout import replay
from secondhand.episodes.episode import Episode, Start
from secondhand.errors import InputError
from secondhand.seeds import Stream, episode_seed
from secondhand.spaces import DESIRED
from secondhand.tasks.self_test import refuse_unless_restorable
from secondhand.tasks.task import Step, Task

CLOSE = 0.02  # relative to a value's size, or absolute below 1


def with_states(episode: Episode, task: Task, number: int) -> Episode:
    """Either way, they are trusted only if the task then shows what the episode observed."""
    task.reset(start_of(episode, number).seed)
    refuse_unless_restorable(task)
    for states in _candidates(episode, task):
        if states is not None:
            return replace(episode, states=states)
    raise InputError(
        f"Episode {number} has neither simulator states that fit {task.name}, nor a seed from "
        "which its actions replay. `demos record` saves both."
    )


def start_of(episode: Episode, number: int) -> Start:
    if episode.start and episode.start.seed is not None:
        return episode.start
    return Start(episode_seed(0, Stream.PROBES, number))


def _candidates(episode: Episode, task: Task) -> Iterator[np.ndarray | None]:
    if episode.states is not None and task.simulator.takes(episode.states[0].size):
        with task.plain_physics():
            completed = _completed(episode, episode.states.reshape(len(episode.states), -1), task)
        yield completed
    if episode.start and episode.start != Start():
        for physics in (nullcontext(), task.plain_physics()):  # it was recorded under either
            with physics:
                replayed = _replayed(episode, episode.start, task)
            yield replayed


def _completed(episode: Episode, recorded: np.ndarray, task: Task) -> np.ndarray | None:
    """What a partial state leaves out is taken from the episode's reset and its goals."""
    task.reset(start_of(episode, 0).seed)
    goals, states = episode.observations.get(DESIRED), []
    for step, state in enumerate(recorded):
        is_posable = goals is not None and task.simulator.has_goal
        task.restore(state, goals[min(step, len(goals) - 1)] if is_posable else None)
        states.append(task.simulator.save())
    task.restore(states[0])
    agrees = _shows(task.step(task.within_bounds(episode.actions[0])), episode, 1, task)
    return np.array(states) if agrees else None


def _replayed(episode: Episode, start: Start, task: Task) -> np.ndarray | None:
    states: list[np.ndarray] = []
    for _, step in replay(task, map(task.within_bounds, episode.actions), start):
        if not _shows(step, episode, len(states), task):
            return None
        states.append(task.simulator.save())
    if len(states) <= len(episode):  # the task ended sooner than it did then
        return None
    return np.array(states[: len(episode) + episode.has_last_observation])


def _shows(step: Step, episode: Episode, at: int, task: Task) -> bool:
    return all(
        np.allclose(step.observation[key].ravel(), rows[at].ravel(), CLOSE, CLOSE)
        for key, rows in episode.observations.items()
        if key not in task.layout.images and at < len(rows)
    )
