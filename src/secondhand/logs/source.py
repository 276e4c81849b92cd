"""A log's rows, from whichever format holds them, a batch at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.headers import find_column
from secondhand.files.tables import head, read_table
from secondhand.logs import letor, shards, vw
from secondhand.logs.columns import ROW, prefixed
from secondhand.logs.shards import Shard
from secondhand.workers import Place

T = TypeVar("T")

STREAM_ABOVE = 20_000_000  # cells of Parquet
MOST_ROWS = 4_000_000_000
MOST_CALLS = 256  # to other processes in one pass, since each is sent the fitted models


@dataclass
class Source:
    frame: pl.DataFrame
    """Every row, or only the columns' names and types when it is streamed."""
    height: int
    shards: list[Shard] = field(default_factory=list)
    """The files, if it is Parquet."""
    is_streamed: bool = False
    place: Place | None = None
    """Where the files are read, if not in this process."""
    start: int = 0
    """If it is part of a log, the rows before it."""
    is_pandas: bool = False
    unlabelled: int = 0
    """Events in the file that have no outcome, and so are not rows."""
    notes: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    """The format's own names for `action`, `reward`, `propensity` and `weight`."""
    actions: list[str] = field(default_factory=list)
    context: list[str] | None = None
    """The columns that the format itself says were known before the decision."""
    sparse: Callable[[Iterable[str]], list[pl.Series]] | None = None

    def __post_init__(self) -> None:
        self.frame = _numbered(self.frame, self.start)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if name != ROW]

    def has(self, *names: str) -> bool:
        return all(find_column(self.columns, name) for name in names)

    def provide(self, columns: Iterable[str]) -> None:
        """In a sparse format a feature is never absent, only zero: make these into columns."""
        if self.sparse:
            self.frame = self.frame.with_columns(self.sparse(set(columns) - set(self.columns)))

    def batches(self, rows: int) -> Iterator[pl.DataFrame]:
        for chunk in self._chunks():
            yield from chunk.iter_slices(rows)

    def sample(self, rows: int) -> pl.DataFrame:
        """At most `rows` rows, in the log's order, the same ones every time."""
        if self.height <= rows:
            return pl.concat(self._chunks())
        return pl.concat(self.over_parts(partial(_drawn, self.height, rows)), rechunk=True)

    def distinct(self, column: str) -> pl.Series:
        found = self.over_parts(partial(_distinct, column))
        return pl.concat(found).unique().drop_nulls()

    def over_parts(self, function: Callable[["Source"], T]) -> Iterator[T]:
        """Its value on each shard, in their order and wherever they are read."""
        if not self.place:
            return map(function, self._parts() if self.is_streamed else [self])
        parts = self._parts()
        size = -(-len(parts) // MOST_CALLS)
        groups = [parts[at : at + size] for at in range(0, len(parts), size)]
        done = dict(self.place.each(partial(_on_each, function), groups))
        return (value for index in sorted(done) for value in done[index])

    def without_rows(self) -> "Source":
        return replace(self, frame=self.frame.clear(), shards=[], place=None)

    def _parts(self) -> list["Source"]:
        return [
            Source(
                self.frame.slice(one.start, one.height),
                one.height,
                [one],
                self.is_streamed,
                start=one.start,
            )
            for one in self.shards
        ]

    def _chunks(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        if not self.is_streamed:
            yield self.frame
            return
        start = self.start
        for chunk in (chunk for shard in self.shards for chunk in shard.chunks(columns)):
            yield _numbered(chunk, start)
            start += len(chunk)

    def __repr__(self) -> str:
        return ", ".join(str(shard.path) for shard in self.shards) or "a log"


def _on_each(function: Callable[[Source], T], parts: list[Source]) -> list[T]:
    return [*map(function, parts)]


def _drawn(height: int, rows: int, part: Source) -> pl.DataFrame:
    """The part's share of so many rows, drawn from a log of that height."""
    chosen, start, kept = _chosen(height, rows), part.start, []
    for chunk in part._chunks():
        low, high = np.searchsorted(chosen, [start, start + len(chunk)])
        kept.append(chunk[chosen[low:high] - start])
        start += len(chunk)
    return pl.concat(kept)


@lru_cache(1)
def _chosen(height: int, rows: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(height, rows, replace=False))


def _distinct(column: str, part: Source) -> pl.Series:
    seen = part.frame[column].clear()
    for chunk in part._chunks([column]):
        seen = pl.concat([seen, chunk[column].unique()]).unique()
    return seen


def open_source(log: Any, labelled_only: bool = True) -> Source:
    """Open a path in any format we read, or a polars or pandas frame."""
    if isinstance(log, str | os.PathLike):
        source = _open_file(Path(log).expanduser(), labelled_only)
    else:
        frame = read_table(log)
        source = Source(frame, len(frame), is_pandas=type(log).__module__.startswith("pandas"))
    if source.height == 0:
        unlabelled = f": none of its {source.unlabelled} events has a label"
        raise InputError(f"The log is empty{unlabelled if source.unlabelled else ''}.")
    if source.has("item_id", "click", "position", "user_feature_0"):
        _as_open_bandit_dataset(source)
    return source


def _open_file(path: Path, labelled_only: bool) -> Source:
    if path.is_dir() and (inside := log_in_folder(path)):
        path = inside
    if files := shards.files_at(path):
        return _from_shards(shards.shards_of(files, path))
    if path.is_dir():
        raise InputError(
            f"{path} is a folder with no Parquet files. Name the log file in it or, if it is a "
            "recording of episodes, pass --discount."
        )
    start = head(path)
    if start.startswith(b"PAR1"):
        return _from_shards(shards.shards_of([path], path))
    if letor.recognises(start):
        raise InputError(
            f"{path} holds relevance judgements, not clicks. Simulate a click log from it with "
            "`secondhand clicks`."
        )
    if vw.recognises(start):
        return _from_events(vw.read(path, start, labelled_only))
    frame = read_table(path)
    return Source(frame, len(frame))


def _from_shards(parts: list[Shard]) -> Source:
    if not parts:
        return Source(pl.DataFrame(), 0)
    height, schema = sum(part.height for part in parts), parts[0].schema
    if height > MOST_ROWS:
        raise InputError(f"The log has {height:,} rows, and the most is {MOST_ROWS:,}.")
    if height * len(schema) > STREAM_ABOVE:
        return Source(pl.DataFrame(schema=schema), height, parts, is_streamed=True)
    return Source(pl.concat([part.whole() for part in parts]), height, parts)


def _from_events(events: vw.Events) -> Source:
    if not events.kept:
        return Source(pl.DataFrame(), 0, unlabelled=events.unlabelled)
    features, note = events.commonest_features()
    frame = events.outcomes().with_columns(events.columns(features))
    return Source(
        frame,
        len(frame),
        unlabelled=events.unlabelled,
        notes=["Vowpal Wabbit logs costs; the reward is minus the cost.", *note],
        roles={"weight": "weight"},
        actions=events.actions,
        context=features,
        sparse=events.columns,
    )


def log_in_folder(folder: Path) -> Path | None:
    named = (folder / f"{folder.name}{suffix}" for suffix in (".csv", ".csv.gz"))
    return next(filter(Path.is_file, named), None)  # the Open Bandit Dataset's way


def _as_open_bandit_dataset(source: Source) -> None:
    affinities = prefixed(source.columns, "user-item_affinity")
    propensity = "action_prob" if source.has("action_prob") else "propensity_score"
    source.roles = {"action": "item_id", "reward": "click", "propensity": propensity}
    source.actions = list(affinities)  # one per item, even an item that was never shown
    source.context = ["position", *prefixed(source.columns, "user_feature").values()]
    if not source.is_streamed:
        as_item_feature = {name: f"affinity@{item}" for item, name in affinities.items()}
        source.frame = source.frame.rename(as_item_feature)
        source.context += as_item_feature.values()


def _numbered(frame: pl.DataFrame, start: int) -> pl.DataFrame:
    return frame.drop(ROW, strict=False).with_row_index(ROW, offset=start + 1)
