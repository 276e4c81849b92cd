"""Users' tables, as they really save them: CSV, Parquet, JSON lines, or a frame in memory."""

import csv
import gzip
import io
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.atomic import replacing

TABLE_SUFFIXES = (".csv", ".parquet")  # what we write
SEPARATORS = ",;\t|"
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none")  # only in a column of numbers
_FORMULA = "[-=+@]"
_CODE = r"0\d+|\d{19,}"  # digits that would not survive as a number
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
        return _read_delimited(path)


def write_table(frame: pl.DataFrame, path: Path) -> None:
    """Write Parquet or CSV, by the name. No cell of the CSV becomes a spreadsheet's formula."""
    with replacing(path) as scratch:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(scratch)
        else:
            flat = pl.DataFrame(_as_inert_text(column) for column in frame)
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


def find_column(columns: Iterable[str], name: str) -> str | None:
    """The column called `name`, in whatever letter case the file has it."""
    matches = [column for column in columns if column.casefold() == name.casefold()]
    if name in matches:
        return name
    if len(matches) > 1:
        raise InputError(f"Columns {matches[0]!r} and {matches[1]!r} could both be {name!r}.")
    return matches[0] if matches else None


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
    if type(source).__name__ != "DataFrame":
        raise InputError(f"Give a path, or a polars or pandas frame, not {type(source).__name__}.")
    try:
        has_named_index = any(name not in (None, *source.columns) for name in source.index.names)
        return pl.from_pandas(source, include_index=has_named_index)
    except (ValueError, TypeError) as error:
        raise InputError(f"Could not read the pandas frame: {error}") from error


def _trim_names(frame: pl.DataFrame) -> pl.DataFrame:
    renamed = frame.clone()
    renamed.columns = _distinct(frame.columns)
    return renamed


def _distinct(names: Iterable[str]) -> list[str]:
    # polars would take a column called * or ^a$ for a pattern.
    trimmed = [re.sub(r"^(\*|\^.*\$)$", r"[\1]", name.strip()) for name in names]
    for name, count in Counter(trimmed).items():
        if name and count > 1:
            raise InputError(f"{count} columns are called {name!r}. Rename all but one.")
    return [name or f"Unnamed: {index}" for index, name in enumerate(trimmed)]  # as pandas does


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


def _read_delimited(path: Path) -> pl.DataFrame:
    lines = read_lines(path)
    sample = [line for _, line in zip(range(200), lines, strict=False)]
    separator, title_lines, header = _find_header(sample)
    names = _distinct(header)
    source: Path | bytes = path
    if b"\r" in head(path).replace(b"\r\n", b""):  # polars knows no lone carriage returns
        source = "".join([*sample, *lines]).encode()

    def read(**options: Any) -> pl.DataFrame:
        options |= {"separator": separator, "skip_lines": title_lines, "glob": False}
        return pl.read_csv(source, new_columns=names, **options)

    # polars would read the code 007 as the number 7.
    below = csv.reader(sample[title_lines + 1 :], delimiter=separator)
    cells = (cell for row in below for cell in zip(names, row, strict=False))
    codes = {name: pl.String for name, cell in cells if re.fullmatch(_CODE, cell)}
    try:
        frame = read(infer_schema_length=200, schema_overrides=codes or None)
    except pl.exceptions.ComputeError:  # a column changes its type further down
        frame = _read_as_text(read, path, separator, title_lines)
    return _tidy(frame, decimal_comma=separator != ",")


def _read_as_text(read: Any, path: Path, separator: str, title_lines: int) -> pl.DataFrame:
    try:
        return read(infer_schema=False)
    except pl.exceptions.PolarsError:
        rows = csv.reader(read_lines(path), delimiter=separator)
        width = next(len(row) for row in rows if rows.line_num > title_lines)
        for row in rows:
            if len(row) > width:
                raise InputError(
                    f"{path}, line {rows.line_num}: {len(row)} fields under a header of {width}."
                ) from None
        raise


def _find_header(sample: list[str]) -> tuple[str, int, list[str]]:
    """The separator that gives the widest table, the lines above its header, and the header."""

    def split(separator: str) -> tuple[int, list[tuple[int, list[str]]]]:
        reader = csv.reader(sample, delimiter=separator, skipinitialspace=True)
        rows, line = [], 0
        for row in reader:
            if any(cell.strip() for cell in row):
                rows.append((line, row))
            line = reader.line_num
        widths = Counter(len(row) for _, row in rows)
        return max(widths, key=lambda width: (widths[width] * (width > 1), width), default=0), rows

    def agreeing_rows(separator: str) -> tuple[int, int]:
        width, rows = split(separator)
        return sum(len(row) == width > 1 for _, row in rows), width

    separator = max(SEPARATORS, key=agreeing_rows)
    width, rows = split(separator)
    filled = [sum(bool(cell.strip()) for cell in row) for _, row in rows]
    for (line, row), cells in zip(rows, filled, strict=True):
        is_title = cells < max(filled) * 0.75 and cells < max(filled) - 1
        if not is_title and len(row) >= min(width, max(filled)):
            return separator, line, row
    raise InputError("The file has no row of column names.")


def _tidy(frame: pl.DataFrame, decimal_comma: bool) -> pl.DataFrame:
    text = pl.col(pl.String).str.strip_chars().str.replace(f"^'({_FORMULA})", "$1")
    frame = frame.with_columns(text.replace("", None))
    is_blank = frame.select(pl.all_horizontal(pl.all().is_null())).to_series()
    frame = frame.filter(~is_blank) if is_blank.any() else frame
    return pl.DataFrame(
        retyped(column, decimal_comma) if column.dtype == pl.String else column
        for column in frame
        if not (column.name.startswith("Unnamed: ") and column.null_count() == frame.height)
    )


def retyped(text: pl.Series, decimal_comma: bool = False) -> pl.Series:
    """Numbers or booleans if every cell is one, or else the text as it was."""
    first = text.head(1000).drop_nulls().str.to_lowercase()
    if not (first.str.contains(r"^[-+.,\s\de]+$|^(true|false)$") | first.is_in(MISSING)).all():
        return text
    lower = text.str.to_lowercase()
    cells = lower.set(lower.is_in(MISSING).fill_null(False), None)
    if cells.null_count() == len(cells) or cells.str.contains(f"^(?:{_CODE})$").any():
        return text
    if cells.drop_nulls().is_in(["true", "false"]).all():
        return cells == "true"
    cells = _without_thousands_marks(cells)
    if decimal_comma and _has_decimal_commas(cells):
        cells = cells.str.replace(",", ".", literal=True)
    for kind in (pl.Int64, pl.Float64):
        if (parsed := cells.cast(kind, strict=False)).null_count() == cells.null_count():
            return parsed
    return text


def _without_thousands_marks(cells: pl.Series) -> pl.Series:
    """Only where some cell, like 1,234.5 or 1.234.567, shows what the mark is."""
    for mark, point in ((",", r"\."), (r"\.", ","), (r"\s", "[.,]")):
        grouped = rf"^[-+]?[1-9]\d{{0,2}}({mark}\d{{3}})+"
        is_settled = cells.str.contains(rf"{grouped}({point}\d+|{mark}\d{{3}})$")
        fits = ~cells.str.contains(mark) | cells.str.contains(rf"{grouped}({point}\d+)?$")
        if is_settled.any() and fits.all():
            return cells.str.replace_all(mark, "").str.replace(",", ".", literal=True)
    return cells


def _has_decimal_commas(cells: pl.Series) -> bool:
    """True only if some cell settles it: 1,234 alone could be a thousand or just over one."""
    with_comma = cells.filter(cells.str.contains(",", literal=True))
    could_be_thousands = with_comma.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$").all()
    return not could_be_thousands and not cells.str.contains(".", literal=True).any()
