"""Learn a better policy from a log."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.api.estimate_decisions import estimator_named, fixed_settings, traits_of
from secondhand.errors import InputError, unknown
from secondhand.files.outputs import check_output
from secondhand.logs import splitting
from secondhand.logs.assess import Request, assess
from secondhand.logs.clicks import ClickLog
from secondhand.logs.columns import IMPRESSION, Columns, locate
from secondhand.logs.conclusions import in_words
from secondhand.logs.estimators import Estimator
from secondhand.logs.intervals import Interval
from secondhand.logs.log import Log
from secondhand.logs.opening import open_log
from secondhand.logs.policy import LogPolicy
from secondhand.logs.results import ESTIMATED, Assessment, Bounds, Diagnostics
from secondhand.reporting.numbers import shown

MODELS = ("linear", "neural")
LEARNING_CELLS = 20_000_000  # rows times actions
FEWEST_ROWS = 40
_NOTHING_BETTER = (
    "Found nothing better: the held-back rows do not show a gain over the logged policy."
)


@dataclass(frozen=True, kw_only=True)
class ImproveResult:
    value: Interval
    """On rows that were used neither to fit the policy nor to choose it."""
    logged_value: float
    """On the same rows."""
    difference: Interval | None
    improved: bool
    """Whether the held-back rows show that the policy beats the logged one."""
    summary: str
    estimator: str | None
    """What measured `value`. It does not depend on the objective."""
    bounds: Bounds | None
    objective: str
    model: str
    penalty: float
    imitation: float
    setting: float | None
    rows: int
    learning_rows: int
    held_back_rows: int
    unlabelled: int
    diagnostics: Diagnostics
    context: list[str]
    left_out: dict[str, str]
    user: str | None
    warnings: list[str]
    notes: list[str]
    file: Path | None
    policy: LogPolicy = field(repr=False)


def improve(
    log: Any,
    out: str | Path | None = None,
    *,
    objective: str | None = None,
    model: str | None = None,
    clip: float | None = None,
    blend: float | None = None,
    shrinkage: float | None = None,
    time: str | None = None,
    seed: int = 0,
    reward_model: Any = None,
    **columns: Any,
) -> ImproveResult:
    """Learn a policy, or from clicks a ranker, and measure it on a held-back quarter of `log`.

    `objective` is any differentiable estimator: by default cab_dr, or cab for clicks. `model` is
    "linear" or "neural"; by default both are tried. With `time`, a column, the latest rows are
    held back. Other keywords are those of `logs.columns.Columns`.
    """
    file = None if out is None else check_output(out, [log])
    if model not in (None, *MODELS):
        raise unknown("model", str(model), MODELS)
    if seed < 0:
        raise InputError("--seed must be 0 or more.")
    opened = open_log(log, Columns.from_keywords(columns), reward_model)
    estimator = _objective(objective, opened)
    fixed = fixed_settings([estimator.name], clip=clip, blend=blend, shrinkage=shrinkage)
    if isinstance(opened, ClickLog) and opened.metric == "clicks":
        raise InputError("A ranker learns by --metric dcg or rank; dcg is the nearer to clicks.")
    if len(opened.rewards) > 1:
        raise InputError("improve takes one --reward. Combine them into one column first.")

    frame = opened.sample(LEARNING_CELLS)
    place = _places(opened, frame, time, seed)
    is_held_back = place >= 1 - splitting.HELD_BACK
    is_judged = place[~is_held_back] >= 1 - splitting.HELD_BACK - splitting.CHOOSING
    if len(frame) < FEWEST_ROWS or not (is_held_back.any() and is_judged.any()):
        raise InputError(
            f"The log is too small to split: improve needs {FEWEST_ROWS} rows, from several "
            f"{'times' if time else 'users or impressions'}."
        )
    opened.training, held_back = frame.filter(~is_held_back), frame.filter(is_held_back)
    opened.score(held_back, {}, with_model=False)  # refuse a bad row before the fitting, not after

    from secondhand.logs.search import search_for

    search = search_for(opened, estimator)
    models = [model] if model else list(MODELS[: 1 + bool(opened.encoder.context)])
    weights, winner = search.best(is_judged, models, fixed.get(estimator.setting or ""), seed)
    policy = LogPolicy(
        encoder=opened.encoder,
        weights=weights,
        is_ranker=opened.is_ranking,
        roles=opened.roles,
        fingerprint=opened.fingerprint,
    )
    found = _measure(policy, opened, held_back)
    if file:
        policy.save(file)

    best = found.estimates[str(found.leading)]
    improved = bool(found.recommended and found.difference and found.difference.low > 0)
    unused = max(opened.source.height - len(frame), 0)
    return ImproveResult(
        value=Interval(best.value, best.low, best.high),
        logged_value=found.logged_value,
        difference=found.difference,
        improved=improved,
        summary=_summary(found, improved),
        estimator=found.leading,
        bounds=found.bounds,
        objective=estimator.name,
        **vars(winner),
        rows=opened.source.height,
        learning_rows=len(opened.training),
        held_back_rows=len(held_back),
        unlabelled=opened.source.unlabelled,
        diagnostics=found.diagnostics,
        context=opened.context.used,
        left_out=opened.context.left_out,
        user=opened.user,
        warnings=[
            *[_NOTHING_BETTER] * (not improved),
            *found.warnings,
            *[ESTIMATED] * opened.columns.estimate_propensities,
        ],
        notes=[
            *opened.source.notes,
            *[f"{unused:,} rows, drawn at random, were not used."] * bool(unused),
        ],
        file=file,
        policy=policy,
    )


def _objective(name: str | None, log: Log) -> Estimator:
    estimator = estimator_named(name or ("cab" if log.is_ranking else "cab_dr"))
    if reason := traits_of(log, {}).excludes(estimator.name):
        raise InputError(f"{estimator.name} cannot be the objective: {reason}.")
    # A click's weight is the same for any ranker, so there a jump does no harm.
    if not (estimator.differentiable or log.is_ranking):
        smooth = estimator.name.replace("switch", "cab")
        raise InputError(
            f"{estimator.name} jumps at its threshold, so it has no gradient. Use {smooth}."
        )
    return estimator


def _places(log: Log, frame: pl.DataFrame, time: str | None, seed: int) -> np.ndarray:
    if time is not None:
        column = str(locate(log.source.columns, time))
        log.taken.add(column)
        return splitting.places_in_time(frame, column, IMPRESSION if log.is_ranking else None)
    if isinstance(log, ClickLog) and not log.user and frame[log.query].n_unique() >= 100:
        log.user = log.query  # with queries to spare, measure the ranker on ones it has not met
    return splitting.places_at_random(log.keys(frame), seed)


def _measure(policy: LogPolicy, log: Log, rows: pl.DataFrame) -> Assessment:
    scored = log.score(rows, {"policy": log.target(policy, ())}, with_model=True)
    request = Request(estimators=("cab",) if log.is_ranking else ("cab_dr",))
    return assess(scored, request, traits_of(log, {})).overall[0]


def _summary(found: Assessment, improved: bool) -> str:
    if not (found.recommended and found.difference):
        return f"Found nothing that this log shows to be better. {found.summary}"
    return (
        f"{'Found a better policy' if improved else 'Found nothing better'}. On {found.rows:,} "
        f"held-back rows it earns {found.estimates[found.recommended]}, where the logged policy "
        f"earned {shown(found.logged_value)}. {in_words(found.difference, None)}"
    )
