"""Laying a table over categories, or tiles over numbers."""

import logging
import math

import numpy as np
from gymnasium.spaces import Box

from secondhand.errors import InputError
from secondhand.policies.coding import Coding
from secondhand.spaces import Layout, flat_dict
from secondhand.tabular.settings import TileSettings
from secondhand.tasks.probing import random_play
from secondhand.tasks.task import Task

logger = logging.getLogger(__name__)

MOST_WEIGHTS = 2**26
MOST_STATES = 2**24  # the whole numbers that a float32 row holds exactly
MOST_DIMENSIONS = 32
UNBOUNDED = 1e6  # tasks write "no bound" as the largest float


def table_states(layout: Layout) -> int | None:
    """How many states there are, if every observation is a category."""
    if layout.categories.keys() != layout.shapes.keys():
        return None
    return math.prod(count for ranges in layout.categories.values() for _, count in ranges)


def spans(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """The low and high end of each entry of a row, and whether that entry is a category."""
    layout, parts = task.layout, flat_dict(task.env.observation_space)
    ends, is_category = np.zeros((2, layout.width)), np.ones(layout.width, bool)
    for key, columns in layout.columns.items():
        if key in layout.categories:
            first, count = np.array(layout.categories[key]).T
            ends[:, columns] = first, first + count - 1
        elif isinstance(space := parts[key], Box):
            ends[:, columns] = space.low.ravel(), space.high.ravel()
            is_category[columns] = False
        else:  # flags
            ends[1, columns] = 1
    refuse_too_many(int(np.sum(~is_category)))
    return ends, is_category


def for_task(task: Task, settings: TileSettings) -> Coding:
    """Where the task gives no bound, tiles span twice the range that random play covers."""
    assert task.choices
    ends, is_category = spans(task)
    is_open = (np.abs(ends) > UNBOUNDED) & ~is_category
    if is_open.any() and not (settings.low and settings.high):
        seen = np.array([step.row for _, step in random_play(task)])
        least, most = seen.min(axis=0), seen.max(axis=0)
        ends = np.where(is_open, [1.5 * least - most / 2, 1.5 * most - least / 2], ends)
        logger.info(
            "Some observations have no bounds, so random play set the tiles' range: from %s to "
            "%s. Set low and high to change it.",
            *(_listed(end[~is_category]) for end in ends),
        )
    return _coding(ends, is_category, task.choices.count, settings)


def for_rows(
    rows: np.ndarray, is_category: np.ndarray, actions: int, settings: TileSettings
) -> Coding:
    """Tiles span the recorded range."""
    refuse_too_many(int(np.sum(~is_category)))
    ends = np.array([rows.min(axis=0), rows.max(axis=0)], np.float64)
    return _coding(ends, is_category, actions, settings)


def _coding(
    ends: np.ndarray, is_category: np.ndarray, actions: int, settings: TileSettings
) -> Coding:
    numbers = int(np.sum(~is_category))
    for end, name in zip(ends, ("low", "high"), strict=True):
        if given := getattr(settings, name):
            if len(given) not in (1, numbers):
                raise InputError(f"{name} needs a value for each of {numbers} dimensions, or one.")
            end[~is_category] = given
    low, high = ends
    if (settings.low or settings.high) and (low >= high)[~is_category].any():
        raise InputError(f"low must be below high, and {_listed(low)} is not: {_listed(high)}.")
    tilings = settings.tilings if numbers else 1
    coding = Coding(low, high, np.where(is_category, 0, settings.tiles), tilings)
    if coding.size > MOST_STATES or coding.size * actions > MOST_WEIGHTS:
        raise InputError(
            f"{coding.size:,} states by {actions:,} actions is too large for a table, whose limit "
            f"is {MOST_STATES:,} states and {MOST_WEIGHTS:,} entries. Use --recipe dqn."
        )
    return coding


def refuse_too_many(dimensions: int) -> None:
    if dimensions > MOST_DIMENSIONS:
        raise InputError(
            f"Tiles cannot cover {dimensions:,} dimensions: the limit is {MOST_DIMENSIONS}. A "
            "network can: `train` with --recipe dqn, or `estimate` with fqe."
        )


def _listed(values: np.ndarray) -> str:
    return ",".join(f"{value:.3g}" for value in values)
