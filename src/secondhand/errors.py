"""Failures that the user can put right. The command prints them without a traceback."""

import difflib
import importlib
import traceback
from collections.abc import Iterable, Sequence
from types import ModuleType


class InputError(ValueError):
    """A task, file or setting cannot be used; the message says why and what to change."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    by_lower_case = {option.lower(): option for option in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_lower_case[nearest[0]]!r}?")
    if 0 < len(by_lower_case) <= 40:
        return InputError(
            f"Unknown {kind} {name!r}. Choose from: {', '.join(by_lower_case.values())}."
        )
    return InputError(f"Unknown {kind} {name!r}.")


def failure(doing: str, error: Exception) -> InputError:
    """An exception from the user's own code, as one message that says where it was raised."""
    where = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {error}"
    return InputError(f"{doing} raised {cause} ({where.filename}, line {where.lineno})")


def listed(names: Sequence[str], most: int = 20) -> str:
    """For a message, which must stay short however many there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def install_hint(extra: str) -> str:
    return f'run `pip install ".[{extra}]"` in your clone of secondhand'


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install the extra that holds it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"This needs {error.name}: {install_hint(extra)}.") from error
