"""Columns from dicts of arrays, and from lists of dicts at any depth."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from secondhand.episodes.columns import Column, loaded_column


def nested_columns(values: Mapping[Any, Any], prefix: str = "") -> dict[str, Column]:
    """Keys are joined with a slash, whether the dict is outside the lists or inside them."""
    columns = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if isinstance(value, np.ndarray) and value.dtype == object:
            value = value.tolist()
        if isinstance(value, Mapping):
            columns.update(nested_columns(value, f"{name}/"))
        elif _holds_dicts(value):
            keys = dict.fromkeys(inner for entry in _dicts(value) for inner in entry)
            columns.update(nested_columns({k: _pluck(value, k) for k in keys}, f"{name}/"))
        elif value is not None:
            columns[name] = loaded_column(_as_array(value))
    return columns


def _holds_dicts(value: Any) -> bool:
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return isinstance(value, Mapping)


def _dicts(value: Any) -> Iterator[Mapping[Any, Any]]:
    if isinstance(value, list | tuple):
        for entry in value:
            yield from _dicts(entry)
    elif isinstance(value, Mapping):
        yield value


def _pluck(value: Any, key: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_pluck(entry, key) for entry in value]
    return value.get(key, np.nan) if isinstance(value, Mapping) else np.nan


def _as_array(value: Any) -> np.ndarray:
    """An array or, for episodes of different lengths, an array of arrays."""
    try:
        return np.asarray(value)
    except ValueError:
        return np.fromiter(map(_as_array, value), object, len(value))
