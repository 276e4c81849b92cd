"""The policy to be evaluated on a log of decisions, in each form that a user may hold it."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, listed
from secondhand.files.headers import find_column
from secondhand.logs.columns import ROW, locate, prefixed
from secondhand.logs.encoding import numbers_or_gaps
from secondhand.logs.joining import Lookup, as_array, call_on, in_target_file, key_columns, opened
from secondhand.logs.policy import LogPolicy
from secondhand.logs.probabilities import UNKNOWN_HINT, distribution, family, probability

if TYPE_CHECKING:
    from secondhand.logs.tidy import Decisions, TidyLog

Target = Callable[["Decisions"], np.ndarray]
"""Gives probabilities: rows by actions, or only the logged action's if no more is known."""

TARGET_COLUMNS = ("target_action", "target_propensity")


def resolve(given: Any, log: "TidyLog", key: tuple[str, ...]) -> Target:
    if isinstance(given, str) and (named := _named(given, log)):
        return named
    if given is None:
        return _in_the_log(log)
    log.actions.check_size()
    given = opened(given)
    if isinstance(given, pl.DataFrame):
        return _within_allowed(_table(given, log, key), log)
    if isinstance(given, LogPolicy):
        return _saved(given, log)
    if hasattr(given, "predict"):
        return _classifier(given, log)
    if callable(given):
        return _within_allowed(lambda decisions: _function(given, decisions, log), log)
    raise InputError(
        f"The target {given!r} is not uniform, a file, a run, module:function, a column of the "
        "log, or the prefix of one column per action."
    )


def _named(name: str, log: "TidyLog") -> Target | None:
    if name.lower() == "uniform":
        log.actions.check_size()
        return lambda decisions: _uniform(decisions, len(log.actions))
    if column := find_column(log.source.columns, name):
        return _column(column, log)
    if columns := family(log.source.frame.schema, name.removesuffix("_"), log.actions):
        log.taken |= set(columns.values())
        return lambda decisions: log.distribution(decisions, columns)
    return None


def _in_the_log(log: "TidyLog") -> Target:
    if columns := log.families["target"]:
        return lambda decisions: log.distribution(decisions, columns)
    if column := locate(log.source.columns, None, *TARGET_COLUMNS):
        return _column(column, log)
    if stray := prefixed(log.source.columns, "target"):
        raise InputError(
            f"There is no target: none of {listed(list(stray.values()))} names a logged action "
            f"({listed(log.actions.labels)}). Rename the columns, or pass --target."
        )
    raise InputError(
        "There is no target policy to estimate. Pass --target (uniform, a file, a saved policy or "
        "a column), or add target_propensity or target_<action> columns to the log."
    )


def _uniform(decisions: "Decisions", actions: int) -> np.ndarray:
    if decisions.allowed is None:
        return np.full((len(decisions.rows), actions), 1 / actions, order="F")
    return decisions.allowed / decisions.allowed.sum(1, keepdims=True)


def _column(name: str, log: "TidyLog") -> Target:
    """The logged action's probability if the name says so, or else the action to take."""
    if name in (log.action, *log.rewards):
        raise InputError(f"{name!r} records what happened, so it cannot be a target.")
    log.taken.add(name)
    if name == log.propensity or any(word in name.lower() for word in ("prob", "propensity")):
        return lambda decisions: probability(
            decisions.frame[name], decisions.rows, may_be_zero=True
        )
    log.actions.check_size()
    return _within_allowed(lambda one: _choices(one.frame[name], one.rows, log), log)


def _choices(column: pl.Series, rows: np.ndarray, log: "TidyLog") -> np.ndarray:
    return log.actions.one_hot(log.actions.indices(column, rows, UNKNOWN_HINT))


def _within_allowed(target: Target, log: "TidyLog") -> Target:
    def checked(decisions: "Decisions") -> np.ndarray:
        chances = target(decisions)
        if decisions.allowed is not None and chances.ndim == 2:
            for at, place in np.argwhere((chances > 0) & ~decisions.allowed)[:1]:
                raise InputError(
                    f"Row {decisions.rows[at]}, column {log.availability.columns[0]!r}: the "
                    f"target takes {log.actions.labels[place]!r}, which is not allowed there."
                )
        return chances

    return checked


def _table(table: pl.DataFrame, log: "TidyLog", key: tuple[str, ...]) -> Target:
    with in_target_file():
        if table.is_empty():
            raise InputError("it has no rows.")
        table = _widened(table, log, key)
        chances, used = _chances_in(table, log, key)
    if key:
        lookup = Lookup(table, key)
        return lambda decisions: chances[lookup(decisions.frame)]
    in_both = (name for name in table.columns if name not in used and log.source.has(name))
    shared = [name for name in in_both if not find_column(log.outcomes, name)]
    if len(table) == 1 and chances.ndim == 2 and not shared:
        return lambda decisions: chances.repeat(len(decisions.rows), axis=0)
    advice = "Name the column that joins them with --key."
    if len(table) != log.source.height:
        raise InputError(
            f"The target has {len(table):,} rows, the log {log.source.height:,}. {advice}"
        )

    def in_the_same_order(decisions: "Decisions") -> np.ndarray:
        places = decisions.rows.astype(int) - 1
        if not key_columns(table[places], shared).equals(key_columns(decisions.frame, shared)):
            raise InputError(f"The target's rows are not in the log's order. {advice}")
        return chances[places]

    return in_the_same_order


def _widened(table: pl.DataFrame, log: "TidyLog", key: tuple[str, ...]) -> pl.DataFrame:
    """A table with a row per key and action, as one with a column per action."""
    action = locate(table.columns, None, log.action, "action")
    chance = locate(table.columns, None, "probability", "target_probability")
    if not (action and chance):
        return table
    rows, keys = table[ROW].to_numpy(), [str(locate(table.columns, name)) for name in key]
    spread = _choices(table[action], rows, log) * probability(table[chance], rows, True)[:, None]
    wide = pl.DataFrame(spread, [f"target_{label}" for label in log.actions.labels], orient="row")
    totals = [pl.col(ROW).first(), pl.col(wide.columns).sum()]
    wide = wide.with_columns(table.select(ROW, *keys))
    return wide.group_by(keys, maintain_order=True).agg(totals) if keys else wide.select(totals)


def _chances_in(
    table: pl.DataFrame, log: "TidyLog", key: tuple[str, ...]
) -> tuple[np.ndarray, list[str]]:
    """The table's probabilities, and the columns that they came from."""
    schema = {name: kind for name, kind in table.schema.items() if name not in key}
    bare = {name: name for name in schema if log.actions.find(name) >= 0}
    columns = family(schema, "target", log.actions) or family(schema, "p", log.actions) or bare
    if columns:
        return distribution(table, columns, log.actions, None), list(columns.values())
    rows = table[ROW].to_numpy()
    if column := locate(schema, None, "target_propensity"):
        return probability(table[column], rows, may_be_zero=True), [column]
    if column := locate(schema, None, "target_action", log.action, "action"):
        return _choices(table[column], rows, log), [column]
    if unknown := prefixed(schema, "target"):
        raise InputError(f"none of {listed(list(unknown.values()))} names an action of the log.")
    raise InputError("it needs target_<action> columns, target_propensity, or target_action.")


def _saved(policy: LogPolicy, log: "TidyLog") -> Target:
    if policy.is_ranker:
        raise InputError("The target is a ranker, and this is not a click log.")
    log.source.provide(policy.encoder.features)

    def choose(decisions: "Decisions") -> np.ndarray:
        allowed = log.availability(decisions.frame, policy.actions)
        labels = pl.Series("the policy", policy.actions.labels)
        return _choices(labels.gather(policy.choose(decisions.frame, allowed)), decisions.rows, log)

    return choose


def _function(function: Any, decisions: "Decisions", log: "TidyLog") -> np.ndarray:
    seen = decisions.frame.drop(ROW, *log.outcomes)
    answer = call_on(function, seen, log.source.is_pandas)
    if hasattr(answer, "columns") or isinstance(answer, Mapping):
        by_name = {str(name): answer[name] for name in getattr(answer, "columns", answer)}
        if not by_name:
            raise InputError("The target must return one probability per row and action.")
        return _by_label(by_name, decisions, log)
    answer = as_array(answer)
    if answer.shape == (len(seen),):
        return _choices(pl.Series("the target", answer.tolist(), strict=False), decisions.rows, log)
    if answer.shape != (len(seen), len(log.actions)):
        raise InputError(
            f"Given a frame of {len(seen):,} rows, the target returned shape {answer.shape}. "
            f"Return an action per row, or probabilities of {listed(log.actions.labels)}."
        )
    return _by_label(dict(zip(log.actions.labels, answer.T, strict=True)), decisions, log)


def _by_label(chances: Mapping[str, Any], decisions: "Decisions", log: "TidyLog") -> np.ndarray:
    try:
        whole = {name: np.broadcast_to(one, decisions.rows.shape) for name, one in chances.items()}
    except ValueError as error:
        raise InputError("The target must return one probability per row and action.") from error
    frame = pl.DataFrame({ROW: decisions.rows, **whole})
    with in_target_file():
        return distribution(frame, {name: name for name in whole}, log.actions, None)


def _classifier(classifier: Any, log: "TidyLog") -> Target:
    """Its probabilities, within each row's allowed actions, or its choice if it has none."""

    def features(decisions: "Decisions") -> Any:
        if hasattr(classifier, "feature_names_in_"):
            names = [str(locate(log.source.columns, name)) for name in classifier.feature_names_in_]
            for name in set(names) & set(log.outcomes):
                raise InputError(f"The classifier reads {name!r}, which came after the decision.")
            return decisions.frame.select(names)
        used = log.context.used
        if len(used) != getattr(classifier, "n_features_in_", len(used)):
            raise InputError(
                f"The classifier reads {classifier.n_features_in_} unnamed features, and the "
                f"context is {listed(used)}. List its features, in order, with --context."
            )
        return np.column_stack([numbers_or_gaps(decisions.frame[n], decisions.rows) for n in used])

    def ask(method: Any, decisions: "Decisions") -> np.ndarray:
        given = features(decisions)
        return call_on(method, given, log.source.is_pandas and isinstance(given, pl.DataFrame))

    def choose(decisions: "Decisions") -> np.ndarray:
        if not hasattr(classifier, "predict_proba"):
            labels = pl.Series("the classifier", ask(classifier.predict, decisions).tolist())
            return _choices(labels, decisions.rows, log)
        answer = ask(classifier.predict_proba, decisions).T
        classes = map(str, classifier.classes_)
        chances = _by_label(dict(zip(classes, answer, strict=True)), decisions, log)
        if decisions.allowed is None:
            return chances
        chances = (chances + 1e-12) * decisions.allowed
        return chances / chances.sum(1, keepdims=True)

    return _within_allowed(choose, log)
