"""Matching the rows of a target's file to the rows of a log."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.functions import import_function
from secondhand.files.tables import head, is_frame, read_table
from secondhand.logs.columns import ROW, locate
from secondhand.logs.policy import LogPolicy


def opened(given: Any) -> Any:
    """A path as its policy or table, `module:function` as the function; anything else as it is."""
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if path.is_file():
            return LogPolicy.load(path) if is_stored(path) else opened(read_table(path))
        return import_function(given) if isinstance(given, str) and ":" in given else str(given)
    if is_frame(given):
        return read_table(given).drop(ROW, strict=False).with_row_index(ROW, offset=1)
    return given


def is_stored(path: Path) -> bool:
    start = head(path)
    return start[8:10] == b'{"' and b"\0" in start[:8]


def call_on(function: Any, frame: Any, as_pandas: bool) -> Any:
    """Run the user's code on some rows, in the kind of frame that they gave us."""
    try:
        return function(frame.to_pandas() if as_pandas else frame)
    except Exception as error:
        raise InputError(f"The target raised {type(error).__name__}: {error}") from error


def as_array(answer: Any) -> np.ndarray:
    """What the user's code returned."""
    try:
        return np.asarray(answer)
    except ValueError as error:
        raise InputError(
            "The target returned rows of different lengths. Return as many values for each."
        ) from error


@contextmanager
def in_target_file() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the target's table: {error}") from error


def key_columns(frame: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """The key as text, under neutral names, so that 7 in one file meets 7.0 or "7" in another."""
    columns = (frame[str(locate(frame.columns, name))].cast(pl.String) for name in key)
    return pl.DataFrame(
        {str(at): one.str.strip_chars().str.replace(r"\.0$", "") for at, one in enumerate(columns)}
    )


class Lookup:
    """For each row of the log, the place of the table's row with the same key."""

    def __init__(self, table: pl.DataFrame, key: Sequence[str]) -> None:
        self._key = key
        with in_target_file():
            keys = key_columns(table, key)
            is_repeat = ~keys.select(pl.struct(pl.all()).is_first_distinct()).to_series()
            if is_repeat.any():
                row = table.filter(is_repeat)[ROW][0]
                raise InputError(f"Row {row} repeats an earlier row's {', '.join(key)}.")
        self._places = keys.with_row_index("place")

    def __call__(self, frame: pl.DataFrame) -> np.ndarray:
        keys = key_columns(frame, self._key)
        places = keys.join(self._places, keys.columns, "left", maintain_order="left")["place"]
        if places.has_nulls():
            at = places.is_null().arg_true()[0]
            raise InputError(
                f"Row {frame[ROW][at]}, column {self._key[0]!r}: the target's table has no row "
                f"for {', '.join(map(str, keys.row(at)))}."
            )
        return places.to_numpy()
