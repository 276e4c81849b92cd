"""`estimate` on episodes: a log of them, or a recording in any format."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from secondhand.episodes.demo_map import as_entries
from secondhand.episodes.episode import Recording
from secondhand.episodes.formats.paths import is_lerobot
from secondhand.episodes.formats.signatures import binary_kind
from secondhand.episodes.formats.table import frame_columns
from secondhand.episodes.read import read_episodes
from secondhand.errors import InputError
from secondhand.files.tables import is_frame
from secondhand.logs import shards
from secondhand.logs.columns import Columns, locate, names
from secondhand.logs.joining import opened
from secondhand.logs.results import EstimateResult
from secondhand.logs.sequential.assess import Request, assess
from secondhand.logs.sequential.experience import Experience
from secondhand.logs.sequential.from_log import from_log
from secondhand.logs.sequential.from_recording import from_recording
from secondhand.logs.sequential.log import EpisodeLog, is_continuous
from secondhand.logs.sequential.ordering import EVERY_ENDING, is_episode_log
from secondhand.logs.sequential.runs import is_run
from secondhand.logs.sequential.state import is_named_as_state
from secondhand.logs.source import Source, log_in_folder
from secondhand.spaces import Choices

_TIMED = "The step is part of the state, since rewards, endings or the target depend on it."
_AS_DEMO_MAP = {
    "context": "observation",
    "propensity": "probability",
    **{name: name for name in ("action", "reward", "episode", "step", "terminated")},
}


def is_recording(log: Any, targets: dict[str, Any], is_expected: bool) -> bool:
    """Whether it is known, without reading a table, that this is no log of choices."""
    interfaces = [one.interface for one in targets.values() if is_run(one)]
    if any(one.layout.is_dict or not isinstance(one.bounds, Choices) for one in interfaces):
        return True
    if not isinstance(log, str | os.PathLike):
        is_episodes = isinstance(log, Recording | list | tuple) or hasattr(log, "iterate_episodes")
        return is_episodes or (not is_frame(log) and bool(is_expected or interfaces))
    path = Path(log).expanduser()
    if path.is_file():
        return binary_kind(path) in ("hdf5", "zip") and path.suffix.lower() != ".xlsx"
    has_shards = not is_lerobot(path) and bool(shards.files_at(path))
    has_no_tables = path.is_dir() and not (has_shards or any(path.glob("*.csv*")))
    return has_no_tables or (bool(is_expected or interfaces) and not log_in_folder(path))


def holds_a_recording(source: Source, columns: Columns, targets: dict[str, Any]) -> bool:
    """Whether a table has vectors, or its columns have names that only recordings have."""
    has_run, has_episodes = any(map(is_run, targets.values())), is_episode_log(source, columns)
    if not (has_run or (has_episodes and all(map(callable, targets.values())))):
        return False
    rows = next(source.batches(10_000))
    action = locate(source.columns, columns.action, "action")
    if not (has_episodes and action and (columns.reward or source.has("reward"))):
        return True
    states = frame_columns(
        rows.select([one for one in source.columns if is_named_as_state(one)])
    ).values()
    return is_continuous(rows[action]) or (has_run and not all(one.scalar for one in states))


def in_recording(
    source: Any, columns: Columns, demo_map: Any, targets: dict[str, Any]
) -> Experience:
    others = (field.name for field in fields(columns) if field.name not in _AS_DEMO_MAP)
    columns.refuse(others, "this is a recording of observations and actions")
    if len(columns.reward) > 1:
        raise InputError("A recording has one --reward. Estimate the others separately.")
    named = {role: names(getattr(columns, flag)) for flag, role in _AS_DEMO_MAP.items()}
    if (ending := (columns.terminated or "").lower()) in EVERY_ENDING:
        del named["terminated"]
    entries = [
        *as_entries(demo_map),
        *as_entries({role: one for role, one in named.items() if one}),
    ]
    is_read = isinstance(source, Recording)
    recording = (
        source
        if is_read and not entries
        else read_episodes(source.episodes if is_read else source, entries)
    )
    if ending in EVERY_ENDING:
        episodes = [replace(one, terminated=ending == "all") for one in recording.episodes]
        recording = replace(recording, episodes=episodes)
    return from_recording(recording, {name: opened(one) for name, one in targets.items()})


def in_log(
    source: Source,
    columns: Columns,
    targets: dict[str, Any],
    key: tuple[str, ...],
    by: tuple[str, ...],
) -> Experience:
    for bounds in (one.interface.bounds for one in targets.values() if is_run(one)):
        choices = [str(bounds.to_task(place)) for place in range(bounds.count)]
        source = replace(source, actions=[*source.actions, *choices])
    return from_log(EpisodeLog(source, columns), targets, key, by)


def estimate_episodes(
    experience: Experience, request: Request, columns: Columns, report: Path | None
) -> EstimateResult:
    found = assess(experience, request)
    timeline = experience.timeline
    source = "estimated" if columns.estimate_propensities else "logged"
    return EstimateResult.of(
        found,
        request.estimators,
        context=experience.context.used,
        left_out=experience.context.left_out,
        user=experience.user,
        unlabelled=0,
        notes=[*experience.notes, *[_TIMED] * found.is_timed],
        episodes=len(timeline),
        cut_off=int((~timeline.terminated).sum()),
        discount=found.earning.discount,
        horizon=found.earning.horizon,
        q_model=found.q_model,
        propensities="absent" if experience.propensity is None else source,
        report=report,
    )
