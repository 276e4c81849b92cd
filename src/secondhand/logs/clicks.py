"""A log with one row per item shown for a query, and whether it was clicked.

An item is clicked if it is looked at and attracts; whether it is looked at depends only on its
position (Joachims, Swaminathan and Schnabel 2017).
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, unknown
from secondhand.files.tables import numbers
from secondhand.logs import rankings
from secondhand.logs.actions import Actions
from secondhand.logs.columns import IMPRESSION, ROW, Columns, locate, require
from secondhand.logs.context import Context, choose_context, refuse_outcomes_as_context
from secondhand.logs.encoding import numbers_or_gaps
from secondhand.logs.exact import click_terms
from secondhand.logs.joining import key_columns
from secondhand.logs.log import Log, Scored
from secondhand.logs.models import CrossFitted, cross_fit_rewards, user_keys
from secondhand.logs.probabilities import probability
from secondhand.logs.source import Source

METRICS = ("dcg", "clicks", "rank")
MOST_ITEMS = 1000
_BANDIT_SETTINGS = ("action", "propensity", "estimate_propensities", "actions", "allowed", "weight")


def is_click_log(source: Source, columns: Columns) -> bool:
    named = columns.query or columns.item or (columns.position_bias and not source.has("action"))
    usual = source.has("query", "item", "position") and not (columns.action or source.has("action"))
    return bool(named or usual)


def ranks(scores: np.ndarray, groups: pl.Series) -> np.ndarray:
    """From 1, the highest score of each group first; ties keep their order."""
    frame = pl.DataFrame({"score": scores, "group": groups})
    rank = pl.col("score").rank("ordinal", descending=True).over("group")
    return frame.select(rank).to_series().to_numpy()


def worth_of(metric: str, rank: Any, log2: Any = np.log2) -> Any:
    return -rank if metric == "rank" else 1 / log2(1 + rank)


class ClickLog(Log):
    is_ranking = True
    actions = Actions(["score"])

    def __init__(self, source: Source, columns: Columns, reward_model: Any = None) -> None:
        super().__init__(source, columns, reward_model)
        columns.refuse(_BANDIT_SETTINGS, "this is a click log")
        names = source.columns
        self.query, self.item, self.position = (
            require(names, getattr(columns, role), role) for role in ("query", "item", "position")
        )
        named = [require(names, name, "reward") for name in columns.reward]
        self.rewards = named or [require(names, None, "reward", "click")]
        self.metric = (columns.metric or "dcg").lower()
        if self.metric not in METRICS:
            raise unknown("metric", self.metric, METRICS)
        self._bias_column, self._bias = _position_bias(columns.position_bias, names)
        if self._bias_column and self.metric == "clicks":
            raise InputError("--metric clicks needs --position-bias as an exponent or a list.")
        self.impression = locate(names, columns.impression, "impression", "impression_id")
        self.outcomes = [self.position, *self.rewards, *filter(None, [self._bias_column])]
        refuse_outcomes_as_context(source.frame, columns, self.outcomes)
        self.taken |= {*self.outcomes, self.query, self.item, self.impression, IMPRESSION}
        self.taken |= {locate(names, None, name) for name in rankings.TARGET_COLUMNS}
        self._frame = self._with_impressions(source.sample(source.height))

    @property
    def batch_rows(self) -> int:
        return len(self._frame)

    def sample(self, cells: int) -> pl.DataFrame:
        return self._frame

    def score(
        self, frame: pl.DataFrame, targets: Mapping[str, rankings.Ranking], with_model: bool
    ) -> Scored:
        position, examined = self.positions(frame[self.position], frame), self.examined(frame)
        items = frame.select(pl.len().over(IMPRESSION)).to_series().to_numpy()
        keys = self.keys(frame)
        worths = {name: items * target(frame) for name, target in targets.items()}
        terms, logged = {}, {}
        for reward in self.rewards:
            click = self._clicks(frame, reward, examined)
            attraction = 0 * click
            if with_model:
                predicted = self._models[reward](self.encoder(frame), keys)[:, 0]
                attraction = predicted.clip(0, self._largest_click[reward])
            for name, worth in worths.items():
                terms[name, reward] = click_terms(click, examined, attraction, worth)
            logged[reward] = (
                items * self.worth(position) * click / np.where(examined > 0, examined, 1)
            )
        unsupported = {name: worth * (examined == 0) for name, worth in worths.items()}
        return Scored(frame, terms, logged, unsupported, 1 / items, keys)

    def keys(self, frame: pl.DataFrame) -> np.ndarray:
        impression = frame[IMPRESSION].to_numpy()
        return user_keys(frame[self.user], impression) if self.user else impression

    @property
    def roles(self) -> dict[str, Any]:
        return {"outcomes": self.outcomes, "query": self.query, "impression": self.impression}

    def is_per_impression(self, column: str) -> bool:
        return (
            self._frame.select(IMPRESSION, column).n_unique() == self._frame[IMPRESSION].n_unique()
        )

    def positions(self, column: pl.Series, frame: pl.DataFrame) -> np.ndarray:
        """The log's or a target's, for these rows. NaN means that the item is not shown."""
        rows = frame[ROW].to_numpy()
        position = numbers_or_gaps(column, rows)
        shown = pl.DataFrame({"group": frame[IMPRESSION], "position": position})
        is_repeat = shown.select(~pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
        is_bad = (position < 1) | (position % 1 > 0) | np.isinf(position)
        is_bad |= is_repeat & ~np.isnan(position)
        if is_bad.any():
            raise InputError(
                f"Row {rows[np.argmax(is_bad)]}, column {column.name!r}: positions are whole "
                "numbers from 1, each used once in an impression, or empty for an item that is "
                "not shown."
            )
        return position

    def examined(self, frame: pl.DataFrame) -> np.ndarray:
        position = self.positions(frame[self.position], frame)
        if self._bias_column is None:
            return self._chance_at(position)
        stated = frame[self._bias_column].fill_null(0)
        return probability(stated, frame[ROW].to_numpy(), may_be_zero=True) * ~np.isnan(position)

    def worth(self, rank: np.ndarray) -> np.ndarray:
        """Of a click's attraction at each rank. NaN means that the item is not shown."""
        if self.metric == "clicks":
            return self._chance_at(rank)
        return np.nan_to_num(worth_of(self.metric, rank))

    def target(self, given: Any, key: tuple[str, ...]) -> rankings.Ranking:
        return rankings.resolve(given, self, key)

    def worth_by_score(self, scores: np.ndarray, frame: pl.DataFrame) -> np.ndarray:
        """Items that tie are shown in a random order, so they share their ranks' worth."""
        worth = self.worth(ranks(scores, frame[IMPRESSION]).astype(float))
        tied = pl.DataFrame({"worth": worth, "score": scores, "group": frame[IMPRESSION]})
        return tied.select(pl.col("worth").mean().over("group", "score")).to_series().to_numpy()

    def add_unshown(self, table: pl.DataFrame, key: tuple[str, ...]) -> None:
        """Items that the target ranks and an impression lacks become rows with no position."""
        if [name.lower() for name in key] != [self.query.lower(), self.item.lower()]:
            return
        frame = self._frame.with_columns(pl.col(self.item).cast(pl.String))
        shown = key_columns(frame, key).with_columns(frame[IMPRESSION])
        firsts = shown.with_row_index("place").unique(IMPRESSION, keep="first", maintain_order=True)
        lacking = firsts.drop("1").join(key_columns(table, key), "0", maintain_order="left_right")
        lacking = lacking.join(shown, [IMPRESSION, "1"], "anti")
        if len(lacking):
            kept = dict.fromkeys([ROW, IMPRESSION, self.query, *self._constant_columns()])
            added = frame.select(*kept)[lacking["place"]].with_columns(
                lacking["1"].alias(self.item)
            )
            self._frame = pl.concat([frame, added], how="diagonal")

    def _constant_columns(self) -> list[str]:
        """Those that describe the impression, and so hold for an item that it lacks."""
        others = (name for name in self.source.columns if name not in (self.item, *self.outcomes))
        return [name for name in others if self.is_per_impression(name)]

    def _with_impressions(self, frame: pl.DataFrame) -> pl.DataFrame:
        for name in filter(None, (self.query, self.item, self.impression)):
            if frame[name].has_nulls():
                row = frame.filter(frame[name].is_null())[ROW][0]
                raise InputError(f"Row {row}, column {name!r}: the value is missing.")
        query = pl.col(self.query)
        if frame[self.query].dtype == pl.String and not self.impression:
            query = query.str.normalize("NFKC").str.to_lowercase()
        if self.impression:
            showing = pl.col(self.impression)
        else:  # the nth time that a query's position occurs belongs to its nth impression
            unshown_item = pl.when(pl.col(self.position).is_null()).then(self.item)
            showing = pl.int_range(pl.len()).over(query, self.position, unshown_item)
        frame = frame.with_columns(showing.alias(IMPRESSION))
        frame = frame.with_columns(pl.col(ROW).first().over(query, IMPRESSION).alias(IMPRESSION))
        repeats = frame.filter(~pl.struct(IMPRESSION, self.item).is_first_distinct())
        if len(repeats):
            raise InputError(
                f"Row {repeats[ROW][0]}, column {self.item!r}: the item is twice in one showing "
                "of its query. Name the column that tells showings apart with --impression."
            )
        if frame[IMPRESSION].value_counts()["count"].max() > MOST_ITEMS:  # type: ignore[operator]
            raise InputError(f"An impression has more than the limit of {MOST_ITEMS:,} items.")
        return frame

    def _chance_at(self, position: np.ndarray) -> np.ndarray:
        """Zero for an item that is not shown, or is past the end of a list of chances."""
        if len(self._bias) == 1:
            return np.where(np.isnan(position), 0, position ** -self._bias[0])
        place = np.nan_to_num(position, nan=np.inf).clip(max=len(self._bias) + 1)
        return np.append(self._bias, 0)[place.astype(int) - 1]

    def _clicks(self, frame: pl.DataFrame, name: str, examined: np.ndarray) -> np.ndarray:
        rows, is_seen = frame[ROW].to_numpy(), examined > 0
        click = np.nan_to_num(numbers_or_gaps(frame[name], rows))
        numbers(frame[name].filter(is_seen), rows[is_seen])
        is_bad = (click < 0) | ((click > 0) & ~is_seen)
        if is_bad.any():
            raise InputError(
                f"Row {rows[np.argmax(is_bad)]}, column {name!r}: a click can't be negative, or on "
                "an item that has no position or that --position-bias says is never looked at."
            )
        return click

    @cached_property
    def _largest_click(self) -> dict[str, float]:
        return {
            name: np.nanmax(numbers_or_gaps(self.training[name], self.training[ROW].to_numpy()))
            for name in self.rewards
        }

    @cached_property
    def _models(self) -> dict[str, CrossFitted]:
        """Of attraction: a click over its chance of being seen, weighted by that chance."""
        seen = self.training.filter(self.examined(self.training) > 0)
        seen = seen.sample(min(len(seen), 100_000), seed=0)
        examined, inputs, only = self.examined(seen), self.encoder(seen), np.zeros(len(seen), int)
        attraction = {name: self._clicks(seen, name, examined) / examined for name in self.rewards}
        return {
            name: cross_fit_rewards(
                self.reward_model, inputs, only, values, examined, self.keys(seen)
            )
            for name, values in attraction.items()
        }

    def _choose_context(self) -> Context:
        frame, examined = self.training.drop(IMPRESSION), self.examined(self.training)
        clicks = [self._clicks(self.training, name, examined) for name in self.rewards]
        context = choose_context(frame, self.columns, self.taken, clicks)
        numeric = (name for name in context.used if frame[name].dtype.is_numeric())
        if (context.used and self.columns.context) or not all(map(self.is_per_impression, numeric)):
            return context
        # Nothing measures the items, so all that can be learned is which ones attract.
        return Context([*context.used, self.item], context.left_out, [self.item])

    def _logged_choices(self, frame: pl.DataFrame) -> np.ndarray:
        return np.nan_to_num(numbers_or_gaps(frame[self.position], frame[ROW].to_numpy()))


def _position_bias(given: Any, columns: list[str]) -> tuple[str | None, np.ndarray]:
    """The column that holds it, or else its exponent or its values."""
    if not given:
        raise InputError(
            "A click log needs --position-bias, the chance that each position is looked at: an "
            "exponent E for (1/position)^E, a list such as 1,0.6,0.4, or a column."
        )
    try:
        values = np.array([float(one) for one in given])
    except ValueError:
        return locate(columns, ",".join(given)), np.zeros(1)
    if not ((values >= 0) & (values <= (10 if len(values) == 1 else 1))).all():
        raise InputError("--position-bias is one exponent from 0 to 10, or chances from 0 to 1.")
    return None, values
