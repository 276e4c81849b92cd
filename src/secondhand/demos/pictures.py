"""Drawing a camera's pictures for demonstrations that were recorded without them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from secondhand.demos.fitting import wrong_shapes
from secondhand.demos.states import start_of, with_states
from secondhand.episodes.episode import Episode
from secondhand.tasks.task import Task


def pictured(episodes: Sequence[Episode], task: Task) -> list[Episode]:
    """Episodes that already fit the camera, or that do not fit the task at all, are left alone."""
    assert task.camera
    drawn = task.camera.added_keys
    if not any(wrong_shapes(episodes, task)) or episodes[0].observations.keys() <= drawn:
        return list(episodes)
    bare = [_without(episode, drawn) for episode in episodes]
    if any(wrong_shapes(bare, task, task.layout.without(drawn))):
        return list(episodes)
    return [_drawn(with_states(e, task, number), task, number) for number, e in enumerate(bare)]


def _without(episode: Episode, keys: set[str]) -> Episode:
    kept = {key: rows for key, rows in episode.observations.items() if key not in keys}
    return replace(episode, observations=kept)


def _drawn(episode: Episode, task: Task, number: int) -> Episode:
    camera: Any = task.camera
    assert episode.states is not None
    task.reset(start_of(episode, number).seed)  # which draws a scene, if they are random
    added = []
    for step, state in enumerate(episode.states):
        task.restore(state)
        added.append(camera.look({key: rows[step] for key, rows in episode.observations.items()}))
    pictures = {key: np.array([each[key] for each in added]) for key in added[0]}
    return replace(episode, observations=episode.observations | pictures)
