"""`estimate` on a log of single decisions, or of clicks."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from secondhand.errors import InputError, unknown
from secondhand.logs.assess import Request, assess
from secondhand.logs.clicks import ClickLog
from secondhand.logs.columns import locate, names
from secondhand.logs.estimators import ESTIMATORS, Estimator
from secondhand.logs.log import Log, Scored
from secondhand.logs.results import EstimateResult
from secondhand.logs.sequential.evidence import ESTIMATORS as FOR_EPISODES
from secondhand.logs.source import Source
from secondhand.logs.verdict import Traits

SAMPLE_CELLS = 2_000_000  # rows times actions, on which models are fitted and thresholds chosen


def estimate_decisions(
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
    if log.reward_model is not None and all(one.predicted is None for one in sample.terms.values()):
        raise InputError(
            "--reward-model does not apply: no target gives every action's probability."
        )
    is_more = len(sample.frame) < log.source.height or log.source.place
    whole = (log.source, partial(_scored, log, targets, with_model)) if is_more else None
    findings = assess(sample, request, traits_of(log, given), whole)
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


def _scored(log: Log, targets: dict[str, Any], with_model: bool, part: Source) -> Iterator[Scored]:
    return (log.score(frame, targets, with_model) for frame in part.batches(log.batch_rows))


def estimator_named(name: str) -> Estimator:
    if (spelt := respelt(name)) not in ESTIMATORS:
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
        metric=log.metric if isinstance(log, ClickLog) else None,
        knows_logging=log.knows_logging,
        learned_here=log.learned_here(targets),
    )


def respelt(estimator: str) -> str:
    return estimator.lower().replace("-", "_")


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
