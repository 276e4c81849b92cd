"""Reinforcement learning from experience you already have."""

import importlib
from typing import TYPE_CHECKING, Any

from secondhand.tasks.shipped import register_when_wanted as _register_tasks

if TYPE_CHECKING:
    from secondhand.api.check_state import check_state as check_state
    from secondhand.api.clicks import clicks as clicks
    from secondhand.api.clone import clone as clone
    from secondhand.api.decide import decide as decide
    from secondhand.api.demos import check_demos as check_demos
    from secondhand.api.demos import record_demos as record_demos
    from secondhand.api.estimate import estimate as estimate
    from secondhand.api.evaluate import evaluate as evaluate
    from secondhand.api.export import export as export
    from secondhand.api.improve import improve as improve
    from secondhand.api.load import load as load
    from secondhand.api.observe import load_observer as load_observer
    from secondhand.api.observe import observe_fit as observe_fit
    from secondhand.api.observe import observe_predict as observe_predict
    from secondhand.api.report import report as report
    from secondhand.api.sweep import sweep as sweep
    from secondhand.api.train import resume as resume
    from secondhand.api.train import train as train
    from secondhand.api.values import values as values
    from secondhand.episodes.episode import Episode as Episode
    from secondhand.episodes.read import read_episodes as read_episodes
    from secondhand.errors import InputError as InputError
    from secondhand.papers.reproduce import reproduce as reproduce

# Imported on first use, so that a command pays only for the libraries it needs.
_HOMES = {
    "Episode": "episodes.episode",
    "InputError": "errors",
    "check_demos": "api.demos",
    "check_state": "api.check_state",
    "clicks": "api.clicks",
    "clone": "api.clone",
    "decide": "api.decide",
    "estimate": "api.estimate",
    "evaluate": "api.evaluate",
    "export": "api.export",
    "improve": "api.improve",
    "load": "api.load",
    "load_observer": "api.observe",
    "observe_fit": "api.observe",
    "observe_predict": "api.observe",
    "read_episodes": "episodes.read",
    "record_demos": "api.demos",
    "report": "api.report",
    "reproduce": "papers.reproduce",
    "resume": "api.train",
    "sweep": "api.sweep",
    "train": "api.train",
    "values": "api.values",
}

__all__ = list(_HOMES)

_register_tasks()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'secondhand' has no attribute {name!r}")
    return getattr(importlib.import_module(f"secondhand.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
