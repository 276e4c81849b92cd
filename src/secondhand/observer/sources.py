"""Telling a behaviour log from recordings, and reading either."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.episodes.assemble import check_alike
from secondhand.episodes.columns import naming
from secondhand.episodes.demo_map import parse_demo_map
from secondhand.episodes.episode import Episode, Recording
from secondhand.episodes.formats.signatures import binary_kind, refuse_impostor
from secondhand.episodes.names import listing, natural
from secondhand.episodes.read import read_episodes
from secondhand.errors import InputError, unknown
from secondhand.files.tables import TABLE_SUFFIXES, is_frame, read_table
from secondhand.observer.columns import Columns
from secondhand.observer.log import Log, places_within, read_actions, written
from secondhand.observer.tables import read_behaviour


def read_log(
    source: Any,
    columns: Columns,
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    recording: bool = False,
    demo_map: Any = (),
    usual: Columns | None = None,
) -> Log:
    """`source` is one or several behaviour logs, or recordings that are one agent each.

    `usual` names the columns to look for where `columns` is silent.
    """
    sources = _by_name(source)
    is_keyed = isinstance(source, Mapping)
    if not (recording or demo_map or is_keyed) and all(map(_is_table, sources.values())):
        return read_behaviour(_stacked(sources), columns, features, ignore, usual)
    if ignore or replace(columns, agent_id=None) != Columns():
        raise InputError("Choose the columns of a recording with --demo-map.")
    recordings = {
        name: one if isinstance(one, Recording) else read_episodes(one, demo_map)
        for name, one in sources.items()
    }
    agents: dict[Any, list[Episode]] = {}
    for name, one in recordings.items():
        ids = _agent_ids(sources[name], columns.agent_id, demo_map) or [name] * len(one.episodes)
        for agent, episode in zip(ids, one.episodes, strict=True):
            agents.setdefault(agent, []).append(episode)
    return _from_episodes(agents, features, list(recordings.values()))


def paths_in(source: Any) -> list[Any]:
    return [one for one in _by_name(source).values() if _is_path(one)]


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_table(source: Any) -> bool:
    if not _is_path(source):
        return is_frame(source)
    path = Path(source).expanduser()
    if not path.is_file():
        return path.suffix.lower() in TABLE_SUFFIXES and not path.exists()
    refuse_impostor(path)
    return binary_kind(path) in (None, "parquet") and path.name != "metadata.json"


def _by_name(source: Any) -> dict[Any, Any]:
    def is_source(one: Any) -> bool:
        holds_episodes = isinstance(one, list) and all(isinstance(x, Episode | dict) for x in one)
        return _is_path(one) or _is_table(one) or holds_episodes or isinstance(one, Recording)

    if isinstance(source, Mapping) and source and all(map(is_source, source.values())):
        return dict(source)
    if isinstance(source, list | tuple) and all(map(is_source, source)):
        if not source:
            raise InputError("Name a behaviour log, or one recording for each agent.")
        return {str(one) if _is_path(one) else place: one for place, one in enumerate(source)}
    return {str(source) if _is_path(source) else "agent": source}


def _stacked(sources: dict[Any, Any]) -> pl.DataFrame:
    frames = {name: read_table(one) for name, one in sources.items()}
    first_name, first = next(iter(frames.items()))
    for name, frame in frames.items():
        if odd := sorted(set(frame.columns) ^ set(first.columns)):
            raise InputError(f"Only one of {first_name} and {name} has {listing(odd)}.")
    return pl.concat(frames.values(), how="diagonal_relaxed")


def _agent_ids(source: Any, key: str | None, demo_map: Any) -> list[str] | None:
    """Each episode's agent, if the recording has an array that says."""
    roles = parse_demo_map(demo_map).roles
    with suppress(*[InputError] * (key is None)):
        found = read_episodes(source, {**roles, "observation": key or "agent_id"})
        return [written(next(iter(one.observations.values()))[0]) for one in found.episodes]
    return None


def _from_episodes(
    agents: dict[Any, list[Episode]], features: Sequence[str], recordings: list[Recording]
) -> Log:
    for recording in recordings:
        with naming(recording.name):
            check_alike([recordings[0].episodes[0], recording.episodes[0]])
    episodes = [episode for own in agents.values() for episode in own]
    for name in features:
        if name not in episodes[0].observations:
            raise unknown("observation key", name, episodes[0].observations)
    lengths = [len(episode) for episode in episodes]
    counts = [len(own) for own in agents.values()]
    agent = np.repeat(np.repeat(np.arange(len(agents)), counts), lengths)
    new_episode = np.zeros(len(agent), bool)
    new_episode[np.cumsum(lengths) - lengths] = True

    taken = np.concatenate([episode.actions for episode in episodes])
    actions, action = read_actions(_squeezed(taken), "The action")
    rewards = [
        np.full(len(one), np.nan) if one.rewards is None else one.rewards for one in episodes
    ]
    keys = {
        "agent_id": pl.Series(list(agents), strict=False).gather(agent),
        "episode": np.repeat(np.concatenate([np.arange(count) for count in counts]), lengths),
        "step": places_within(new_episode),
        "action": pl.Series([*actions, None], dtype=pl.String).gather(action),
    }
    return Log(
        agents=list(agents),
        agent=agent,
        new_episode=new_episode,
        observations={
            name: _squeezed(
                np.concatenate([one.observations[name][: len(one)] for one in episodes])
            )
            for name in features or sorted(episodes[0].observations, key=natural)
        },
        actions=actions,
        action=action,
        reward=np.concatenate(rewards) if any(x.rewards is not None for x in episodes) else None,
        source_row=np.arange(len(agent)),
        keys=pl.DataFrame(keys),
        notes=list(dict.fromkeys(note for one in recordings for note in one.notes)),
    )


def _squeezed(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1) if values.size == len(values) else values
