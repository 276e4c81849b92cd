"""Reinforcement learning from experience you already have."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from secondhand.api.load import load as load
    from secondhand.api.train import train as train
    from secondhand.episodes.episode import Episode as Episode
    from secondhand.errors import InputError as InputError

# Imported on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "Episode": "episodes.episode",
    "InputError": "errors",
    "load": "api.load",
    "train": "api.train",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'secondhand' has no attribute {name!r}")
    return getattr(importlib.import_module(f"secondhand.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
