"""Declaring settings, and reading `key=value` pairs as users type them."""

import ast
import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from secondhand.errors import InputError, unknown

Assignments = Mapping[str, Any] | Iterable[str] | str | None

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def setting(
    default: Any, meaning: str, low: float = 0, high: float = math.inf, needs: str = ""
) -> Any:
    """A field of a `Settings`. It does nothing unless every condition in `needs` holds."""
    details = {"meaning": meaning, "low": low, "high": high, "needs": needs.split()}
    return dataclasses.field(default=default, metadata=details)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Fields are converted to their declared types and checked against their ranges."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            given = getattr(self, field.name)
            try:
                value = _converted(given, field.type, field.metadata["low"], field.metadata["high"])
            except ValueError as error:
                raise InputError(f"{field.name} must be {error}, not {given!r}.") from None
            object.__setattr__(self, field.name, value)


def whole_number(name: str, value: Any, low: int, high: float = math.inf) -> int:
    return int(number(name, value, low, high, int))


def number(name: str, value: Any, low: float, high: float = math.inf, kind: type = float) -> float:
    """One given as an argument, checked as a setting would be."""
    try:
        return _converted(value, kind, low, high)
    except ValueError as error:
        raise InputError(f"{name} must be {error}, not {value!r}.") from None


def assignments(given: Assignments) -> dict[str, Any]:
    """A mapping as it is, or `key=value` strings with each value read as a Python literal."""
    if given is None or isinstance(given, Mapping):
        return dict(given or {})
    return {key: literal(value) for key, value in pairs(given, "key=value")}


def pairs(given: Iterable[str] | str, form: str) -> Iterator[tuple[str, str]]:
    """Each text split at its first equals sign. `form` shows how one should look."""
    for text in [given] if isinstance(given, str) else given:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"Expected {form}, not {text!r}.")
        yield key, value


def literal(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _converted(value: Any, kind: Any, low: float, high: float) -> Any:
    """Raises ValueError with a description of what was wanted."""
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (inner,) = (option for option in options if option is not NoneType)
        try:
            return None if value is None else _converted(value, inner, low, high)
        except ValueError as error:
            raise ValueError(f"none or {error}") from None
    if origin is Literal:
        if not isinstance(value, str) or value.lower() not in options:
            raise ValueError(f"one of {', '.join(options)}")
        return value.lower()
    if origin is tuple:
        items = value if isinstance(value, list | tuple) and value else [value]
        return tuple(_converted(item, options[0], low, high) for item in items)
    if kind is bool:
        if value not in (True, False):
            raise ValueError("true or false")
        return bool(value)
    return _number(value, kind, low, high)


def _number(value: Any, kind: type, low: float, high: float) -> Any:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    is_whole = is_number and (isinstance(value, Integral) or float(value).is_integer())
    if not ((is_whole if kind is int else is_number) and low <= value <= high):
        span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise ValueError(f"a {'whole ' * (kind is int)}number {span}")
    return kind(value)


def one_of(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if (choice := str(value).lower()) not in choices:
        raise unknown(name, value, choices)
    return choice
