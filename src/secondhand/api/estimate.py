"""Tell from a log what another policy would have earned."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from secondhand.api import estimate_episodes as episodes
from secondhand.errors import InputError, unknown
from secondhand.files.outputs import check_output
from secondhand.logs.assess import Request, assess
from secondhand.logs.clicks import ClickLog
from secondhand.logs.columns import Columns, locate, names
from secondhand.logs.estimators import ESTIMATORS, Estimator
from secondhand.logs.joining import is_stored, opened
from secondhand.logs.log import Log
from secondhand.logs.opening import open_log
from secondhand.logs.results import EstimateResult
from secondhand.logs.sequential.evidence import ESTIMATORS as FOR_EPISODES
from secondhand.logs.sequential.ordering import is_episode_log
from secondhand.logs.sequential.runs import is_run
from secondhand.logs.source import Source, open_source
from secondhand.logs.verdict import Traits

SAMPLE_CELLS = 2_000_000  # rows times actions, on which models are fitted and thresholds chosen


def estimate(
    log: Any,
    target: Any = None,
    *,
    estimators: str | Sequence[str] = (),
    clip: float | None = None,
    blend: float | None = None,
    shrinkage: float | None = None,
    key: str | Sequence[str] = (),
    by: str | Sequence[str] = (),
    reward_model: Any = None,
    discount: float | None = None,
    horizon: int | None = None,
    q_model: str | None = None,
    demo_map: Any = (),
    seed: int | None = None,
    report: str | Path | None = None,
    **columns: Any,
) -> EstimateResult:
    """Estimate what `target` would earn from `log`: a path, a polars or pandas frame, or episodes.

    `target` is "uniform", a column or column prefix, a file or frame, a saved policy or run, a
    function of a frame, or a scikit-learn classifier; or a list or dict of these, to compare them.
    Left out, it is the log's own `target_` columns. `discount` to `seed` are for episodes, and
    `clip`, `blend`, `shrinkage` and `reward_model` for other logs. Other keywords are those of
    `logs.columns.Columns`.
    """
    given, roles = _by_name(target), Columns.from_keywords(columns)
    if report is not None:
        report = check_output(report, [log, *given.values()], suffixes=(".html", ".htm"))
    given = {name: _as_run(one) for name, one in given.items()}
    settings = {"clip": clip, "blend": blend, "shrinkage": shrinkage}
    sequential: dict[str, Any] = {
        "discount": discount,
        "horizon": horizon,
        "q_model": q_model,
        "seed": seed,
    }

    source = None
    expects_episodes = discount is not None or horizon is not None
    if not (demo_map or episodes.is_recording(log, given, expects_episodes)):
        source = open_source(log)
        given = {name: _open_target(one, source) for name, one in given.items()}
        source = None if episodes.holds_a_recording(source, roles, given) else source
    if names(key) and not any(isinstance(one, pl.DataFrame) for one in given.values()):
        raise InputError("--key does not apply: no target is a file or frame.")

    if source and not is_episode_log(source, roles):
        _refuse(sequential, "the log has no episodes. If it has, name their column with --episode")
        opened_log = open_log(source, roles, reward_model)
        result = _of_decisions(
            opened_log, given, estimators, settings, names(key), names(by), report
        )
    else:
        _refuse({**settings, "reward_model": reward_model}, "the log is one of episodes")
        chosen = tuple(dict.fromkeys(map(_spelt, names(estimators))))
        request = episodes.Request(estimators=chosen, **sequential)
        if source:
            experience = episodes.in_log(source, roles, given, names(key), names(by))
        else:
            _refuse({"by": names(by) or None}, "this is a recording of observations and actions")
            experience = episodes.in_recording(log, roles, demo_map, given)
        result = episodes.estimate_episodes(experience, request, roles, report)
    if report is not None:
        from secondhand.reporting.estimates import write_report

        write_report(result, report)
    return result


def _of_decisions(
    log: Log,
    given: dict[str, Any],
    estimators: str | Sequence[str],
    settings: dict[str, float | None],
    key: tuple[str, ...],
    by: tuple[str, ...],
    report: Path | None,
) -> EstimateResult:
    chosen = tuple(dict.fromkeys(estimator_named(name).name for name in names(estimators)))
    fixed = fixed_settings(chosen or ESTIMATORS, **settings)
    with_model = any(ESTIMATORS[name].handed for name in chosen or ESTIMATORS)
    if log.reward_model is not None and not with_model:
        raise InputError("--reward-model does not apply: none of these estimators uses a model.")
    targets = {name: log.target(one, key) for name, one in given.items()}
    segments = tuple(_segment_column(log, name) for name in by)
    request = Request(estimators=chosen, settings=fixed, by=segments, curves=report is not None)

    log.training = log.sample(SAMPLE_CELLS)
    sample = log.score(log.training, targets, with_model)
    rows, batches = max(log.source.height, len(sample.frame)), iter([sample])
    if len(sample.frame) < rows:
        frames = log.source.batches(log.batch_rows)
        batches = (log.score(frame, targets, with_model) for frame in frames)
    findings = assess(sample, batches, rows, request, traits_of(log, given))
    notes = list(log.source.notes)
    if len(log.training) < log.source.height:
        notes.append(f"Models and thresholds come from {len(log.training):,} rows drawn at random.")
    return EstimateResult.of(
        findings,
        chosen,
        context=log.context_if_used.used,
        left_out=log.context_if_used.left_out,
        user=log.user,
        propensities="estimated" if log.columns.estimate_propensities else "logged",
        unlabelled=log.source.unlabelled,
        notes=notes,
        report=report,
    )


def estimator_named(name: str) -> Estimator:
    if (spelt := _spelt(name)) not in ESTIMATORS:
        if spelt in FOR_EPISODES:
            raise InputError(f"{spelt} is for logs of episodes, with `episode` and `step` columns.")
        raise unknown("estimator", name, ESTIMATORS)
    return ESTIMATORS[spelt]


def fixed_settings(estimators: Any, **given: float | None) -> dict[str, float]:
    """The settings that the user fixed. Shrinkage follows the clip, on its squared scale."""
    fixed = {name: float(value) for name, value in given.items() if value is not None}
    used = {ESTIMATORS[name].setting for name in estimators}
    for name, value in fixed.items():
        if not 0 <= value <= (1 if name == "blend" else math.inf):
            raise InputError(
                f"--{name} must be {'from 0 to 1' if name == 'blend' else '0 or more'}."
            )
        if name not in used and not (name == "clip" and "shrinkage" in used - fixed.keys()):
            raise InputError(f"--{name} does not apply to {', '.join(estimators)}.")
    return {"shrinkage": min(fixed["clip"], 1e9) ** 2, **fixed} if "clip" in fixed else fixed


def traits_of(log: Log, targets: Mapping[str, Any]) -> Traits:
    return Traits(
        is_ranking=log.is_ranking,
        knows_logging=log.knows_logging,
        learned_here=log.learned_here(targets),
    )


def _by_name(target: Any) -> dict[str, Any]:
    if isinstance(target, Mapping):
        return {str(name): one for name, one in target.items()} or {"target": None}
    named: dict[str, Any] = {}
    for one in (target if isinstance(target, list | tuple) else [target]) or [None]:
        if isinstance(one, str) and not Path(one).exists():
            named |= {part: part for part in names(one)}
        else:
            name = (
                str(one)
                if isinstance(one, str | os.PathLike)
                else getattr(one, "__name__", "target")
            )
            named[f"{name} {len(named) + 1}" if name in named else name] = one
    return named


def _spelt(estimator: str) -> str:
    return estimator.lower().replace("-", "_")


def _refuse(settings: dict[str, Any], reason: str) -> None:
    for name in (name for name, value in settings.items() if value is not None):
        raise InputError(f"--{name.replace('_', '-')} does not apply: {reason}.")


def _as_run(given: Any) -> Any:
    """The policy that a run's folder, or a file of one, holds. Anything else as it is."""
    if isinstance(given, str | os.PathLike) and given != "uniform":
        path = Path(given).expanduser()
        if (path / "run.json").is_file() or (path.is_file() and is_stored(path)):
            from secondhand.api.load import load

            return policy if is_run(policy := load(path)) else given
    return given


def _open_target(given: Any, source: Source) -> Any:
    """The log's own columns come before a file of the same name."""
    is_named = isinstance(given, str) and (given.lower() == "uniform" or source.has(given))
    return given if is_named else opened(given)


def _segment_column(log: Log, name: str) -> str:
    column = str(locate(log.source.columns, name))
    if column in log.outcomes:
        raise InputError(
            f"--by {name} would split on what came after the decision, which biases every figure."
        )
    if isinstance(log, ClickLog) and not log.is_per_impression(column):
        raise InputError(
            f"--by {name} varies within an impression. Use a column of the query or user."
        )
    return column
