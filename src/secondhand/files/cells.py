"""Names and numbers as people and spreadsheets write them in a table's cells."""

import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from secondhand.errors import InputError

CODE = r"0\d+|\d{19,}"  # digits that would not survive as a number


def column_names(names: Iterable[str]) -> list[str]:
    # polars would take a column called * or ^a$ for a pattern.
    trimmed = [re.sub(r"^(\*|\^.*\$)$", r"[\1]", name.strip()) for name in names]
    for name, count in Counter(trimmed).items():
        if name and count > 1:
            raise InputError(f"{count} columns are called {name!r}. Rename all but one.")
    return [name or f"Unnamed: {index}" for index, name in enumerate(trimmed)]  # as pandas does


def has_codes(cells: pl.Series) -> bool:
    return cells.str.contains(f"^(?:{CODE})$").any()


def plain_numerals(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """With no thousands marks and a point for decimals, where the column shows which is which."""
    cells = _without_thousands_marks(_with_plain_signs(cells))
    if decimal_comma and _has_decimal_commas(cells):
        return cells.str.replace(",", ".", literal=True)
    return cells


def _with_plain_signs(cells: pl.Series) -> pl.Series:
    """Accounts write -1.50 as (1.50) or 1.50-. Among whole numbers, those might be labels."""
    cells = cells.str.replace_all("−", "-", literal=True)
    if not cells.str.contains(r"\d[.,]\d").any():
        return cells
    return cells.str.replace(r"^\((\d[\d.,\s]*)\)$|^(\d[\d.,\s]*)-$", "-${1}${2}")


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
