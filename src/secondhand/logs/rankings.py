"""The ranking to be evaluated on a log of clicks, in each form that a user may hold it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, listed
from secondhand.files.headers import find_column
from secondhand.files.tables import numbers
from secondhand.logs.columns import IMPRESSION, ROW, locate
from secondhand.logs.joining import Lookup, as_array, call_on, in_target_file, opened
from secondhand.logs.policy import LogPolicy

if TYPE_CHECKING:
    from secondhand.logs.clicks import ClickLog

Ranking = Callable[[pl.DataFrame], np.ndarray]
"""Gives what a click on each row's item is worth under the target."""

TARGET_COLUMNS = ("target_position", "target_rank", "target_score")


def resolve(given: Any, log: "ClickLog", key: tuple[str, ...]) -> Ranking:
    if given is None:
        given = locate(log.source.columns, None, *TARGET_COLUMNS)
        if given is None:
            raise InputError(
                "There is no target ranking. Pass --target (uniform, a file, a saved "
                "ranker or a column), or add a target_position or target_score column."
            )
    if isinstance(given, str) and given.lower() == "uniform":
        return lambda frame: log.worth_by_score(np.zeros(len(frame)), frame)
    if isinstance(given, str) and (column := find_column(log.source.columns, given)):
        if column in log.rewards:
            raise InputError(f"{column!r} came after the ranking, so it cannot be a target.")
        return lambda frame: _column(frame[column], frame, log)
    given = opened(given)
    if isinstance(given, pl.DataFrame):
        return _table(given, log, key or (log.query, log.item))
    if isinstance(given, LogPolicy) and given.is_ranker:
        return lambda frame: log.worth_by_score(given.scores(frame)[:, 0], frame)
    if callable(given) and not isinstance(given, LogPolicy):
        return lambda frame: _function(given, frame, log)
    raise InputError(
        f"The target {given!r} is not uniform, a file, a saved ranker, module:function, or one of "
        f"the log's columns: {listed(log.source.columns)}."
    )


def _column(column: pl.Series, frame: pl.DataFrame, log: "ClickLog") -> np.ndarray:
    """Positions if the name says so, or else scores."""
    name = column.name.lower()
    if ("position" in name or "rank" in name) and "score" not in name:
        return log.worth(log.positions(column, frame))
    return log.worth_by_score(numbers(column, frame[ROW].to_numpy()), frame)


def _function(function: Any, frame: pl.DataFrame, log: "ClickLog") -> np.ndarray:
    seen = frame.drop(ROW, IMPRESSION, *log.rewards)
    scores = as_array(call_on(function, seen, log.source.is_pandas))
    if scores.shape != (len(frame),):
        raise InputError(f"The target must return one score per row, not shape {scores.shape}.")
    return _column(pl.Series("the target's score", scores), frame, log)


def _table(table: pl.DataFrame, log: "ClickLog", key: tuple[str, ...]) -> Ranking:
    with in_target_file():
        column = locate(table.columns, None, *TARGET_COLUMNS, "position", "rank", "score")
        if column is None:
            raise InputError("it needs a position or score column.")
    lookup = Lookup(table, key)
    log.add_unshown(table, key)
    return lambda frame: _column(table[column].gather(lookup(frame)), frame, log)
