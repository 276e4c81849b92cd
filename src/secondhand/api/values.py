import logging
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import polars as pl

from secondhand.api.load import load
from secondhand.episodes.read import read_episodes
from secondhand.errors import InputError
from secondhand.files.outputs import check_output
from secondhand.files.tables import TABLE_SUFFIXES, is_frame, write_table
from secondhand.logs.actions import Actions
from secondhand.logs.columns import Columns
from secondhand.logs.sequential.log import read_episode_log
from secondhand.settings import Assignments, assignments, whole_number
from secondhand.tasks.spec import Function, TaskSpec
from secondhand.tasks.task import Task
from secondhand.training.tabular.log_steps import as_log
from secondhand.training.tabular.log_values import on_log
from secondhand.training.tabular.prediction import OPTIMAL, Answer, Question
from secondhand.training.tabular.task_values import on_task

logger = logging.getLogger(__name__)

LOG_SUFFIXES = {".csv", ".tsv", ".txt", ".parquet", ".json", ".jsonl", ".ndjson"}


@dataclass(frozen=True, kw_only=True)
class Values:
    states: int
    recipe: str
    discount: float
    start_value: float | None
    """The mean value of the states that episodes start in."""
    mean_return: float | None
    """With a transition table: exactly what `evaluate` would find over endless episodes."""
    largest_error: float | None
    """With a transition table: how far a learned value lies from the exact one, at most."""
    steps: int
    warnings: list[str]
    file: str | None
    table: pl.DataFrame = field(repr=False)
    """What the file holds."""


def values(
    source: Any,
    policy: Any = None,
    *,
    recipe: str = "default",
    set: Assignments = None,
    discount: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    task_arg: Assignments = None,
    reward: Function | None = None,
    demo_map: Any = None,
    **columns: Any,
) -> Values:
    """V of each state under `policy`, and Q unless the recipe learns V alone.

    `source` is a task, a log of episodes, or any recording. `policy` is "uniform", "optimal", a
    run, a table or a function; by default uniform on a task, and for a log the one that acted.
    Other keywords name a log's columns, as for `estimate`.
    """
    changes = assignments(set)
    if discount is not None and changes.setdefault("discount", discount) != discount:
        raise InputError("--discount and --set discount disagree.")
    path = None if out is None else check_output(out, [source, policy], TABLE_SUFFIXES)
    steps = None if steps is None else whole_number("steps", steps, 1)
    question = Question.of(
        _loaded(policy), recipe.lower(), changes, steps, whole_number("seed", seed, 0)
    )
    if _is_task(source):
        Columns.from_keywords(columns).refuse(columns, "this is a task, not a log")
        _refuse(demo_map=demo_map, source="a task")
        with Task(TaskSpec(source, assignments(task_arg), reward=reward)) as task:
            answer = on_task(task, question)
    else:
        _refuse(task_arg=task_arg, source="recorded episodes")
        if demo_map or not _is_log(source):
            recording = read_episodes(source, demo_map or ())
            for note in recording.notes:
                logger.warning("%s", note)
            source = as_log(recording.episodes)
        log = read_episode_log(source, reward=reward, **columns)
        with log.naming_steps():
            answer = on_log(log, question)

    table = _table(answer, with_actions=question.asks_for(OPTIMAL))
    if path:
        write_table(table, path)
    return Values(
        states=len(table),
        recipe=answer.recipe,
        discount=question.discount,
        start_value=answer.start_value,
        mean_return=answer.mean_return,
        largest_error=answer.largest_error,
        steps=answer.steps,
        warnings=answer.warnings,
        file=str(path) if path else None,
        table=table,
    )


def _is_task(source: Any) -> bool:
    if not isinstance(source, str):
        return isinstance(source, gymnasium.Env) or callable(source)
    path = Path(source).expanduser()
    return not path.exists() and (
        ":" in source or not (path.suffix or "/" in source) or source in gymnasium.registry
    )


def _is_log(source: Any) -> bool:
    if isinstance(source, str | PathLike):
        return bool(LOG_SUFFIXES & {suffix.lower() for suffix in Path(source).suffixes})
    return is_frame(source)


def _loaded(policy: Any) -> Any:
    """A run's policy; anything else as it is."""
    if not isinstance(policy, str | PathLike) or policy in ("uniform", "logged", OPTIMAL):
        return policy
    path = Path(policy).expanduser()
    return load(path) if path.is_dir() or path.suffix == ".safetensors" else policy


def _refuse(source: str, **flags: Any) -> None:
    for name in filter(flags.get, flags):
        raise InputError(f"--{name.replace('_', '-')} does not apply to {source}.")


def _table(answer: Answer, with_actions: bool) -> pl.DataFrame:
    added = [pl.Series("value", answer.values, nan_to_null=True)]
    if (table := answer.action_values) is not None:
        for label, column in zip(answer.actions, table.T, strict=True):
            added.append(pl.Series(f"q_{label}", column, nan_to_null=True))
        if with_actions:
            best = (
                np.nan_to_num(table, nan=-np.inf).argmax(1) if answer.best is None else answer.best
            )
            chosen = pl.Series("action", Actions(answer.actions).values[best])
            added.append(chosen.set(added[0].is_null(), None))
    if answer.visits is not None:
        added.append(pl.Series("visits", answer.visits))
    taken = {column.name for column in added} & {*answer.states.columns}
    return answer.states.rename({name: f"state_{name}" for name in taken}).hstack(added)
