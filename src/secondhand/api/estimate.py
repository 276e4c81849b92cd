"""Tell from a log what another policy would have earned."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError, unknown
from secondhand.files.outputs import check_output
from secondhand.logs.assess import Findings, Request, assess
from secondhand.logs.clicks import ClickLog
from secondhand.logs.columns import Columns, locate, names
from secondhand.logs.estimators import ESTIMATORS, Estimator
from secondhand.logs.joining import opened
from secondhand.logs.log import Log
from secondhand.logs.opening import open_log
from secondhand.logs.policy import LogPolicy
from secondhand.logs.results import Assessment, Comparison
from secondhand.logs.verdict import Traits

SAMPLE_CELLS = 2_000_000  # rows times actions, on which models are fitted and thresholds chosen
ESTIMATED = (
    "These figures rest on estimated propensities. They hold only if the context has everything "
    "that the logging policy used, and the intervals do not allow for errors in that fit."
)


@dataclass(frozen=True, kw_only=True)
class EstimateResult(Assessment):
    """The first target and reward on the whole log, and everything else that was asked for."""

    results: list[Assessment]
    """One per target and reward."""
    segments: list[Assessment]
    comparisons: list[Comparison]
    context: list[str]
    left_out: dict[str, str]
    user: str | None
    propensities: str
    """Either "logged" or "estimated"."""
    unlabelled: int
    """Events in the file that have no outcome, and so are not among `rows`."""
    notes: list[str]
    report: Path | None
    weights: np.ndarray = field(repr=False)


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
    report: str | Path | None = None,
    **columns: Any,
) -> EstimateResult:
    """Estimate the mean reward of `target` from `log`, a path or a polars or pandas frame.

    `target` is "uniform", a column or column prefix, a file or frame, a saved policy, a function
    of a frame, or a scikit-learn classifier; or a list or dict of these, to compare them. Left
    out, it is the log's own `target_` columns. Other keywords are those of `logs.columns.Columns`.
    """
    chosen = tuple(dict.fromkeys(estimator_named(name).name for name in names(estimators)))
    settings = fixed_settings(chosen or ESTIMATORS, clip=clip, blend=blend, shrinkage=shrinkage)
    with_model = any(ESTIMATORS[name].handed for name in chosen or ESTIMATORS)
    if reward_model is not None and not with_model:
        raise InputError("--reward-model does not apply: none of these estimators uses a model.")
    given = _by_name(target)
    if report is not None:
        report = check_output(report, [log, *given.values()], suffixes=(".html", ".htm"))

    opened_log = open_log(log, Columns.from_keywords(columns), reward_model)
    given = {name: _open_target(one, opened_log) for name, one in given.items()}
    if names(key) and not any(isinstance(one, pl.DataFrame) for one in given.values()):
        raise InputError("--key does not apply: no target is a file or frame.")
    targets = {name: opened_log.target(one, names(key)) for name, one in given.items()}
    segments = tuple(_segment_column(opened_log, name) for name in names(by))
    request = Request(estimators=chosen, settings=settings, by=segments, curves=report is not None)

    opened_log.training = opened_log.sample(SAMPLE_CELLS)
    sample = opened_log.score(opened_log.training, targets, with_model)
    rows, batches = max(opened_log.source.height, len(sample.frame)), iter([sample])
    if len(sample.frame) < rows:
        frames = opened_log.source.batches(opened_log.batch_rows)
        batches = (opened_log.score(frame, targets, with_model) for frame in frames)
    findings = assess(sample, batches, rows, request, traits_of(opened_log, given))
    result = _result(findings, opened_log, chosen, report)
    if report is not None:
        from secondhand.reporting.estimates import write_report

        write_report(result, report)
    return result


def estimator_named(name: str) -> Estimator:
    spelt = name.lower().replace("-", "_")
    if spelt not in ESTIMATORS:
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
    policies = {name: one for name, one in targets.items() if isinstance(one, LogPolicy)}
    learned_here = (name for name, one in policies.items() if one.fingerprint == log.fingerprint)
    return Traits(
        is_ranking=log.is_ranking,
        knows_logging=log.knows_logging,
        learned_here=frozenset(learned_here),
    )


def _by_name(target: Any) -> dict[str, Any]:
    if isinstance(target, Mapping):
        return {str(name): one for name, one in target.items()} or {"target": None}
    named: dict[str, Any] = {}
    for one in (target if isinstance(target, list | tuple) else [target]) or [None]:
        if isinstance(one, str) and not Path(one).is_file():
            named |= {part: part for part in names(one)}
        else:
            name = (
                str(one)
                if isinstance(one, str | os.PathLike)
                else getattr(one, "__name__", "target")
            )
            named[f"{name} {len(named) + 1}" if name in named else name] = one
    return named


def _open_target(given: Any, log: Log) -> Any:
    """The log's own columns come before a file of the same name."""
    is_named = isinstance(given, str) and (given.lower() == "uniform" or log.source.has(given))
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


def _result(
    findings: Findings, log: Log, asked: tuple[str, ...], report: Path | None
) -> EstimateResult:
    first, is_estimated = findings.overall[0], log.columns.estimate_propensities
    warnings = [*first.warnings, *[ESTIMATED] * is_estimated]
    warnings += [
        f"{name} was left out: {why}." for name, why in first.skipped.items() if name in asked
    ]
    for other in findings.overall[1:]:
        warnings += [f"{other.target}, {other.reward}: {one}" for one in other.warnings]
    notes = list(log.source.notes)
    if len(log.training) < log.source.height:
        notes.append(f"Models and thresholds come from {len(log.training):,} rows drawn at random.")
    return EstimateResult(
        **{**vars(first), "warnings": warnings},
        results=findings.overall,
        segments=findings.segments,
        comparisons=findings.comparisons,
        context=log.context_if_used.used,
        left_out=log.context_if_used.left_out,
        user=log.user,
        propensities="estimated" if is_estimated else "logged",
        unlabelled=log.source.unlabelled,
        notes=notes,
        report=report,
        weights=findings.weights,
    )
