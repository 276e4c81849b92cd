"""Putting a table's rows in time order, which is what keeps the future out of a prediction."""

import re

import numpy as np
import polars as pl

from secondhand.episodes.names import natural
from secondhand.errors import InputError
from secondhand.observer.log import starts

_LOCAL_DATE = r"^\d{1,2}([/.\- ])(\d{1,2}|[A-Za-z]{3,9})[/.\- ]\d{2,4}\b"


def ranks(column: pl.Series) -> np.ndarray:
    """Numbers from 0 that sort as the cells do, with `day2` before `day10`."""
    if column.dtype.is_float():
        column = column.fill_nan(None)
    if column.has_nulls():
        row = column.is_null().arg_true()[0] + 1
        raise InputError(f"Row {row}, column {column.name!r}: the value is missing.")
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"Column {column.name!r} holds {column.dtype}, not names or numbers.")
    if not _is_text(column):
        return column.rank("dense").to_numpy().astype(np.int64) - 1
    column = column.cast(pl.String)
    names = sorted(column.unique(), key=lambda name: (natural(name), name))
    return column.replace_strict(names, range(len(names)), return_dtype=pl.Int64).to_numpy()


def time_order(
    agent: pl.Series, episode: pl.Series, step: pl.Series, time: pl.Series | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order of the rows, and in that order each row's agent and whether it opens an episode."""
    who, which, when = ranks(agent), ranks(episode), _moments(step)
    episodes = np.unique(who * (which.max() + 1) + which, return_inverse=True)[1]
    began = np.zeros(episodes.max() + 1, np.int64)
    if time is not None:
        began[:] = len(time)
        np.minimum.at(began, episodes, _moments(time))
    elif _is_text(episode):
        _check_names_give_order(episode, who, episodes)
    order = np.lexsort((when, episodes, began[episodes], who))

    new_episode = starts(episodes[order])
    repeats = np.flatnonzero(~new_episode & ~starts(when[order]))
    if len(repeats):
        first, second = (int(row) for row in order[repeats[0] - 1 : repeats[0] + 1])
        raise InputError(
            f"Duplicate step: rows {first + 1} and {second + 1} both have {agent.name} "
            f"{agent[first]}, {episode.name} {episode[first]} and {step.name} {step[first]}."
        )
    return order, who[order], new_episode


def _is_text(column: pl.Series) -> bool:
    return column.dtype in (pl.String, pl.Categorical, pl.Enum)


def _moments(column: pl.Series) -> np.ndarray:
    if _is_text(column) and not column.has_nulls():
        text = column.cast(pl.String)
        stamps = text.str.contains(r"^\d{4}-\d\d-\d\d[T ]\d\d:")
        if stamps.all():  # fractions of a second and time zones do not sort as text
            parsed = text.str.to_datetime(time_zone="UTC", strict=False)
            return ranks(text if parsed.has_nulls() else parsed)
        if (odd := _first_unlike(text)) is not None:
            raise InputError(
                f"Row {odd + 1}, column {column.name!r}: {text[odd]!r} does not tell which row "
                "came first. Use numbers, or dates written as 2027-01-31 14:05:00."
            )
    return ranks(column)


def _first_unlike(text: pl.Series) -> int | None:
    """The first cell that is a date in local spelling, or differs from the rest beyond digits."""
    shapes = text.str.to_lowercase().str.replace_all(r"\d+", "0")
    odd = (shapes != shapes.mode().sort()[0]) | text.str.contains(_LOCAL_DATE)
    return odd.arg_true()[0] if odd.any() else None


def _check_names_give_order(episode: pl.Series, who: np.ndarray, episodes: np.ndarray) -> None:
    """Names such as `practice` and `main` are trusted only if the file lists them as they sort."""
    first_rows = np.unique(episodes, return_index=True)[1]
    names = episode.cast(pl.String).gather(first_rows)
    shapes = names.str.to_lowercase().str.replace_all(r"\d+", "0").to_numpy()
    is_unclear = starts(shapes) | names.str.contains(_LOCAL_DATE).to_numpy()
    clashes = ~starts(who[first_rows]) & is_unclear & (np.diff(first_rows, prepend=0) < 0)
    if clashes.any():
        place = int(clashes.argmax())
        kind = "Write dates as 2027-01-31" if re.match(_LOCAL_DATE, names[place]) else "Number them"
        raise InputError(
            f"Column {episode.name!r} does not tell whether {names[place - 1]!r} came before "
            f"{names[place]!r}. {kind}, or name a column of times with --time."
        )
