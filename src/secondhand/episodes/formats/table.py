"""Tables with a row to each step: CSV, Parquet and data frames."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from secondhand.episodes.columns import Column, Part, Source
from secondhand.episodes.formats.images import decode_frames
from secondhand.errors import InputError
from secondhand.files.tables import read_table


def read_steps(source: Any, origin: str) -> Source:
    return Source("table", [Part(origin, frame_columns(read_table(source)))])


def frame_columns(frame: pl.DataFrame, prefix: str = "") -> dict[str, Column]:
    columns = {}
    for series in frame:
        name = prefix + series.name
        if holds_pictures(series.dtype):
            columns[name] = Column(partial(pictures, series), image=True)
        elif isinstance(series.dtype, pl.Struct):
            columns.update(frame_columns(series.struct.unnest(), f"{name}/"))
        else:
            scalar = not (series.dtype.is_nested() or _holds_written_lists(series))
            columns[name] = Column(partial(_values, series), scalar, _holds_pixels(series.dtype))
    return columns


def holds_pictures(dtype: Any) -> bool:
    """Image files in cells, bare or in the struct that Hugging Face datasets write."""
    return dtype == pl.Binary or (isinstance(dtype, pl.Struct) and "bytes" in dtype.to_schema())


def pictures(series: pl.Series) -> np.ndarray:
    files = series if series.dtype == pl.Binary else series.struct.field("bytes")
    if files.has_nulls():
        raise InputError("its images are not stored in the table. Leave it out with --demo-map")
    return decode_frames(files.to_list())


def _holds_pixels(dtype: Any) -> bool:
    depth = 0
    while isinstance(dtype, pl.List | pl.Array):
        depth, dtype = depth + 1, dtype.inner
    return depth >= 3 or (depth == 2 and dtype == pl.UInt8)


def _holds_written_lists(series: pl.Series) -> bool:
    if series.dtype != pl.String:
        return False
    # A tuple has a comma. A lone number in parentheses is a spreadsheet's negative.
    return series.drop_nulls().head(1).str.contains(r"^\s*(\[|\(.*,)").any()


def _values(series: pl.Series) -> np.ndarray:
    """The column as an array, with NaN or "" for its empty cells."""
    if _holds_written_lists(series):
        series = _parse_lists(series)
    if series.dtype.is_nested():
        return _vectors(series)
    if series.dtype.is_temporal():
        series = series.to_physical()
    if series.dtype.is_decimal() or series.null_count() == len(series):
        series = series.cast(pl.Float64)
    if series.dtype == pl.Boolean and series.has_nulls():
        series = series.cast(pl.Float32)
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        return series.to_numpy()
    return series.cast(pl.String).fill_null("").to_numpy().astype(str)


def _parse_lists(series: pl.Series) -> pl.Series:
    """Cells such as `[0.1, 0.2]` or `[0.1 0.2]`, which a CSV gets from lists and arrays."""
    words = series.str.replace_all(r"np\.\w+\(", "(").str.extract_all(r"[^\s,;\[\]()]+")
    parsed = words.cast(pl.List(pl.Float64), strict=False)
    unreadable = parsed.list.drop_nulls().list.len() != words.list.len()
    if unreadable.any():
        row = unreadable.arg_true()[0]
        raise InputError(f"row {row}, counting from 0, is not a list of numbers: {series[row]!r}")
    return parsed


def _vectors(series: pl.Series) -> np.ndarray:
    if series.dtype == pl.Array and not series.has_nulls():
        array = series.to_numpy()
        if array.dtype != object:
            return array
    lists = series.arr if series.dtype == pl.Array else series.list
    widths = lists.len().fill_null(0).to_numpy()
    filled = widths > 0
    if not filled.any():
        return np.full((len(series), 1), np.nan)
    width = widths[filled.argmax()]
    if (odd := filled & (widths != width)).any():
        row = odd.argmax()
        raise InputError(f"row {row}, counting from 0, has {widths[row]} entries, not {width}")
    entries = _values((series if filled.all() else series.filter(filled)).explode())
    entries = entries.reshape(-1, width, *entries.shape[1:])
    if filled.all():
        return entries
    padded = np.full((len(series), *entries.shape[1:]), np.nan, np.result_type(entries, np.float32))
    padded[filled] = entries
    return padded
