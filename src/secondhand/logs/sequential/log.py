"""The one reader of episode logs: a tidy log whose rows are the steps of episodes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from secondhand.episodes import names
from secondhand.errors import InputError
from secondhand.logs.actions import codes
from secondhand.logs.columns import ROW, Columns, require
from secondhand.logs.context import Context, refuse_outcomes_as_context
from secondhand.logs.sequential.ordering import Ordering
from secondhand.logs.sequential.state import choose_state
from secondhand.logs.sequential.timeline import Timeline
from secondhand.logs.source import Source, open_source
from secondhand.logs.tidy import TidyLog

_TRAINING_CELLS = 2_000_000
_MOST_FRACTIONS = 200  # doses such as 0.5 and 1.5 are choices; more than this is a continuum


def read_episode_log(log: Any, **columns: Any) -> "EpisodeLog":
    """Read a path or a frame. Keywords are those of `Columns`."""
    return EpisodeLog(open_source(log), Columns.from_keywords(columns))


class EpisodeLog(TidyLog):
    """`frame` has the steps in order. The context is the state, and propensities are optional."""

    def __init__(self, source: Source, columns: Columns) -> None:
        columns.refuse(["weight"], "every episode counts once")
        source = _in_memory(source, columns)
        super().__init__(source, columns)
        self.ordering = ordering = Ordering(source, columns, self.action, self.user)
        self.notes = [*source.notes, *ordering.notes]
        self.taken |= set(ordering.columns) - {ordering.step}
        self.outcomes += ordering.endings.values()
        refuse_outcomes_as_context(source.frame, columns, self.outcomes)

        spans, frame = ordering.spans, ordering.frame
        self._closing = frame[spans.stops - 1]
        if spans.closed.any():
            is_closed = pl.Series(spans.closed.repeat(spans.stops - spans.starts))
            frame = frame.with_columns(
                frame[name].shift(-1).zip_with(is_closed, frame[name])
                for name in self.rewards
                if ordering.is_on_arrival(name)
            ).filter(~(is_closed & pl.Series(ordering.is_last)))
        self.frame = frame
        self.training = self.sample(_TRAINING_CELLS).filter(pl.col(self.action).is_not_null())

    @property
    def has_propensities(self) -> bool:
        return bool(self.propensity or self.knows_logging or self.columns.estimate_propensities)

    @cached_property
    def timeline(self) -> Timeline:
        spans, terminated = self.ordering.spans, self.ordering.terminated
        has_next = [self._last_states[name].is_not_null().to_numpy() for name in self._changing]
        closed = np.any([spans.closed, *has_next], axis=0) & ~terminated
        return Timeline(spans.stops - spans.starts - spans.closed, terminated, closed)

    @cached_property
    def last_states(self) -> pl.DataFrame:
        """Where each of the timeline's closed episodes was cut off. What is not known is null."""
        return self._last_states.filter(self.timeline.closed)

    @cached_property
    def visited(self) -> pl.DataFrame:
        """The state columns of every step, and then of `last_states`."""
        parts = (one.select(ROW, *self.context.used) for one in (self.frame, self.last_states))
        return pl.concat(parts, how="vertical_relaxed")

    @cached_property
    def states(self) -> pl.DataFrame:
        """The distinct states, sorted, under the log's own column names."""
        return self.visited.drop(ROW).unique().sort(self.context.used)

    @cached_property
    def state_numbers(self) -> np.ndarray:
        """For each row of `visited`, its place in `states`."""
        if not self.context.used:
            return np.zeros(len(self.visited), int)
        numbered, used = self.states.with_row_index("#state"), self.context.used
        found = self.visited.join(numbered, used, "left", nulls_equal=True, maintain_order="left")
        return found["#state"].to_numpy().astype(int)

    @contextmanager
    def naming_steps(self) -> Iterator[None]:
        """Add the episode and the step to a refusal that names a row of the log."""
        try:
            yield
        except InputError as error:
            if not (row := re.match(r"Row (\d+)(?=,)", str(error))):
                raise
            raise InputError(self.ordering.where(int(row[1])) + str(error)[row.end() :]) from error

    @cached_property
    def _successors(self) -> dict[str, str]:
        return names.successors(self.source.columns)

    @cached_property
    def _changing(self) -> list[str]:
        """The state columns that move within an episode, if each has a `next_` column."""
        used = [name for name in self.context.used if name != self.ordering.step]
        if not self._successors.keys() & used:
            return []
        inside = pl.Series(~self.ordering.is_last)
        moves = (pl.col(name).ne_missing(pl.col(name).shift(-1)) & inside for name in used)
        moving = [one.name for one in self.ordering.frame.select(moves) if one.any()]
        return [*self._successors.keys() & used] if self._successors.keys() >= {*moving} else []

    @cached_property
    def _last_states(self) -> pl.DataFrame:
        """For every episode, its closing row, or else what its `next_` columns hold."""
        closing, step = self._closing, self.ordering.step
        after = {name: pl.lit(None) for name in self.source.columns}
        lasting = [*self.context.used, self.ordering.episode, *filter(None, [self.user])]
        after |= {name: pl.col(name) for name in lasting}
        after |= {name: pl.col(self._successors[name]) for name in self._changing}
        if step and closing[step].dtype.is_numeric():
            after[step] = pl.col(step) + 1
        is_closed = pl.Series(self.ordering.spans.closed)
        return closing.with_columns(
            pl.when(is_closed).then(pl.col(name)).otherwise(value).alias(name)
            for name, value in after.items()
        )

    def _logged_choices(self, frame: pl.DataFrame) -> np.ndarray:
        return codes(frame[self.action], self.actions.find)

    def _check_propensities_exist(self) -> None:
        """Fitted Q evaluation needs none."""
        if self.columns.estimate_propensities:
            super()._check_propensities_exist()

    def _choose_context(self) -> Context:
        return choose_state(self)


def is_continuous(action: pl.Series) -> bool:
    if action.dtype == pl.String:
        return action.head(100).str.contains(r"^\[\s*-?\d*\.\d").any()
    is_fraction = action.dtype.is_float() and (action.drop_nans() % 1 != 0).any()
    many = min(_MOST_FRACTIONS, max(len(action) // 2, 10))
    return action.dtype.is_nested() or (is_fraction and action.n_unique() > many)


def _in_memory(source: Source, columns: Columns) -> Source:
    """All of the rows, which may have to be sorted. A missing action is null, however written."""
    frame = source.sample(source.height)
    action = frame[require(source.columns, columns.action, "action")]
    if action.dtype.is_float():
        action = action.fill_nan(None)
    if is_continuous(action):
        raise InputError(
            f"The actions in {action.name!r} are continuous. Only a trained run, or a function of "
            "observations, can be scored on them."
        )
    return replace(source, frame=frame.with_columns(action), shards=[], is_streamed=False)
