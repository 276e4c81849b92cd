"""Arrays that are indexed by episode first, and by step second."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from secondhand.episodes import gather
from secondhand.episodes.columns import Column, Part
from secondhand.episodes.selection import Pick, Selection
from secondhand.errors import InputError


def unstack(part: Part, selection: Selection) -> list[Part]:
    """A part for each episode of a stack. Any other part passes whole."""
    if part.one_episode:
        return [part]
    action = selection.roles["action"][0].columns[0]
    part = replace(part, columns=part.columns | {action: _kept(part.columns[action])})
    actions = gather.load(part.columns, action)
    if actions.ndim == 3 and actions.shape[1] == 1:  # a vector environment of one
        return [replace(part, columns={n: _squeezed(c) for n, c in part.columns.items()})]
    if not _is_stacked(part, selection, actions):
        return [part]
    return list(_each_episode(part, _padding(part, selection, actions)))


def _padding(part: Part, selection: Selection, actions: np.ndarray) -> list[int]:
    """For each episode, how many rows were added to make it as long as the longest."""
    if not (picks := selection.roles.get("episode_lengths")):
        return [0] * len(actions)
    lengths = gather.series(part.columns, picks)
    padding = [len(steps) - int(length) for steps, length in zip(actions, lengths, strict=False)]
    if len(lengths) != len(actions) or min(padding, default=0) < 0:
        raise InputError(f"{picks[0].name!r} does not fit its {len(actions)} episodes")
    return padding


def _is_stacked(part: Part, selection: Selection, actions: np.ndarray) -> bool:
    """Shape alone cannot say: a step's action may be a matrix, and an episode's a vector."""

    def first(picks: list[Pick]) -> np.ndarray:
        return gather.load(part.columns, picks[0].columns[0])

    if actions.ndim == 1 and actions.dtype != object:
        return False
    if "reward" not in selection.roles:
        return all(np.ndim(episode) == 2 for episode in actions) and len(actions) > 0
    rewards = first(selection.roles["reward"])
    if rewards.dtype == object:
        return True
    has_reward_rows = rewards.ndim > 1 and rewards.shape[1] > 1
    return has_reward_rows and first(next(iter(selection.observations.values()))).ndim > 2


def _each_episode(part: Part, padding: list[int]) -> Iterator[Part]:
    count = len(padding)

    def share(column: Column, number: int) -> np.ndarray:
        stacked = np.atleast_1d(column.load())
        if len(stacked) != count:
            raise InputError(f"it has {len(stacked)} episodes, and the actions have {count}")
        steps = np.asarray(stacked[number])
        return steps[: len(steps) - padding[number]] if steps.ndim else steps

    kept = {name: _kept(column) for name, column in part.columns.items()}
    for number in range(count):
        columns = {name: replace(c, load=partial(share, c, number)) for name, c in kept.items()}
        yield Part(part.origin, columns, one_episode=True)


def _kept(column: Column) -> Column:
    return replace(column, load=cache(column.load))


def _squeezed(column: Column) -> Column:
    def load() -> np.ndarray:
        array = column.load()
        return array[:, 0] if array.shape[1:2] == (1,) else array

    return replace(column, load=load)
