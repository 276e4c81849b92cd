"""What a command hands back to be printed."""

import dataclasses
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any


@dataclasses.dataclass(frozen=True)
class Reply:
    result: Any
    """The API's result, a dataclass. Its fields are the JSON keys, except those with repr=False."""
    lines: list[Any]
    """The same for a person: plain strings, never read as markup, or rich renderables."""

    def json(self) -> str:
        return json.dumps(_plain(self.result))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        shown = (field.name for field in dataclasses.fields(value) if field.repr)
        return {name: _plain(getattr(value, name)) for name in shown}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None  # JSON has no NaN
    return _plain(value.tolist()) if hasattr(value, "tolist") else value
