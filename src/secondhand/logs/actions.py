"""The names of a log's actions, however each file spells them."""

import math
import unicodedata
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError

MOST_ACTIONS = 10_000


def spelling(label: Any) -> str:
    """One spelling for one value: 2, 2.0 and " 2" agree, and so do Red and red."""
    text = unicodedata.normalize("NFKC", str(label)).strip().casefold()
    for parse in (int, float):
        try:
            number = parse(text)
        except ValueError:
            continue
        if math.isfinite(number):
            return str(int(number)) if number == int(number) else str(number)
    return text


def codes(column: pl.Series, index_of: Callable[[str], int]) -> np.ndarray:
    """`index_of` applied to each cell as text, once per distinct value; -1 for an empty cell."""
    if not (column.dtype.is_integer() or column.dtype == pl.String):
        column = column.cast(pl.String)
    seen = column.drop_nulls().unique()
    indices = [index_of(str(label)) for label in seen]
    if not indices:
        return np.full(len(column), -1)
    return column.replace_strict(seen, indices, default=-1, return_dtype=pl.Int64).to_numpy()


class Actions:
    """Actions in a fixed order. Labels that differ only in spelling must be told apart exactly."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = list(labels)
        self._exact = {label: index for index, label in enumerate(self.labels)}
        self._loose = {spelling(label): index for index, label in enumerate(self.labels)}

    @classmethod
    def gather(cls, logged: list[str], named_elsewhere: Iterable[str], column: str) -> "Actions":
        """The logged actions and any others, numbers in numeric order and then words."""
        by_spelling: dict[str, str] = {}
        for label in sorted(label.strip() for label in logged):
            first = by_spelling.setdefault(spelling(label), label)
            if first != label:
                raise InputError(
                    f"Column {column!r} has both {first!r} and {label!r}. Spell them alike, or "
                    "list every action with --actions if they differ."
                )
        for label in named_elsewhere:
            by_spelling.setdefault(spelling(label), label)
        return cls(sorted((_tidy(label) for label in by_spelling.values()), key=_natural_order))

    def __len__(self) -> int:
        return len(self.labels)

    def find(self, label: Any) -> int:
        """The action's place, or -1."""
        text = str(label).strip()
        return self._exact.get(text, self._loose.get(spelling(text), -1))

    def indices(self, column: pl.Series, rows: np.ndarray, hint: str = "") -> np.ndarray:
        found = codes(column, self.find)
        if (found < 0).any():
            at = int(np.argmin(found))
            problem = "is missing" if column[at] is None else f"{column[at]!r} is unknown.{hint}"
            message = f"Row {rows[at]}, column {column.name!r}: the action {problem}"
            raise InputError(message.removesuffix(".") + ".")
        return found

    def one_hot(self, indices: np.ndarray) -> np.ndarray:
        return (indices[:, None] == np.arange(len(self))).astype(float)

    @cached_property
    def values(self) -> np.ndarray:
        """The labels as a user holds them: numbers if they all are, or else text."""
        for kind in (int, float):
            try:
                if all(str(kind(label)) == label for label in self.labels):
                    return np.array([kind(label) for label in self.labels])
            except ValueError:
                continue
        return np.array(self.labels)

    def check_size(self) -> None:
        if len(self) > MOST_ACTIONS:
            raise InputError(
                f"The log has {len(self):,} actions, and a policy or model over all of them is "
                f"limited to {MOST_ACTIONS:,}. Group them, or give only target_propensity."
            )


def _tidy(label: str) -> str:
    """2.0 as 2: a column of whole numbers often comes back from a spreadsheet as floats."""
    return label.removesuffix(".0") if label.removesuffix(".0") == spelling(label) else label


def _natural_order(label: str) -> tuple[float, str]:
    try:
        return (float(label) if math.isfinite(float(label)) else math.inf), label
    except ValueError:
        return math.inf, label
