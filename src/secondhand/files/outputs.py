"""Checking where a result will go before the work that makes it."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from secondhand.errors import InputError


def output_path(given: str | os.PathLike, *suffixes: str) -> Path:
    """Where to write a file of one kind. A slip of the hand cannot then replace other data."""
    path = Path(given).expanduser()
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"{given} must name a file that ends in {' or '.join(suffixes)}.")
    return path


def check_output(out: str | Path, inputs: Iterable[Any], suffixes: tuple[str, ...] = ()) -> Path:
    """`out` as a path, if it is a file that may be written and none of the `inputs`."""
    path = Path(out).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file to write.")
    for given in inputs:
        if isinstance(given, str | os.PathLike) and _holds(Path(given).expanduser(), path):
            raise InputError(f"{path} is an input, and would be lost. Write to another file.")
    return output_path(path, *suffixes) if suffixes else path


def _holds(given: Path, path: Path) -> bool:
    if not (given.exists() and path.exists()):
        return False
    return given.samefile(path.parent if given.is_dir() else path)
