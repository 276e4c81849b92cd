"""Users' tables, as they really save them: CSV, Parquet, JSON lines, or a frame in memory."""

import csv
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.atomic import replacing
from secondhand.files.cells import column_names, has_codes, plain_numerals
from secondhand.files.delimited import read_delimited

TABLE_SUFFIXES = (".csv", ".parquet")  # what we write
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")  # only in a column of numbers
_FORMULA = "[-=+@]"
_HEAD_BYTES = 1 << 18
_UNREADABLE = (pl.exceptions.PolarsError, UnicodeError, csv.Error, OSError, EOFError, zlib.error)


def read_table(source: Any) -> pl.DataFrame:
    """The table at a path, or a polars or pandas frame, with names and text trimmed.

    Rows and unnamed columns that hold nothing are left out. A column in which some cell is not
    a number stays text: `numbers` names that cell to whoever needs the column.
    """
    if not isinstance(source, str | os.PathLike):
        return _trim_names(_from_memory(source))
    path = Path(source).expanduser()
    with reading(path):
        start = head(path).lstrip()
        if not start:
            raise InputError(f"{path} is empty.")
        if start.startswith(b"PAR1"):
            with _open(path) as file:
                return _trim_names(pl.read_parquet(file))
        if start.startswith((b"{", b"[")) or "json" in "".join(path.suffixes[-2:]).lower():
            return _trim_names(_read_json(path, is_array=start.startswith(b"[")))
        frame, separator = read_delimited(path, head(path), read_lines(path))
        return _tidy(frame, decimal_comma=separator != ",")


def is_frame(source: Any) -> bool:
    """Of polars or pandas. Told by name, since pandas need not be installed."""
    return type(source).__name__ in ("DataFrame", "LazyFrame")


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write Parquet or CSV, by the name. No cell of the CSV becomes a spreadsheet's formula."""
    with replacing(path) as scratch:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(scratch)
        else:
            flat = pl.DataFrame([*map(_as_inert_text, frame)])
            flat.columns = _as_inert_text(pl.Series(frame.columns)).to_list()
            flat.write_csv(scratch)


def head(path: Path) -> bytes:
    """The first bytes of a file, unzipped: enough to tell its format."""
    with reading(path), _open(path) as file:
        return file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")


def read_lines(path: Path) -> Iterator[str]:
    with reading(path), io.TextIOWrapper(_open(path), encoding="utf-8-sig") as file:
        yield from file


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into one message."""
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path} does not exist.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV (UTF-8) or Parquet.") from error
    except _UNREADABLE as error:
        raise InputError(f"Could not read {path}: {str(error).splitlines()[0]}") from error


def numbers(column: pl.Series, rows: np.ndarray | None = None) -> np.ndarray:
    """A column as finite floats, or a refusal that names the first cell that is not one.

    `rows` are the cells' row numbers, if they do not simply count from 1.
    """
    values = as_floats(column).to_numpy()
    if not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        found = "is missing" if column[row] is None else f"is {column[row]!r}"
        raise InputError(
            f"Row {row + 1 if rows is None else rows[row]}, column {column.name!r}: the value "
            f"{found}, where a plain number is needed."
        )
    return values


def as_floats(column: pl.Series) -> pl.Series:
    """A column as floats, with null wherever a cell is not a number."""
    if column.dtype.is_nested() or column.dtype == pl.Object:
        raise InputError(f"Column {column.name!r} holds {column.dtype}, not numbers.")
    if not (column.dtype.is_numeric() or column.dtype == pl.Boolean):
        column = column.cast(pl.String).str.strip_chars()
    return column.cast(pl.Float64, strict=False)


def _as_inert_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.List or column.dtype == pl.Array:
        column = column.cast(pl.List(pl.String)).list.join("|")
    elif column.dtype == pl.Struct:
        column = column.struct.json_encode()
    elif column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    is_formula = text.str.contains(rf"^\s*{_FORMULA}") & as_floats(text).is_null()
    return ("'" + text).zip_with(is_formula.fill_null(False), text).alias(column.name)


def _open(path: Path) -> Any:
    with path.open("rb") as file:
        is_zipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_zipped else path.open("rb")


def _from_memory(source: Any) -> pl.DataFrame:
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return source if isinstance(source, pl.DataFrame) else source.collect()
    if not is_frame(source):
        raise InputError(f"Give a path, or a polars or pandas frame, not {type(source).__name__}.")
    try:
        has_named_index = any(name not in (None, *source.columns) for name in source.index.names)
        return pl.from_pandas(source, include_index=has_named_index)
    except (ValueError, TypeError) as error:
        raise InputError(f"Could not read the pandas frame: {error}") from error


def _trim_names(frame: pl.DataFrame) -> pl.DataFrame:
    renamed = frame.clone()
    renamed.columns = column_names(frame.columns)
    return renamed


def _read_json(path: Path, is_array: bool) -> pl.DataFrame:
    text = "".join(line for line in read_lines(path) if not line.isspace())
    try:
        frame = (pl.read_json if is_array else pl.read_ndjson)(
            text.encode(), infer_schema_length=None
        )
    except pl.exceptions.PolarsError:  # Python's parser knows NaN, and says where a fault is
        frame = pl.from_dicts(_json_records(path, is_array), strict=False, infer_schema_length=None)
    while records := [name for name, kind in frame.schema.items() if kind == pl.Struct]:
        frame = frame.unnest(records, separator="_")  # {"target": {"a": 1}} gives target_a
    return _tidy(frame, decimal_comma=False)


def _json_records(path: Path, is_array: bool) -> list[dict[str, Any]]:
    records = []
    for before, text in enumerate(["".join(read_lines(path))] if is_array else read_lines(path)):
        try:
            records += json.loads(text if is_array else f"[{text.strip()}]")
        except json.JSONDecodeError as error:
            line = before + error.lineno
            raise InputError(f"{path}, line {line}: not valid JSON ({error.msg}).") from error
    if not (records and all(isinstance(record, dict) for record in records)):
        raise InputError(f"{path} must hold one JSON object per row.")
    return records


def _tidy(frame: pl.DataFrame, decimal_comma: bool) -> pl.DataFrame:
    text = pl.col(pl.String).str.strip_chars().str.replace(f"^'({_FORMULA})", "$1")
    frame = frame.with_columns(text.replace("", None))
    is_blank = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
    frame = frame.filter(~is_blank) if is_blank.any() else frame
    columns = [  # a list, since polars would stack a generator's columns by the thousand
        retyped(column, decimal_comma) if column.dtype == pl.String else column
        for column in frame
        if not (column.name.startswith("Unnamed: ") and column.null_count() == frame.height)
    ]
    return pl.DataFrame(columns)


def retyped(text: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """Numbers or booleans if every cell is one, or else the text as it was."""
    first = text.head(1000).drop_nulls().str.to_lowercase()
    if not (first.str.contains(r"^[-−+().,\s\de]+$|^(true|false)$") | first.is_in(MISSING)).all():
        return text
    lower = text.str.to_lowercase()
    cells = lower.set(lower.is_in(MISSING).fill_null(False), None)
    if cells.null_count() == len(cells) or has_codes(cells):
        return text
    if cells.drop_nulls().is_in(["true", "false"]).all():
        return cells == "true"
    cells = plain_numerals(cells, decimal_comma)
    for kind in (pl.Int64, pl.Float64):
        if (parsed := cells.cast(kind, strict=False)).null_count() == cells.null_count():
            return parsed
    return text
