"""Reading and checking columns that hold one value per action."""

import re
from collections.abc import Iterable, Mapping

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import numbers
from secondhand.logs.actions import Actions
from secondhand.logs.columns import ROW, Columns, locate, prefixed

ROUNDING = 0.011  # three actions saved as 0.33 each still sum to 1
UNKNOWN_HINT = " If it was possible but never logged, list every action with --actions."
_NOT_ACTIONS = {"propensity", "probability", "prob", "action", "actions"}


def family(schema: Mapping[str, pl.DataType], prefix: str, actions: Actions) -> dict[str, str]:
    """The columns `prefix_<action>` by action, provided that one names a known action."""
    found = prefixed(schema, prefix)
    is_known = {label: actions.find(label) >= 0 for label in found}
    if not any(is_known.values()):
        return {}
    return {
        label: column
        for label, column in found.items()
        if is_known[label] or (schema[column].is_numeric() and label.lower() not in _NOT_ACTIONS)
    }


def per_action(
    frame: pl.DataFrame, columns: Mapping[str, str], actions: Actions, allowed: np.ndarray | None
) -> np.ndarray:
    """Rows by actions. The cell of an action that is not allowed may be empty."""
    rows = frame[ROW].to_numpy()
    values = np.zeros((len(frame), len(actions)), order="F")
    for label, name in columns.items():
        place, column = actions.find(label), frame[name]
        if place < 0:
            _refuse_any(
                numbers(column, rows) != 0,
                rows,
                name,
                f"the action {label!r} is unknown.{UNKNOWN_HINT}",
            )
        elif allowed is not None and not allowed[:, place].all():
            offered = allowed[:, place]
            values[offered, place] = numbers(column.filter(offered), rows[offered])
        else:
            values[:, place] = numbers(column, rows)
    return values


def distribution(
    frame: pl.DataFrame, columns: Mapping[str, str], actions: Actions, allowed: np.ndarray | None
) -> np.ndarray:
    values, rows = per_action(frame, columns, actions, allowed), frame[ROW].to_numpy()
    if values.min() < 0:
        for label, name in columns.items():
            _refuse_any(
                values[:, actions.find(label)] < 0, rows, name, "a probability is negative."
            )
    total = values.sum(1)
    is_off = ~(np.abs(total - 1) <= ROUNDING)
    if is_off.any():
        at = np.argmax(is_off)
        first, *others = columns.values()
        where = f"columns {first!r} to {others[-1]!r}" if others else f"column {first!r}"
        over = "" if allowed is None else " over the allowed actions"
        raise InputError(
            f"Row {rows[at]}, {where}: the probabilities sum to {total[at]:.4g}{over}, not 1."
        )
    return values if np.abs(total - 1).max() < 1e-12 else values / total[:, None]


def probability(column: pl.Series, rows: np.ndarray, may_be_zero: bool) -> np.ndarray:
    values = numbers(column, rows)
    is_bad = (values < (0 if may_be_zero else 1e-30)) | (values > 1 + 1e-6)
    if is_bad.any():
        at = np.argmax(is_bad)
        raise InputError(
            f"Row {rows[at]}, column {column.name!r}: {values[at]:g} is not a probability "
            f"{'from 0 to 1' if may_be_zero else 'above 0 and at most 1'}."
        )
    return values


def _refuse_any(is_bad: np.ndarray, rows: np.ndarray, column: str, problem: str) -> None:
    if is_bad.any():
        raise InputError(f"Row {rows[np.argmax(is_bad)]}, column {column!r}: {problem}")


class Availability:
    """Which actions each row offers: a column of lists, or a 0/1 column `allowed_<action>` each."""

    def __init__(
        self, schema: Mapping[str, pl.DataType], columns: Columns, actions: Actions
    ) -> None:
        usual = ("allowed", "allowed_actions", "available", "available_actions")
        self.listed = locate(schema, columns.allowed, *usual)
        if self.listed and not columns.allowed and schema[self.listed] not in (pl.String, pl.List):
            self.listed = None  # a count or a flag that happens to have the name
        self.flags = family(schema, "allowed", actions) or family(schema, "available", actions)

    @property
    def columns(self) -> list[str]:
        return [*filter(None, [self.listed]), *self.flags.values()]

    def labels(self, cells: Iterable[str]) -> list[str]:
        return [*self.flags, *{label for cell in cells for label in _split(cell)}]

    def __call__(self, frame: pl.DataFrame, actions: Actions) -> np.ndarray | None:
        """Rows by actions, or None if every row offers all. Unknown actions are passed over."""
        if not self.columns:
            return None
        rows = frame[ROW].to_numpy()
        allowed = np.ones((len(frame), len(actions)), bool)
        if self.listed:
            cells = as_text(frame[self.listed]).fill_null("")
            kinds = cells.unique().sort()
            sets = np.zeros((len(kinds), len(actions) + 1), bool)  # the last column takes -1
            for kind, cell in enumerate(kinds):
                sets[kind, [actions.find(label) for label in _split(cell)]] = True
            allowed = sets[kinds.search_sorted(cells).to_numpy(), :-1]
        for label, name in self.flags.items():
            if (place := actions.find(label)) >= 0:
                allowed[:, place] &= probability(frame[name], rows, may_be_zero=True) > 0
        _refuse_any(allowed.sum(1) == 0, rows, self.columns[0], "no known action is allowed.")
        return allowed


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List:
        return column.cast(pl.List(pl.String)).list.join("|")
    return column.cast(pl.String)


def _split(cell: str) -> list[str]:
    """The labels in a|b, a;b, "a,b", ['a', 'b'], or numbers with spaces between."""
    inner = cell.strip(" []{}")
    separator = next((mark for mark in "|;," if mark in inner), None)
    is_spaced = separator is None and re.fullmatch(r"[\d ]+|('[^' ]*' ?)+", inner)
    parts = inner.split(separator) if separator or is_spaced else [inner]
    return [label for part in parts if (label := part.strip(" '\""))]
