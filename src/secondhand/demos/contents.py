"""Checks on demonstrations that need no task."""

from collections.abc import Iterator, Sequence

import numpy as np

from secondhand.demos.problems import Problem, found
from secondhand.episodes.episode import Episode
from secondhand.spaces import DESIRED, is_image

FLOAT32_MAX = np.finfo(np.float32).max


def columns(episode: Episode) -> dict[str, np.ndarray]:
    """The episode's observations and actions as a row per step, named as in messages."""
    arrays = {repr(key): array for key, array in episode.observations.items()}
    arrays["action"] = episode.actions
    return {name: array.reshape(len(array), -1) for name, array in arrays.items()}


def uneven_shapes(episodes: Sequence[Episode]) -> Iterator[Problem]:
    def widths(episode: Episode) -> dict[str, int]:
        return {name: array.shape[1] for name, array in columns(episode).items()}

    first = widths(episodes[0])
    for index, episode in enumerate(episodes):
        if widths(episode) != first:
            what = f"has dimensions {widths(episode)}, but episode 0 has {first}."
            yield found("shape", what, index, fatal=True)
            return


def non_finite(episodes: Sequence[Episode]) -> Iterator[Problem]:
    for index, episode in enumerate(episodes):
        rewards = {} if episode.rewards is None else {"reward": episode.rewards[:, None]}
        for name, array in (columns(episode) | rewards).items():
            if not (-FLOAT32_MAX <= array.min(initial=0) <= array.max(initial=0) <= FLOAT32_MAX):
                step, dimension = np.argwhere(~(np.abs(array) <= FLOAT32_MAX))[0]
                value = "NaN" if np.isnan(array[step, dimension]) else array[step, dimension]
                what = f"is {value}. Repair or remove that episode."
                yield found("non_finite", what, index, step, name, dimension, fatal=True)
                return


def ranges(episodes: Sequence[Episode]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The least and largest value of each dimension."""
    tables = [columns(episode) for episode in episodes]
    return {
        name: (
            np.min([table[name].min(axis=0) for table in tables], axis=0).astype(np.float64),
            np.max([table[name].max(axis=0) for table in tables], axis=0).astype(np.float64),
        )
        for name in tables[0]
    }


def constant_dimensions(episodes: Sequence[Episode]) -> Iterator[Problem]:
    images = {
        repr(key) for key, part in episodes[0].observations.items() if is_image(part.shape[1:])
    }
    for name, (low, high) in ranges(episodes).items():
        constant = np.flatnonzero(high - low <= 1e-7 * np.maximum(np.abs(high), 1))
        if len(constant) and name not in images:
            listed = ", ".join(map(str, constant[:20])) + (", …" if len(constant) > 20 else "")
            message = (
                f"{name} is constant in dimension {listed}: there is nothing to learn from it."
            )
            yield Problem("constant", message, dimension=int(constant[0]))


def moving_goals(episodes: Sequence[Episode]) -> Iterator[Problem]:
    for index, episode in enumerate(episodes):
        goal = columns(episode).get(repr(DESIRED))
        if goal is not None and (changed := goal[1:] != goal[:-1]).any():
            step, dimension = np.argwhere(changed)[0]
            what = "changes within the episode. Each step is judged by the goal seen after it."
            yield found("goal_changes", what, index, step + 1, repr(DESIRED), dimension)
            return


def suspect_endings(episodes: Sequence[Episode], time_limit: int | None) -> list[int]:
    """The episodes marked as ended by the task that look cut off by a clock instead."""
    lengths = {len(episode) for episode in episodes}
    limit = time_limit or np.inf
    if len(episodes) > 2 and len(lengths) == 1 and all(episode.terminated for episode in episodes):
        limit = min(*lengths, limit)
    return [
        index
        for index, episode in enumerate(episodes)
        if episode.terminated and 1 < limit <= len(episode)
    ]
