"""Turning context columns into numbers, the same way for every log that a model meets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.headers import find_column
from secondhand.files.tables import MISSING, as_floats, numbers
from secondhand.logs.actions import Actions, codes, spelling
from secondhand.logs.columns import ROW

MOST_LEVELS = 100
MOST_FEATURES = 1200
_MUTED = 1e30  # the scale of a column that never varied: nothing was learned about its other values
LIMIT = 6.0  # standard deviations: one wild value should not steer a linear model


class Inputs(NamedTuple):
    context: Any
    """Rows by features."""
    items: Any
    """Rows by actions by features of that action, from the columns called `name@action`."""

    def take(self, rows: Any) -> "Inputs":
        return Inputs(self.context[rows], self.items[rows])


@dataclass(frozen=True)
class Feature:
    """A standardised number, or one indicator per level. An unseen level sets none of them."""

    name: str
    levels: list[str] | None = None
    centre: float = 0.0
    scale: float = 1.0
    flags_missing: bool = False

    @classmethod
    def fit(cls, name: str, column: pl.Series, as_category: bool = False) -> "Feature":
        if as_category or not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
            counts = column.cast(pl.String).drop_nulls().alias("level").value_counts()
            commonest = counts.sort(["count", "level"], descending=[True, False])["level"]
            levels: dict[str, str] = {}
            for level in commonest.head(MOST_LEVELS):
                levels.setdefault(spelling(level), level)
            return cls(name, sorted(levels.values()) or [""])
        values = as_floats(column).to_numpy()
        known = values[np.isfinite(values)]
        if len(known) == 0:
            return cls(name)
        is_indicator = known.min() == 0 and known.max() == 1  # a rare one would be blown up
        scale = max(known.std(), 0.25) if is_indicator else known.std() or _MUTED
        return cls(name, None, float(known.mean()), float(scale), len(known) < len(values))

    @property
    def width(self) -> int:
        return len(self.levels) if self.levels else 1 + self.flags_missing

    def fill(self, out: np.ndarray, column: pl.Series, rows: np.ndarray) -> None:
        if self.levels:
            found = codes(column, Actions(self.levels).find)
            out[found >= 0, found[found >= 0]] = 1
            return
        values = numbers_or_gaps(column, rows)
        is_missing = ~np.isfinite(values)
        out[:, 0] = ((values - self.centre) / self.scale).clip(-LIMIT, LIMIT)
        out[is_missing, 0] = 0
        if self.flags_missing:
            out[:, 1] = is_missing


@dataclass(frozen=True)
class Encoder:
    context: list[Feature]
    items: list[Feature]
    actions: list[str]

    @classmethod
    def fit(
        cls, frame: pl.DataFrame, columns: Sequence[str], actions: Actions, ids: Sequence[str] = ()
    ) -> "Encoder":
        """`ids` are columns whose numbers are only names."""
        shared, per_action = [], dict[str, list[pl.Series]]()
        for column in columns:
            name, at, action = column.rpartition("@")
            if at and action in actions.labels:
                per_action.setdefault(name, []).append(frame[column])
            else:
                shared.append(Feature.fit(column, frame[column], column in ids))
        items = [Feature.fit(name, _stacked(parts)) for name, parts in per_action.items()]
        encoder = cls(shared, items, actions.labels)
        if (width := _width(shared) + _width(items)) > MOST_FEATURES:
            raise InputError(
                f"The context makes {width:,} features, counting each level of a category; the "
                f"limit is {MOST_FEATURES:,}. Choose fewer columns with --context or --ignore."
            )
        return encoder

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoder":
        context, items = ([Feature(**one) for one in stored[key]] for key in ("context", "items"))
        return cls(context, items, stored["actions"])

    @property
    def features(self) -> dict[str, Feature]:
        """Every column that is read, in order."""
        per_action = {f"{one.name}@{action}": one for action in self.actions for one in self.items}
        return {one.name: one for one in self.context} | per_action

    @property
    def cells_per_row(self) -> int:
        return _width(self.context) + len(self.actions) * _width(self.items)

    def __call__(self, frame: pl.DataFrame) -> Inputs:
        rows = frame[ROW].to_numpy() if ROW in frame else np.arange(1, len(frame) + 1)
        columns = {column.name: column for column in frame}

        def fill(out: np.ndarray, features: list[Feature], suffix: str) -> None:
            start = 0
            for feature in features:
                name = feature.name + suffix
                found = name if name in columns else find_column(columns, name)
                if found:
                    feature.fill(out[:, start : start + feature.width], columns[found], rows)
                elif not suffix:  # an action that is never offered needs no features
                    raise InputError(f"The policy reads column {name!r}, which these rows lack.")
                start += feature.width

        context = np.zeros((len(frame), _width(self.context)), np.float32, order="F")
        items = np.zeros((len(frame), len(self.actions), _width(self.items)), np.float32)
        fill(context, self.context, "")
        for place, action in enumerate(self.actions if self.items else ()):
            fill(items[:, place], self.items, f"@{action}")
        return Inputs(context, items)


def numbers_or_gaps(column: pl.Series, rows: np.ndarray) -> np.ndarray:
    """Floats, with NaN for an empty cell. Text that is no number is refused."""
    values = as_floats(column)
    if column.dtype == pl.String:
        is_gap = column.str.strip_chars().str.to_lowercase().is_in(MISSING).fill_null(True)
        numbers(column.filter(~is_gap), rows[~is_gap.to_numpy()])
    return values.to_numpy()


def _stacked(parts: list[pl.Series]) -> pl.Series:
    is_text = any(part.dtype == pl.String for part in parts)
    return pl.concat([part.cast(pl.String if is_text else pl.Float64) for part in parts])


def _width(features: list[Feature]) -> int:
    return sum(feature.width for feature in features)
