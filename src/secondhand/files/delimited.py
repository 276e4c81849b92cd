"""Delimited text: finding its separator and its header, and reading the rows below."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import polars as pl

from secondhand.errors import InputError
from secondhand.files.cells import CODE, column_names, has_codes

SEPARATORS = ",;\t|"
SAMPLE_LINES = 200


def read_delimited(path: Path, head: bytes, lines: Iterator[str]) -> tuple[pl.DataFrame, str]:
    """The table and its separator. `head` and `lines` are the file's first bytes and its text."""
    sample = [*islice(lines, SAMPLE_LINES)]
    separator, title_lines, header = _find_header(sample)
    names = column_names(header)
    text: Iterable[str] = chain(sample, lines)
    source: Path | bytes = path
    if b"\r" in head.replace(b"\r\n", b""):  # polars knows no lone carriage returns
        text = list(text)
        source = "".join(text).encode()

    def read(**options: Any) -> pl.DataFrame:
        options |= {"separator": separator, "skip_lines": title_lines, "glob": False}
        return pl.read_csv(source, new_columns=names, **options)

    # polars would read the code 007 as the number 7, and one may come anywhere among whole numbers.
    as_text = _digit_columns(names, csv.reader(sample[title_lines + 1 :], delimiter=separator))
    try:
        overrides = dict.fromkeys(as_text, pl.String) or None
        frame = read(infer_schema_length=SAMPLE_LINES, schema_overrides=overrides)
    except pl.exceptions.ComputeError:  # a column changes its type further down
        try:
            frame = read(infer_schema=False)
        except pl.exceptions.PolarsError:
            _refuse_long_rows(path, text, separator, title_lines)
            raise
    return frame.with_columns([_whole_unless_codes(frame[name]) for name in as_text]), separator


def _digit_columns(names: list[str], rows: Iterable[list[str]]) -> list[str]:
    """Those that hold a code, or only whole numbers."""
    columns = zip(names, zip_longest(*rows, fillvalue=""), strict=False)
    return [
        name
        for name, cells in columns
        if "".join(cells).isdigit() or re.search(f"^(?:{CODE})$", "\n".join(cells), re.MULTILINE)
    ]


def _whole_unless_codes(text: pl.Series) -> pl.Series:
    whole = text.cast(pl.Int64, strict=False)
    is_whole = whole.null_count() == text.null_count() and not has_codes(text)
    return whole if is_whole else text


def _refuse_long_rows(path: Path, text: Iterable[str], separator: str, title_lines: int) -> None:
    rows = csv.reader(text, delimiter=separator)
    width = next(len(row) for row in rows if rows.line_num > title_lines)
    for row in rows:
        if len(row) > width:
            raise InputError(
                f"{path}, line {rows.line_num}: {len(row)} fields under a header of {width}."
            ) from None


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
