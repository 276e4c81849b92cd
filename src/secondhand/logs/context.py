"""Choosing the columns that a model may see. Nothing recorded after the decision may be one."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import as_floats
from secondhand.logs.columns import ROW, Columns, locate
from secondhand.logs.encoding import numbers_or_gaps

DETERMINES = 0.9  # the share of the reward's variance that one column may explain
_CHECKED_ROWS = 20_000
_ID_WORDS = {"id", "ids", "uuid", "guid", "key", "idx", "userid", "unnamed"}
_TIME_WORDS = {"timestamp", "datetime", "date", "ts"}
_OUTCOME_WORDS = {
    *("reward", "outcome", "label", "revenue", "profit", "dwell", "watch", "watched", "bounced"),
    *("click", "clicked", "conversion", "converted", "purchase", "purchased", "bought"),
    *("churned", "refund", "refunded", "after", "propensity", "pscore"),
}
_EARLIER_WORDS = {
    *("past", "prev", "previous", "prior", "last", "before", "pre", "since", "history"),
    *("historical", "lifetime", "avg", "average", "mean", "rate", "expected", "predicted", "code"),
}
_DATE = r"^\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}|^\d{1,2} \w{3,9} \d{4}|^\d{1,2}:\d\d:\d\d"


@dataclass(frozen=True)
class Context:
    used: list[str]
    left_out: dict[str, str]
    """Why each other column was."""
    ids: Sequence[str] = ()
    """Those used columns whose numbers are only names."""


def choose_context(
    frame: pl.DataFrame,
    columns: Columns,
    taken: Iterable[str | None],
    rewards: Sequence[np.ndarray],
    vouched: Sequence[str] | None = None,
    follows_action: Callable[[np.ndarray], bool] | None = None,
) -> Context:
    """Every column without a role in `taken`, less those that are unsafe or useless.

    What the user names, or the file's format has `vouched` for, is used as it is.
    """
    ignored, roles = _matching(frame, columns.ignore), {ROW, *taken}
    left_out = dict.fromkeys(ignored, "ignored on request")
    if columns.context or vouched is not None:
        named = _matching(frame, columns.context or vouched or ())
        used = [name for name in named if name not in roles and name not in ignored]
        for name in used:
            if not _is_plain(frame[name]):
                raise InputError(
                    f"Column {name!r} holds {frame[name].dtype}: not usable as context."
                )
        return Context(used, left_out, [name for name in used if _is_named_as_id(name)])

    offered = [name for name in frame.columns if name not in roles and name not in ignored]
    for name in offered:
        _refuse_stray_text(frame[name], frame[ROW].to_numpy())
        if reason := _useless(frame[name]):
            left_out[name] = reason
    _stop_at_giveaway(frame.select(name for name in offered if name not in left_out), rewards)
    for name in (name for name in offered if name not in left_out):
        words = set(_words(name))
        if words & _OUTCOME_WORDS and not words & _EARLIER_WORDS:
            left_out[name] = "named like an outcome"
        elif follows_action and any(map(follows_action, _summaries(frame[name]))):
            left_out[name] = "moves with the action drawn, so it was recorded afterwards"
    return Context([name for name in offered if name not in left_out], left_out)


def refuse_outcomes_as_context(frame: pl.DataFrame, columns: Columns, outcomes: list[str]) -> None:
    for name in _matching(frame, [name for name in columns.context if "*" not in name]):
        if name in outcomes:
            raise InputError(f"{name!r} cannot be context: it was not known before the decision.")


def _matching(frame: pl.DataFrame, patterns: Iterable[str]) -> list[str]:
    names, found = [name for name in frame.columns if name != ROW], []
    for pattern in patterns:
        if pattern in frame:
            found.append(pattern)
        else:
            matches = [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]
            found += matches or [str(locate(names, pattern))]
    return list(dict.fromkeys(found))


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _is_named_as_id(name: str) -> bool:
    words = _words(name)
    return bool(words) and (words[-1] in _ID_WORDS or words == ["index"])


def _is_plain(column: pl.Series) -> bool:
    return not (column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary))


def _useless(column: pl.Series) -> str | None:
    if not _is_plain(column):
        return "neither numbers nor text"
    words, known = _words(column.name), column.drop_nulls()
    if column.dtype.is_temporal() or _TIME_WORDS & set(words) or words in (["time"], ["when"]):
        return "a time"
    if _is_named_as_id(column.name):
        return "an id"
    if known.is_empty():
        return "empty"
    if not column.dtype.is_numeric():
        if known.head(100).cast(pl.String).str.contains(_DATE).all():
            return "a time"
        return "an id" if known.n_unique() > max(len(known) / 2, 20) else None
    values = as_floats(known).to_numpy()
    if words[-1:] in (["time"], ["at"]) and values.min() > 1e9:
        return "a time"
    is_counter = column.dtype.is_integer() and len(values) > 20 and (np.diff(values) > 0).all()
    return "an id" if is_counter else None


def _refuse_stray_text(column: pl.Series, rows: np.ndarray) -> None:
    """A column of measurements with a few typos would otherwise pass for categories."""
    if column.dtype == pl.String and not _is_named_as_id(column.name):
        numeric = column.filter(column.str.contains(r"^[-+]?\d[\d,]*(\.\d+)?$"))
        if numeric.n_unique() > 10 and len(numeric) > 0.9 * column.count():
            numbers_or_gaps(column, rows)


def _sortable(column: pl.Series) -> np.ndarray:
    if column.dtype.is_numeric():
        return as_floats(column).to_numpy()
    return column.cast(pl.String).rank("dense").fill_null(0).to_numpy()


def _stop_at_giveaway(frame: pl.DataFrame, rewards: Sequence[np.ndarray]) -> None:
    """Sorted by a column that determines the reward, neighbours have nearly equal rewards."""
    rows = np.random.default_rng(0).permutation(len(frame))[:_CHECKED_ROWS]
    outcomes = [reward[rows] for reward in rewards]
    outcomes += [1.0 * (one != 0) for one in outcomes if len(np.unique(one)) > 2]  # any at all?
    outcomes = [one for one in outcomes if len(one) >= 30 and (one != np.median(one)).sum() >= 5]
    for column in frame if outcomes else ():
        order = np.argsort(_sortable(column)[rows])
        for outcome in outcomes:
            if np.mean(np.diff(outcome[order]) ** 2) < 2 * (1 - DETERMINES) * outcome.var():
                raise InputError(
                    f"Column {column.name!r} all but determines the reward. Was it recorded after "
                    f"the decision? Then pass --ignore {column.name}. If it was known before, "
                    "list it and the other context with --context."
                )


def _summaries(column: pl.Series) -> list[np.ndarray]:
    """Indicators that between them tell where a column's values lie."""
    values = np.nan_to_num(_sortable(column).astype(float), nan=-np.inf)
    if column.dtype.is_numeric():
        cuts = np.quantile(values[:: len(values) // 2000 + 1], [0, 0.5, 0.9], method="lower")
        return [values > cut for cut in np.unique(cuts)]
    levels, counts = np.unique(values, return_counts=True)
    return [values == level for level in levels[np.argsort(-counts)[:3]]]


class Balance:
    """Weighted by one over the propensity, the rows of each action look like the whole log in
    anything that was fixed before the draw. A column for which they do not came after it."""

    def __init__(self, action: np.ndarray, weight: np.ndarray) -> None:
        self._action, self._weight = action, weight
        self._total, squares = np.bincount(action, weight), np.bincount(action, weight**2)
        self._effective = self._total**2 / np.maximum(squares, 1e-300)
        # An action that was not always possible has a mean weight under 1, and may differ by that.
        self._slack = np.abs(1 - self._total / len(action))

    def __call__(self, indicator: np.ndarray) -> bool:
        share = indicator.mean()
        if not 0.01 < share < 0.99:
            return False
        weighted = np.bincount(self._action, self._weight * indicator)
        gap = np.abs(weighted / np.maximum(self._total, 1e-300) - share)
        error = np.sqrt(share * (1 - share) / np.maximum(self._effective, 1))
        return bool(((gap > 5 * error + self._slack + 0.01) & (self._effective > 50)).any())
