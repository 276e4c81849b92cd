"""Finding a column by name. Apart from `tables`, so that --help does not wait for polars."""

from collections.abc import Iterable

from secondhand.errors import InputError


def find_column(columns: Iterable[str], name: str) -> str | None:
    """The column called `name`, in whatever letter case the file has it."""
    matches = [column for column in columns if column.casefold() == name.casefold()]
    if name in matches:
        return name
    if len(matches) > 1:
        raise InputError(f"Columns {matches[0]!r} and {matches[1]!r} could both be {name!r}.")
    return matches[0] if matches else None
