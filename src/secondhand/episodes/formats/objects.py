"""Demonstrations that are passed in Python."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from secondhand.episodes import names
from secondhand.episodes.columns import Part, Source
from secondhand.episodes.episode import Episode, Start
from secondhand.episodes.formats import minari
from secondhand.episodes.formats.nested import nested_columns
from secondhand.errors import InputError
from secondhand.spaces import PLAIN_KEY

ORIGIN = "the demonstrations passed in"


def read_object(source: Any, files: ExitStack) -> Source:
    if hasattr(source, "iterate_episodes"):
        chosen = [int(number) for number in source.episode_indices]
        return minari.read_minari(Path(source.storage.data_path), files, chosen)
    if _is_frame(source):
        from secondhand.episodes.formats.table import read_steps

        return read_steps(source, ORIGIN)
    if isinstance(source, Mapping):
        return Source("Python", [Part(ORIGIN, nested_columns(source))])
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        return Source("Python", [_episode(source)])
    entries = list(source)
    if entries and all(map(_is_one_step, entries)):
        steps = nested_columns({"": entries})
        return Source("Python", [Part(ORIGIN, {name[1:]: c for name, c in steps.items()})])
    return Source("Python", map(_episode, entries))


def _is_frame(source: Any) -> bool:
    return any(hasattr(type(source), mark) for mark in ("columns", "collect_schema"))


def _is_one_step(entry: Any) -> bool:
    """A dict is a step if its reward or action is one number, or it has one flat observation."""
    if not isinstance(entry, Mapping):
        return False
    values = {names.folded(str(key)): value for key, value in entry.items()}
    if any(np.isscalar(values.get(name)) for name in (*names.ROLES["reward"], *names.ACTION)):
        return True
    if values.keys() & names.ROLES["reward"]:
        return False
    observation = values.get(PLAIN_KEY, values.get("obs"))
    return _is_flat(observation) and _is_flat(values.get("action"))


def _is_flat(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple) or np.ndim(value) > 0
    return is_sequence and len(value) > 0 and np.isscalar(value[0])


def _episode(entry: Any) -> Part:
    if isinstance(entry, Episode | Mapping):
        fields = dict(vars(entry) if isinstance(entry, Episode) else entry)
        start = fields.pop("start") if isinstance(fields.get("start"), Start) else None
        return Part(ORIGIN, nested_columns(fields), one_episode=True, start=start)
    if hasattr(entry, "terminations"):
        return minari.episode_part(ORIGIN, vars(entry))
    if _is_frame(entry):
        return next(iter(read_object(entry, ExitStack()).parts))
    raise InputError(
        f"Cannot read demonstrations from an object of type {type(entry).__name__}. Give a path, "
        "a data frame, a Minari dataset, or a list of Episodes or of dicts of arrays."
    )
