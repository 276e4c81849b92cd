"""An episode log and its targets, as the estimators see them."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import numbers
from secondhand.logs.assess import segments_of
from secondhand.logs.columns import ROW, locate
from secondhand.logs.encoding import Encoder
from secondhand.logs.sequential.experience import Experience, States
from secondhand.logs.sequential.log import EpisodeLog
from secondhand.logs.sequential.targets import chances_of

_LABELS = ("state", "observation", "obs", "state_id")  # whole numbers under these names only name


def from_log(
    log: EpisodeLog, given: dict[str, Any], key: tuple[str, ...], by: tuple[str, ...]
) -> Experience:
    targets = chances_of(given, log, key)
    with log.naming_steps():
        propensity, impossible = _from_the_logging_policy(log, targets)
        rows, first = log.frame[ROW].to_numpy(), log.frame[log.timeline.first]
        rewards = {name: numbers(log.frame[name], rows) for name in log.rewards}
        action = log.actions.indices(log.frame[log.action], rows)

    @cache
    def predicted() -> dict[str, np.ndarray]:
        with log.naming_steps():
            return _predicted(log)

    return Experience(
        timeline=log.timeline,
        states=_states(log),
        action=action,
        rewards=rewards,
        propensity=propensity,
        targets=targets,
        impossible=impossible,
        knows_logging=log.knows_logging,
        learned_here=log.learned_here(given),
        predicted=predicted,
        users=log.keys(first) if log.user else None,
        segments=sorted(segments_of(first, _segment_columns(log, by)), key=lambda one: one[0]),
        context=log.context,
        user=log.user,
        notes=log.notes,
    )


def _from_the_logging_policy(
    log: EpisodeLog, targets: dict[str, np.ndarray]
) -> tuple[np.ndarray | None, dict[str, np.ndarray]]:
    propensity = np.empty(len(log.frame)) if log.has_propensities else None
    impossible = {name: np.empty(len(log.frame)) for name, one in targets.items() if one.ndim == 2}
    for start in range(0, len(log.frame), log.batch_rows):
        decisions, logging = log.decisions(log.frame.slice(start, log.batch_rows)), None
        steps = slice(start, start + len(decisions.rows))
        if propensity is not None:
            propensity[steps], logging = log.logging(decisions)
        for name, mass in impossible.items():
            mass[steps] = log.unsupported(targets[name][steps], logging)
    return propensity, impossible


def _predicted(log: EpisodeLog) -> dict[str, np.ndarray]:
    """Where no step follows another, an action's value is its reward, as in any other log."""
    if log.timeline.longest == 1 and not log.timeline.closed.any():
        parts = [
            log.predictions(log.decisions(one)) for one in log.frame.iter_slices(log.batch_rows)
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in log.rewards}
    return log.given_predictions(log.decisions(log.frame))


def _states(log: EpisodeLog) -> States:
    visited, used = log.visited, log.context.used
    labels = [name for name in used if name.lower() in _LABELS and visited[name].dtype.is_integer()]
    labels += [*log.context.ids, *(name for name in used if visited[name].dtype == pl.String)]

    def features() -> np.ndarray:
        with log.naming_steps():
            shared, own = Encoder.fit(log.training, used, log.actions, labels)(visited)
        return np.ascontiguousarray(np.hstack([shared, own.reshape(len(own), -1)]))

    are_names = len(used) == 0 or (len(used) == 1 and bool(labels))
    return States(States.identities(visited.drop(ROW), len(visited)), features, are_names)


def _segment_columns(log: EpisodeLog, by: tuple[str, ...]) -> tuple[str, ...]:
    """An episode belongs to the segment that its first row does."""
    columns = tuple(str(locate(log.source.columns, name)) for name in by)
    for name in columns:
        if name in log.outcomes or log.context.left_out.get(name) == "named like an outcome":
            raise InputError(
                f"--by {name} would split on what came after the start, which biases every figure."
            )
    return columns
