"""Recorded behaviour, from any source, by agent and then in time order."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError

MOST_ACTIONS = 1000
_WHOLE = re.compile(r"(-?\d+)\.0*")


@dataclass(frozen=True, kw_only=True)
class Log:
    agents: list[Any]
    """Their ids."""
    agent: np.ndarray
    """Each row's place in `agents`."""
    new_episode: np.ndarray
    observations: dict[str, np.ndarray]
    actions: list[str]
    action: np.ndarray
    """Each row's place in `actions`, or -1 where the source leaves it blank."""
    reward: np.ndarray | None
    source_row: np.ndarray
    """Where each row stood in the source."""
    keys: pl.DataFrame
    """The columns that identify a row, in the source's order."""
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.action)

    @property
    def new_agent(self) -> np.ndarray:
        return starts(self.agent)

    def with_actions(self, known: list[str], remedy: str) -> "Log":
        """The same log, with its actions numbered as in `known`."""
        places = {label(name): place for place, name in enumerate(known)}
        for place, name in enumerate(self.actions):
            if label(name) not in places:
                row = self.source_row[self.action == place].min() + 1
                raise InputError(f"Row {row}: the action {name!r} is unknown. {remedy}")
        numbers = np.array([*(places[label(name)] for name in self.actions), -1], np.int32)
        return replace(self, actions=known, action=numbers[self.action])


def written(value: Any) -> str:
    """A value as text. Whole numbers often come back from a spreadsheet as 2.0."""
    if isinstance(value, list | tuple | np.ndarray):
        return "_".join(map(written, np.ravel(value).tolist()))
    text = "" if value is None or value != value else str(value).strip()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def label(value: Any) -> str:
    """One spelling for one value, whatever its letter case."""
    return written(value).casefold()


def distinct(values: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The distinct values as text, in order, and each row's place among them."""
    found, places = np.unique(values, return_inverse=True, axis=0 if values.ndim > 1 else None)
    return [written(value) for value in found.tolist()], places.reshape(-1)


def read_actions(values: np.ndarray, name: str) -> tuple[list[str], np.ndarray]:
    """The `actions` and `action` of a log."""
    names, places = distinct(values)
    is_fractional = values.dtype.kind == "f" and (np.nan_to_num(values) % 1 != 0).any()
    if len(names) > MOST_ACTIONS or (is_fractional and len(names) > max(20, len(values) / 20)):
        raise InputError(
            f"{name} takes {len(names):,} different values. An observer predicts a choice among "
            f"at most {MOST_ACTIONS:,} actions, so group continuous ones into a few kinds."
        )
    actions = checked_actions([one for one in names if one], name)
    numbers = np.array([actions.index(one) if one else -1 for one in names], np.int32)
    return actions, numbers[places]


def checked_actions(names: list[str], where: str) -> list[str]:
    spellings: dict[str, str] = {}
    for name in names:
        if (first := spellings.setdefault(label(name), name)) != name:
            raise InputError(f"{where} has both {first!r} and {name!r}. Spell them alike.")
    return list(spellings.values())


def starts(groups: np.ndarray) -> np.ndarray:
    """Whether each row begins a run of equal values."""
    return np.append(True, groups[1:] != groups[:-1])


def places_within(is_start: np.ndarray) -> np.ndarray:
    """How many rows have passed since the last start."""
    rows = np.arange(len(is_start))
    return rows - np.maximum.accumulate(np.where(is_start, rows, 0))
