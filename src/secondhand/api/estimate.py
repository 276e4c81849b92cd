"""Tell from a log what another policy would have earned."""

import os
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import polars as pl

from secondhand import workers
from secondhand.api import estimate_episodes as episodes
from secondhand.api.estimate_decisions import estimate_decisions, respelt
from secondhand.errors import InputError
from secondhand.files.outputs import check_output
from secondhand.logs.clicks import is_click_log
from secondhand.logs.columns import Columns, names
from secondhand.logs.joining import is_stored, opened
from secondhand.logs.opening import open_log
from secondhand.logs.results import EstimateResult
from secondhand.logs.sequential.ordering import is_episode_log
from secondhand.logs.sequential.runs import is_run
from secondhand.logs.source import Source, open_source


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
    ray: str | None = None,
    **columns: Any,
) -> EstimateResult:
    """Estimate what `target` would earn from `log`: a path, a polars or pandas frame, or episodes.

    `target` is "uniform", a column or column prefix, a file or frame, a saved policy or run, a
    function of a frame, or a scikit-learn classifier; or a list or dict of these, to compare them.
    Left out, it is the log's own `target_` columns. `discount` to `seed` are for episodes, and
    `clip`, `blend`, `shrinkage` and `reward_model` for other logs. With `ray`, that cluster reads a
    log of Parquet files. Other keywords are those of `logs.columns.Columns`.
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

    has_decisions = source is not None and not is_episode_log(source, roles)
    if not (source and has_decisions and source.shards) or is_click_log(source, roles):
        _refuse({"ray": ray}, "only a Parquet log of single decisions can be shared out")

    if source and has_decisions:
        _refuse(sequential, "the log has no episodes. If it has, name their column with --episode")
        with nullcontext() if ray is None else workers.opened(ray) as source.place:
            opened_log = open_log(source, roles, reward_model)
            result = estimate_decisions(
                opened_log, given, estimators, settings, names(key), names(by), report
            )
    else:
        _refuse({**settings, "reward_model": reward_model}, "the log is one of episodes")
        chosen = tuple(dict.fromkeys(map(respelt, names(estimators))))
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
