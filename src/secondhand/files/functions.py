"""Importing the user's own code, named as `module:attribute`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from secondhand.errors import InputError, unknown


def import_user_module(name: str) -> ModuleType:
    """Import `name`, looking in the working folder too."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return importlib.import_module(name)
    except Exception as error:
        raise InputError(f"Could not import {name!r}: {type(error).__name__}: {error}") from error


def import_function(reference: str) -> Any:
    module_name, _, name = reference.partition(":")
    if not (module_name and name):
        raise InputError(f"Name a function as module:function, not {reference!r}.")
    module = import_user_module(module_name)
    if not callable(getattr(module, name, None)):
        public = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise unknown(f"function in {module_name}", name, public)
    return getattr(module, name)
