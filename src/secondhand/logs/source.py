"""A log's rows, from whichever format holds them, a batch at a time."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import find_column, head, read_table, reading
from secondhand.logs import letor, vw
from secondhand.logs.columns import ROW, prefixed

STREAM_ABOVE = 20_000_000  # cells of a Parquet file
_READ_CELLS = 4_000_000


@dataclass
class Source:
    frame: pl.DataFrame
    """Every row, or only the columns' names and types when the file is streamed."""
    height: int
    streamed: Path | None = None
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
        self.frame = _numbered(self.frame, 0)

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
        chosen = np.sort(np.random.default_rng(0).choice(self.height, rows, replace=False))
        parts, start = [], 0
        for chunk in self._chunks():
            low, high = np.searchsorted(chosen, [start, start + len(chunk)])
            parts.append(chunk[chosen[low:high] - start])
            start += len(chunk)
        return pl.concat(parts, rechunk=True)

    def distinct(self, column: str) -> pl.Series:
        seen = self.frame[column].clear()
        for chunk in self._chunks([column]):
            seen = pl.concat([seen, chunk[column].unique()]).unique()
        return seen.drop_nulls()

    def _chunks(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        if self.streamed is None:
            yield self.frame
            return
        import pyarrow.parquet

        with reading(self.streamed):
            file = pyarrow.parquet.ParquetFile(self.streamed, buffer_size=1 << 20, pre_buffer=False)
            stored = {name.strip(): name for name in file.schema_arrow.names}
            wanted = columns and [stored.get(name, name) for name in columns]
            start = 0
            for batch in file.iter_batches(max(_READ_CELLS // self.frame.width, 1), columns=wanted):
                yield _numbered(read_table(pl.DataFrame(batch)), start)
                start += batch.num_rows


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
    if path.is_dir():
        if not (inside := log_in_folder(path)):
            raise InputError(
                f"{path} is a folder. Name the log file in it or, if it is a recording of "
                "episodes, pass --discount."
            )
        path = inside
    start = head(path)
    if start.startswith(b"PAR1"):
        with reading(path):
            lazy = pl.scan_parquet(path, glob=False)
            height, empty = lazy.select(pl.len()).collect().item(), lazy.head(0).collect()
        if height * empty.width > STREAM_ABOVE:
            return Source(read_table(empty), height, streamed=path)
    elif letor.recognises(start):
        raise InputError(
            f"{path} holds relevance judgements, not clicks. Simulate a click log from it with "
            "`secondhand clicks`."
        )
    elif vw.recognises(start):
        return _from_events(vw.read(path, start, labelled_only))
    frame = read_table(path)
    return Source(frame, len(frame))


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
    if source.streamed is None:
        as_item_feature = {name: f"affinity@{item}" for item, name in affinities.items()}
        source.frame = source.frame.rename(as_item_feature)
        source.context += as_item_feature.values()


def _numbered(frame: pl.DataFrame, start: int) -> pl.DataFrame:
    return frame.drop(ROW, strict=False).with_row_index(ROW, offset=start + 1)
