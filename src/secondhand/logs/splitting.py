"""Dividing a log into rows that fit, rows that choose, and rows that are held back."""

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import as_floats, numbers
from secondhand.logs.columns import ROW
from secondhand.logs.models import scrambled

HELD_BACK = 0.25
CHOOSING = 0.2

_DAYS = ("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y", "%d/%m/%Y", "%m/%d/%Y")
_CLOCKS = ("", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %I:%M:%S %p", " %I:%M %p")


def places_at_random(keys: np.ndarray, seed: int) -> np.ndarray:
    """A place from 0 to 1 for each row, the same for rows that share a key."""
    distinct, inverse = np.unique(scrambled(keys), return_inverse=True)
    return np.random.default_rng(seed).permutation(len(distinct))[inverse] / len(distinct)


def places_in_time(frame: pl.DataFrame, column: str, together: str | None) -> np.ndarray:
    """The share of rows that are earlier than each. Equal times stay on one side of any cut."""
    times = pl.DataFrame({"time": times_in(frame[column], frame[ROW].to_numpy())})
    time = pl.col("time").min().over(frame[together]) if together else pl.col("time")
    return (times.select(time.rank("min")).to_series().to_numpy() - 1) / len(frame)


def times_in(column: pl.Series, rows: np.ndarray) -> np.ndarray:
    if column.dtype.is_temporal():
        return numbers(column.to_physical(), rows)
    if column.dtype.is_numeric() or as_floats(column).count() > column.count() / 2:
        return numbers(column, rows)
    text = column.cast(pl.String).str.replace(r"(\d)T(\d)", "$1 $2")
    readings = {day: _read(text, day) for day in _DAYS}
    best, runner_up = sorted(readings, key=lambda day: readings[day].null_count())[:2]
    if readings[best].has_nulls():
        at = readings[best].is_null().arg_true()[0]
        raise InputError(
            f"Row {rows[at]}, column {column.name!r}: {column[at]!r} is not a time "
            "like 2024-01-31 09:30."
        )
    other = readings[runner_up]
    if not other.has_nulls() and not other.rank("min").equals(readings[best].rank("min")):
        raise InputError(
            f"Column {column.name!r}: {column[0]!r} could be day first or month first. Write dates "
            "like 2024-01-31."
        )
    return readings[best].to_numpy()


def _read(text: pl.Series, day: str) -> pl.Series:
    attempts = (text.str.to_datetime(day + clock, strict=False).dt.epoch("us") for clock in _CLOCKS)
    return pl.select(pl.coalesce(attempts)).to_series()
