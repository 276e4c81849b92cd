"""Learn to predict agents from their recorded behaviour, and apply that to strangers."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, unknown
from secondhand.files.outputs import check_output
from secondhand.files.tables import TABLE_SUFFIXES, write_table
from secondhand.observer import summary
from secondhand.observer.columns import Columns
from secondhand.observer.log import Log, checked_actions, written
from secondhand.observer.observer import Observer
from secondhand.observer.sources import paths_in, read_log
from secondhand.observer.summary import Calibration, Gain, Stage
from secondhand.settings import Assignments, assignments, whole_number

Names = str | Sequence[Any]
DemoMap = Sequence[str] | Mapping[str, Any]

_ALONE = "There is one agent, so stretches of its history were held back as if they were strangers."
_UNTRUSTED = (
    "The network did not clearly beat the counts on held-back agents, so this observer predicts "
    "as the per-person baseline does. More agents would help."
)


@dataclass(frozen=True, kw_only=True)
class ObserveFitResult:
    log_loss: float
    """Nats per row, on agents that the predicting network never saw."""
    baselines: dict[str, float]
    """The same for `per_person`, `pooled` and `uniform`, on the same rows."""
    gain: Gain
    agents: int
    rows: int
    held_back_agents: int
    held_back_rows: int
    actions: list[str]
    features: dict[str, str]
    trust: float
    steps: int
    calibration: list[Calibration]
    by_episodes_seen: list[Stage]
    notes: list[str]
    model: Path | None
    report: Path | None
    seconds: float
    observer: Observer = field(repr=False)
    embeddings: pl.DataFrame = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class ObservePredictResult:
    rows: int
    agents: int
    log_loss: float
    baselines: dict[str, float]
    notes: list[str]
    file: Path | None
    predictions: pl.DataFrame = field(repr=False)
    embeddings: pl.DataFrame = field(repr=False)


def observe_fit(
    log: Any,
    out: str | PathLike | None = None,
    *,
    report: str | PathLike | None = None,
    features: Names = (),
    ignore: Names = (),
    actions: Names = (),
    recording: bool = False,
    demo_map: DemoMap = (),
    set: Assignments = None,
    seed: int = 0,
    **columns: str | None,
) -> ObserveFitResult:
    """Fit an observer to a behaviour log, or to recordings that are one agent each.

    `columns` renames `agent_id`, `episode`, `step`, `action`, `reward` and `time`.
    """
    from secondhand.observer.fitting import FitSettings, fit

    started = time.perf_counter()
    model, page = _outputs(paths_in(log), (out, ()), (report, (".html", ".htm")))
    if model and model.suffix.lower() in TABLE_SUFFIXES:
        raise InputError(f"An observer is not a table, so do not call it {model.name}.")
    settings, seed = _built(FitSettings, "setting", assignments(set)), whole_number("seed", seed, 0)
    chosen = _built(Columns, "argument", columns)
    read = read_log(log, chosen, _names(features), _names(ignore), recording, demo_map)
    if listed := checked_actions(_names(actions), "--actions"):
        read = read.with_actions(listed, "Add it to --actions.")

    observer, held, predicted, steps = fit(read, settings, seed)
    observer = replace(observer, columns=chosen)
    log_loss, baselines = summary.mean_losses(predicted)
    result = ObserveFitResult(
        log_loss=log_loss,
        baselines=baselines,
        gain=summary.gain(predicted, np.cumsum(held.new_agent)),
        agents=len(read.agents),
        rows=len(read),
        held_back_agents=int(held.new_agent.sum()),
        held_back_rows=len(held.action),
        actions=observer.actions,
        features=observer.coding.features,
        trust=observer.trust,
        steps=steps,
        calibration=summary.calibration(predicted.probabilities, held.action),
        by_episodes_seen=summary.stages(predicted, held.new_agent, held.new_episode),
        notes=read.notes + [_ALONE] * (len(read.agents) == 1) + [_UNTRUSTED] * (not observer.trust),
        model=model,
        report=page,
        seconds=0,
        observer=observer,
        embeddings=_embedding_table(read, observer.predict(read).embeddings),
    )
    if model:
        observer.save(model)
    if page:
        from secondhand.reporting.observers import write_report

        write_report(result, page)
    return replace(result, seconds=time.perf_counter() - started)


def observe_predict(
    model: str | PathLike | Observer,
    log: Any,
    out: str | PathLike | None = None,
    *,
    embeddings: str | PathLike | None = None,
    recording: bool = False,
    demo_map: DemoMap = (),
    **columns: str | None,
) -> ObservePredictResult:
    """The probability of each action at each row, from that agent's earlier rows alone."""
    outputs = (out, TABLE_SUFFIXES), (embeddings, TABLE_SUFFIXES)
    file, embedding_file = _outputs([model, *paths_in(log)], *outputs)
    observer = model if isinstance(model, Observer) else load_observer(model)
    chosen, names = _built(Columns, "argument", columns), observer.coding.names
    read = read_log(log, chosen, names, (), recording, demo_map, usual=observer.columns)
    if observer.coding.reward and read.reward is None:
        raise InputError(
            "The observer was fitted with 'reward', which this log lacks. Name that column with "
            "--reward, or fit again with --ignore reward."
        )
    predicted = observer.predict(read)
    in_source_order = np.empty_like(predicted.probabilities)
    in_source_order[read.source_row] = predicted.probabilities
    chances = pl.DataFrame(in_source_order, [f"p_{one}" for one in observer.actions], orient="row")
    log_loss, baselines = summary.mean_losses(predicted)
    result = ObservePredictResult(
        rows=len(read),
        agents=len(read.agents),
        log_loss=log_loss,
        baselines=baselines,
        notes=read.notes,
        file=file,
        predictions=read.keys.drop(chances.columns, strict=False).hstack(chances),
        embeddings=_embedding_table(read, predicted.embeddings),
    )
    for table, path in ((result.predictions, file), (result.embeddings, embedding_file)):
        if path:
            write_table(table, path)
    return result


def load_observer(model: str | PathLike) -> Observer:
    """What `observe fit` saved. Its `watch()` follows one agent a step at a time."""
    return Observer.load(Path(model).expanduser())


def _outputs(inputs: list[Any], *wanted: tuple[Any, tuple[str, ...]]) -> list[Path | None]:
    paths = [None if out is None else check_output(out, inputs, ends) for out, ends in wanted]
    first, second = paths
    if first and second and first.resolve() == second.resolve():
        raise InputError(f"{first} is named for two different results.")
    return paths


def _built(kind: Any, word: str, values: Mapping[str, Any]) -> Any:
    known = [one.name for one in fields(kind)]
    for name in values.keys() - known:
        raise unknown(word, name, known)
    return kind(**values)


def _names(given: Names) -> list[str]:
    """Lists and comma-separated text alike."""
    items = [given] if isinstance(given, str) else given
    return [written(name) for item in items for name in written(item).split(",") if name.strip()]


def _embedding_table(log: Log, embeddings: np.ndarray) -> pl.DataFrame:
    columns = {f"e_{place}": column for place, column in enumerate(embeddings.T)}
    return pl.DataFrame({"agent_id": pl.Series(log.agents, strict=False), **columns})
