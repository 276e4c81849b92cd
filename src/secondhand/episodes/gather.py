"""Loading the columns that a selection picked, as one array for each role."""

from collections.abc import Mapping

import numpy as np

from secondhand.episodes.columns import Column, decoding, looks_like_images, naming
from secondhand.episodes.names import numbered
from secondhand.episodes.selection import Pick
from secondhand.errors import InputError

FLAG_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0"), 0.0),
    "": np.nan,
}


def load(columns: Mapping[str, Column], name: str) -> np.ndarray:
    with naming(repr(name)), decoding("it"):
        return np.atleast_1d(columns[name].load())


def numbers(columns: Mapping[str, Column], picks: list[Pick]) -> np.ndarray:
    """The picked columns side by side. A lone column keeps its shape, and is not copied."""
    return _side_by_side({pick.name: _picked(columns, pick) for pick in picks})


def labels(columns: Mapping[str, Column], picks: list[Pick]) -> list[np.ndarray]:
    """Columns that identify or order rows, and so may hold text."""
    found = []
    for name in (name for pick in picks for name in pick.columns):
        values = _one_per_row(load(columns, name), name)
        blank = values == "" if values.dtype.kind == "U" else values != values
        if blank.any():
            raise InputError(f"{name!r} is empty in row {blank.argmax()}, counting from 0")
        found.append(values)
    return found


def series(columns: Mapping[str, Column], picks: list[Pick]) -> np.ndarray:
    return _one_per_row(numbers(columns, picks), ",".join(pick.name for pick in picks))


def flags(columns: Mapping[str, Column], picks: list[Pick]) -> np.ndarray:
    """Ones, zeros and, for blanks, NaN. Of several columns, any may raise the flag."""
    return np.fmax.reduce([_flag(columns, pick) for pick in picks])


def _flag(columns: Mapping[str, Column], pick: Pick) -> np.ndarray:
    plain = len(pick.columns) == 1 and pick.entries is None
    values = load(columns, pick.columns[0]) if plain else _picked(columns, pick)
    values = _one_per_row(values, pick.name)
    if values.dtype.kind in "biuf":
        meanings = values.astype(np.float32)
    else:
        words, places = np.unique(values.astype(str), return_inverse=True)
        meanings = np.array([FLAG_WORDS.get(word.strip().lower(), -1) for word in words])[places]
    odd = (meanings != 0) & (meanings != 1) & ~np.isnan(meanings)
    if odd.any():
        raise InputError(
            f"{pick.name!r} must be true or false, but row {odd.argmax()}, counting from 0, "
            f"holds {str(values[odd.argmax()])!r}"
        )
    return meanings


def _picked(columns: Mapping[str, Column], pick: Pick) -> np.ndarray:
    if all(columns[name].scalar and numbered(name) for name in pick.columns):
        array = _entries(columns, pick.columns)
    else:
        array = _side_by_side({name: _numeric(load(columns, name), name) for name in pick.columns})
    if pick.entries is None:
        return array
    array = array[:, None] if array.ndim == 1 else array
    width = array.shape[-1]
    bounds = [abs(bound) for bound in (pick.entries.start, pick.entries.stop) if bound is not None]
    if max(bounds, default=0) > width or not range(width)[pick.entries]:
        raise InputError(f"{pick.name!r} does not fit a column of {width} entries")
    return array[..., pick.entries]


def _entries(columns: Mapping[str, Column], names: tuple[str, ...]) -> np.ndarray:
    """A vector from a column to each entry, holding only one of them at a time."""
    joined = None
    for place, name in enumerate(names):
        entry = _one_per_row(_numeric(load(columns, name), name), name)
        if joined is None:
            joined = np.zeros((len(entry), len(names)), entry.dtype)
        if len(entry) != len(joined):
            raise InputError(f"{name!r} has {len(entry)} rows, and {names[0]!r} has {len(joined)}")
        joined = joined.astype(np.result_type(joined, entry), copy=False)
        joined[:, place] = entry
    return np.asarray(joined)


def _side_by_side(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    if len(arrays) == 1:
        return next(iter(arrays.values()))
    rows = {name: len(array) for name, array in arrays.items()}
    if len(set(rows.values())) > 1:
        raise InputError(f"columns of different lengths cannot be joined: {rows}")
    for name, array in arrays.items():
        if looks_like_images(array.shape, array.dtype):
            raise InputError(f"{name!r} holds images. Give it an observation key of its own")
    return np.hstack([array.reshape(len(array), array[:1].size) for array in arrays.values()])


def _numeric(array: np.ndarray, name: str) -> np.ndarray:
    if array.dtype.kind in "biuf":
        return array
    for row, value in enumerate(array if array.dtype.kind == "U" else ()):
        try:
            np.where(value == "", "nan", value).astype(float)
        except ValueError:
            raise InputError(
                f"{name!r} must hold numbers, but row {row}, counting from 0, holds {str(value)!r}"
            ) from None
    if array.dtype.kind == "U":
        return np.where(array == "", "nan", array).astype(float)
    raise InputError(f"{name!r} must hold numbers, as many in each row as in the first")


def _one_per_row(array: np.ndarray, name: str) -> np.ndarray:
    if array.size != len(array) or array.dtype == object:
        raise InputError(f"{name!r} must hold one value to a row, and has shape {array.shape}")
    return array.reshape(-1)
