"""The policy whose values are wanted on a task, in each form that a user may hold it."""

from typing import Any

import numpy as np
import polars as pl

from secondhand.episodes.names import natural
from secondhand.errors import InputError, failure, listed
from secondhand.files.headers import find_column
from secondhand.files.tables import numbers
from secondhand.logs.columns import ROW, Columns
from secondhand.logs.joining import in_target_file, opened
from secondhand.logs.sequential.runs import is_run
from secondhand.logs.sequential.state import is_named_as_state
from secondhand.logs.source import Source
from secondhand.logs.tidy import TidyLog
from secondhand.policies.coding import Coding
from secondhand.spaces import Layout
from secondhand.tabular.online import Chances
from secondhand.tasks.task import Task


def state_columns(layout: Layout) -> list[str]:
    """What a file calls each entry of a row."""
    names = []
    for key, place in layout.columns.items():
        name, count = key if layout.is_dict else "state", place.stop - place.start
        names += [name] if count == 1 else [f"{name}_{index}" for index in range(count)]
    return names


def action_labels(task: Task) -> list[str]:
    assert task.choices
    return [str(task.choices.to_task(index)) for index in range(task.choices.count)]


def chances_of(given: Any, task: Task, coding: Coding) -> Chances:
    """A state that a table leaves out gets NaN."""
    assert task.choices
    choices = task.choices
    if given is None or (isinstance(given, str) and given == "uniform"):
        return lambda rows: np.full((*rows.shape[:-1], choices.count), 1 / choices.count)
    if is_run(given):
        given.interface.refuse_unless_fits(task.name, task.layout, choices)
        if given.interface.history > 1:
            raise InputError("This policy looks at earlier observations, so a state has no value.")
        one_hot = np.eye(choices.count)
        return lambda rows: one_hot[given.act(rows.astype(np.float32)) - choices.start]
    given = opened(given)
    if callable(given):
        return lambda rows: np.apply_along_axis(_ask, -1, rows, given, task)
    if not isinstance(given, pl.DataFrame):
        raise InputError(f"The policy {given!r} is not uniform, optimal, a run or a file.")
    if not coding.is_table:
        raise InputError(f"A file cannot list the states of {task.name}, which are not categories.")
    table = _from_file(given, task, coding)
    return lambda rows: table[coding(rows)[..., 0]]


def _ask(row: np.ndarray, function: Any, task: Task) -> np.ndarray:
    assert task.choices
    layout, count = task.layout, task.choices.count
    parts = {
        key: row[layout.columns[key]]
        .reshape(shape)
        .astype(int if key in layout.categories else np.float32)[()]
        for key, shape in layout.shapes.items()
    }
    try:
        answer = np.asarray(function(task.as_observed(parts)), float)
    except Exception as error:
        raise failure("policy(observation)", error) from error
    if answer.size == 1:
        answer = 1.0 * (task.choices.to_task(np.arange(count)) == answer.item())
    if answer.shape != (count,) or answer.min() < 0 or not abs(answer.sum() - 1) < 1e-4:
        raise InputError(f"The policy must return one of {task.choices}, or their probabilities.")
    return answer / answer.sum()


def _from_file(table: pl.DataFrame, task: Task, coding: Coding) -> np.ndarray:
    """It is read as `estimate` reads a target, against a stand-in log with a row for each state."""
    wanted, labels = state_columns(task.layout), action_labels(task)
    key = [column for name in wanted if (column := find_column(table.columns, name))]
    if len(key) != len(wanted):
        key = sorted(filter(is_named_as_state, table.columns), key=natural)
    if not key and len(table) == coding.size:
        table, key = table.hstack(pl.DataFrame(coding.states(), wanted, orient="row")), wanted
    with in_target_file():
        if len(key) != len(wanted) or table.is_empty():
            raise InputError(f"it needs a row for each state, named under {listed(wanted)}.")
        states = table.select(ROW, *key).unique(key, keep="first", maintain_order=True)
        rows = np.column_stack([numbers(states[name], states[ROW].to_numpy()) for name in key])
        is_state = (rows == rows.round().clip(coding.low, coding.high)).all(axis=1)
        for row in states[ROW].filter(~is_state)[:1]:
            raise InputError(f"row {row} names no state of {task.name}.")
    stand_in = states.drop(ROW).with_columns(action=pl.lit(labels[0]), reward=0, propensity=1)
    log = TidyLog(Source(stand_in, len(stand_in)), Columns(actions=labels))
    found = log.target(table, tuple(key))(log.decisions(log.source.frame))
    if found.ndim == 1:
        raise InputError("The policy's file must give an action, or every action's probability.")
    chances = np.full((coding.size, len(labels)), np.nan)
    chances[coding(rows)[:, 0]] = found[:, [*map(log.actions.find, labels)]]
    return chances
