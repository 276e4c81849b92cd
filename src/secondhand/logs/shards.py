"""A log kept as Parquet files that follow one another, read a piece at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from secondhand.episodes.names import natural
from secondhand.errors import InputError
from secondhand.files.tables import read_table, reading, retyped

SUFFIXES = (".parquet", ".parq", ".pq")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_READ_CELLS = 4_000_000


@dataclass(frozen=True)
class Shard:
    path: Path
    start: int
    """The log's rows before this file's."""
    height: int
    schema: pl.Schema
    """The whole log's."""
    labels: dict[str, Any]
    """Columns that only its folders' names hold, as in day=3/part-0.parquet."""

    def whole(self) -> pl.DataFrame:
        with reading(self.path):
            return self._completed(read_table(self.path), self.schema)

    def chunks(self, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
        import pyarrow.parquet

        with reading(self.path):
            file = pyarrow.parquet.ParquetFile(self.path, buffer_size=1 << 20, pre_buffer=False)
            stored = file.schema_arrow.names
            read = columns and ([one for one in stored if one.strip() in columns] or stored[:1])
            for batch in file.iter_batches(max(_READ_CELLS // len(self.schema), 1), columns=read):
                yield self._completed(read_table(pl.DataFrame(batch)), columns or self.schema)

    def _completed(self, frame: pl.DataFrame, columns: Iterable[str]) -> pl.DataFrame:
        frame = frame.with_columns(pl.lit(value).alias(name) for name, value in self.labels.items())
        return pl.DataFrame([frame[name].cast(self.schema[name]) for name in columns])


def files_at(path: Path) -> list[Path]:
    """Those below a folder, or that a pattern matches. What a writer leaves beside them is not."""
    root = _root(path)
    pattern = "**/*" if root == path else str(path.relative_to(root))
    found = [
        file
        for file in (root.glob(pattern) if root.is_dir() else ())
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(("_", ".")) for part in file.relative_to(root).parts)
    ]
    return sorted(found, key=lambda file: natural(str(file)))


def shards_of(files: list[Path], given: Path) -> list[Shard]:
    """`given` is the file, folder or pattern that the user named."""
    heights, empties = [], []
    for file in files:
        with reading(file):
            lazy = pl.scan_parquet(file, glob=False, hive_partitioning=False)
            heights.append(lazy.select(pl.len()).collect().item())
            empties.append(read_table(lazy.head(0).collect()))
        if odd := {*empties[0].columns} ^ {*empties[-1].columns}:
            raise InputError(
                f"{files[0]} and {file} are not parts of one log: only one has {min(odd)!r}."
            )
    labels = _labels(files, _root(given)).drop(empties[0].columns, strict=False)
    with reading(given):
        schema = pl.concat(empties, how="diagonal_relaxed").schema
    schema.update(labels.schema)
    shards, start = [], 0
    for index, (file, height) in enumerate(zip(files, heights, strict=True)):
        own = labels.row(index, named=True) if labels.width else {}
        shards += [Shard(file.absolute(), start, height, schema, own)] * bool(height)
        start += height
    return shards


def _root(path: Path) -> Path:
    """The folder in which a pattern starts."""
    is_pattern = not path.exists() and any(mark in str(path) for mark in "*?[")
    return _root(path.parent) if is_pattern else path


def _labels(files: list[Path], root: Path) -> pl.DataFrame:
    folders = (file.relative_to(root).parts[:-1] for file in files)
    pairs = [
        dict(unquote(part).split("=", 1) for part in parts if "=" in part) for parts in folders
    ]
    names = dict.fromkeys(name for labels in pairs for name in labels)
    text = (pl.Series(name, [one.get(name) for one in pairs], pl.String) for name in names)
    return pl.DataFrame([retyped(column.replace(_NO_VALUE, None)) for column in text])
