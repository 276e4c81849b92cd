"""What a target would do in every state of an episode log."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from secondhand.episodes.names import natural
from secondhand.errors import InputError, listed
from secondhand.files.headers import find_column
from secondhand.files.tables import numbers
from secondhand.logs.columns import ROW
from secondhand.logs.probabilities import UNKNOWN_HINT
from secondhand.logs.sequential.log import EpisodeLog
from secondhand.logs.sequential.runs import act_on, is_run
from secondhand.logs.sequential.state import is_named_as_state
from secondhand.logs.targets import Target
from secondhand.logs.tidy import Decisions
from secondhand.spaces import Choices

MOST_CELLS = 250_000_000  # steps times actions


def chances_of(
    targets: dict[str, Any], log: EpisodeLog, key: tuple[str, ...] = ()
) -> dict[str, np.ndarray]:
    """Each target's probabilities: the rows of `log.visited` by actions, with NaN for a last state
    of which the target says nothing. Or by step, if only the logged action's is known.

    Call it before asking for the log's states, of which a target's columns are no part.
    """
    with log.naming_steps():
        asks = {name: _asker(given, log, key) for name, given in targets.items()}
        return {name: ask() for name, ask in asks.items()}


def _asker(given: Any, log: EpisodeLog, key: tuple[str, ...]) -> Callable[[], np.ndarray]:
    if is_run(given):
        return lambda: _of_run(given, log)
    if isinstance(given, pl.DataFrame) and not key and len(given) != log.source.height:
        shared = (find_column(log.source.columns, name) for name in given.columns)
        key = tuple(name for name in shared if name and name not in log.taken)  # a row per state
    target = log.target(given, key)
    goes_by_row = isinstance(given, pl.DataFrame) and not key
    return lambda: _of_target(target, log, goes_by_row)


def _of_target(target: Target, log: EpisodeLog, goes_by_row: bool) -> np.ndarray:
    batches = (target(log.decisions(rows)) for rows in log.frame.iter_slices(log.batch_rows))
    first = next(batches)
    if first.ndim == 1:
        return np.concatenate([first, *batches])
    _check_size(log)
    steps, last = len(log.frame), log.last_states
    chances = np.full((steps + len(last), len(log.actions)), np.nan)
    chances[: len(first)] = first
    for number, batch in enumerate(batches, 1):
        chances[number * len(first) :][: len(batch)] = batch
    if len(last) and not goes_by_row:
        with suppress(InputError):  # such as empty target_ columns, where no action was taken
            rows, allowed = last[ROW].to_numpy(), log.availability(last, log.actions)
            chances[steps:] = target(Decisions(last, rows, rows, np.zeros(len(last), int), allowed))
    if np.isnan(chances[steps:]).any():  # it would do there what it does in that state elsewhere
        elsewhere = np.full(len(log.states), len(chances) - 1)
        elsewhere[log.state_numbers[:steps]] = np.arange(steps)
        chances[steps:] = chances[elsewhere[log.state_numbers[steps:]]]
    return chances


def _of_run(run: Any, log: EpisodeLog) -> np.ndarray:
    layout, used = run.interface.layout, log.context.used
    if not isinstance(run.interface.bounds, Choices):
        raise InputError("The run's actions are continuous, and this log's are choices.")
    named = sorted(filter(is_named_as_state, used), key=natural)
    columns = named if len(named) == layout.width and not log.columns.context else used
    if len(columns) != layout.width:
        raise InputError(
            f"The run observes {layout}, and the log's state is {listed(used) or 'empty'}. List "
            "the columns of its observation, in order, with --context."
        )
    _check_size(log)
    rows = log.visited[ROW].to_numpy()
    flat = np.column_stack([numbers(log.visited[name], rows) for name in columns])
    observations = {key: flat[:, place] for key, place in layout.columns.items()}
    chosen = pl.Series("the run", act_on(run, observations, log.timeline))
    return log.actions.one_hot(log.actions.indices(chosen, rows, UNKNOWN_HINT))


def _check_size(log: EpisodeLog) -> None:
    if len(log.frame) * len(log.actions) > MOST_CELLS:
        raise InputError(
            f"{len(log.frame):,} steps by {len(log.actions):,} actions is over the limit of "
            f"{MOST_CELLS:,}. Use fewer episodes, or give only target_propensity."
        )
