"""One pass over a log: every estimator, for every target, reward and segment."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.logs import threshold
from secondhand.logs.estimators import ESTIMATORS, NO_LIMIT, Terms
from secondhand.logs.intervals import Spread
from secondhand.logs.log import Scored
from secondhand.logs.results import Assessment, Findings
from secondhand.logs.source import Source
from secondhand.logs.tally import Tally
from secondhand.logs.verdict import Plan, Reading, Traits, compare

MOST_SEGMENTS = 200
CURVES = ("cab_dr", "cab", "switch", "clipped_ips")

Scorer = Callable[[Source], Iterable[Scored]]
Tallies = dict[str | None, Tally]
"""By segment, and None for all."""


@dataclass(frozen=True, kw_only=True)
class Request:
    estimators: tuple[str, ...] = ()
    """Empty for all that apply."""
    settings: dict[str, float] = field(default_factory=dict)
    """Those of clip, blend and shrinkage that the user fixed."""
    by: tuple[str, ...] = ()
    curves: bool = False


def assess(
    sample: Scored, request: Request, traits: Traits, whole: tuple[Source, Scorer] | None = None
) -> Findings:
    """Thresholds are chosen on `sample`; the estimates come from the `whole` log, if it is more."""
    rows = whole[0].height if whole else len(sample.frame)
    plans = [_plan(pair, terms, rows, request, traits) for pair, terms in sample.terms.items()]
    tallies: Tallies = defaultdict(Tally)
    if whole is None:
        _count(sample, plans, request.by, tallies)
    else:
        source, score = whole
        for part in source.over_parts(partial(_tallied, score, plans, request.by)):
            for segment, tally in part.items():
                tallies[segment].absorb(tally)
            _refuse_too_many(len(tallies) - 1, request.by)

    overall, segments, comparisons = list[Assessment](), list[Assessment](), []
    ranges = tallies[None].extremes
    for segment in [None, *sorted(filter(None, tallies))]:
        readings = [
            Reading(tallies[segment], plan, traits, segment, ranges[plan.reward]) for plan in plans
        ]
        (segments if segment else overall).extend(one.assessment for one in readings)
        pairs = (
            two for two in combinations(readings, 2) if two[0].plan.reward == two[1].plan.reward
        )
        comparisons += [compare(later, earlier) for earlier, later in pairs]
    return Findings(overall, segments, comparisons, next(iter(sample.terms.values())).weight)


def _plan(
    pair: tuple[str, str], sample: Terms, rows: int, request: Request, traits: Traits
) -> Plan:
    wanted = request.estimators or [name for name in ESTIMATORS if not traits.excludes(name)]
    reasons = {name: traits.excludes(name) or ESTIMATORS[name].lacks(sample) for name in wanted}
    skipped = {name: reason for name, reason in reasons.items() if reason}
    usable = [ESTIMATORS[name] for name in wanted if name not in skipped]
    if not usable:
        raise InputError(f"This log cannot give {wanted[0]}: {skipped[wanted[0]]}.")

    settings: dict[str, float | None] = {}
    for estimator in usable:
        if estimator.setting in request.settings:
            settings[estimator.name] = min(request.settings[estimator.setting], NO_LIMIT)
        else:
            settings[estimator.name] = estimator.setting and threshold.choose(
                estimator, sample, rows
            )
    curves = {
        name: threshold.candidates(ESTIMATORS[name], sample.weight.max()).tolist()
        for name in CURVES
        if request.curves and name in settings
    }
    unbiased = "ips" if traits.is_ranking else "snips" if sample.predicted is None else "dr"
    is_tuned = "clip" not in request.settings
    return Plan(*pair, settings, skipped, curves, unbiased, is_tuned, Spread.of(sample.reward))


def _tallied(score: Scorer, plans: list[Plan], by: tuple[str, ...], part: Source) -> Tallies:
    tallies: Tallies = defaultdict(Tally)
    for batch in score(part):
        _count(batch, plans, by, tallies)
    return tallies


def _count(batch: Scored, plans: list[Plan], by: tuple[str, ...], tallies: Tallies) -> None:
    columns = _columns(batch, plans)
    parts: list[tuple[str | None, slice | np.ndarray]] = [(None, slice(None))]
    parts += segments_of(batch.frame, by)
    _refuse_too_many(len({*tallies, *(name for name, _ in parts)}) - 1, by)
    for segment, rows in parts:
        tally = tallies[segment]
        users = None if batch.users is None else batch.users[rows]
        tally.add({key: column[rows] for key, column in columns.items()}, users)
        for plan in plans:
            terms = batch.terms[plan.target, plan.reward]
            tally.keep_heaviest(plan.key("share"), columns[plan.key("weight")][rows])
            tally.keep_heaviest(plan.key("weight"), terms.weight[rows])
            tally.keep_extremes(plan.reward, terms.reward[rows])


def _columns(batch: Scored, plans: list[Plan]) -> dict[Hashable, np.ndarray]:
    """Every per-row value whose sum some figure needs."""
    columns: dict[Hashable, np.ndarray] = {"count": batch.counts}
    for plan in plans:
        terms = batch.terms[plan.target, plan.reward]
        values = {
            "weight": terms.weight,
            "logged": batch.logged[plan.reward],
            "unsupported": batch.unsupported[plan.target],
        }
        if clip := plan.settings.get(plan.leading or ""):
            values["kept"] = ESTIMATORS[str(plan.leading)].kept(terms.weight, clip)
        columns |= {plan.key(name): batch.counts * value for name, value in values.items()}
        columns[plan.key("rewarded")] = (terms.reward != 0).astype(float)
        for name, setting in plan.computed:
            columns[plan.key(name, setting)] = batch.counts * ESTIMATORS[name].per_row(
                terms, setting
            )
    return columns


def segments_of(frame: pl.DataFrame, by: tuple[str, ...]) -> list[tuple[str, np.ndarray]]:
    if not by:
        return []
    text = (pl.col(name).cast(pl.String).fill_null("(missing)") for name in by)
    label = pl.concat_str(text, separator=", ").replace("", "(missing)").alias("label")
    groups = frame.select(label).with_row_index("row").group_by("label").agg("row")
    _refuse_too_many(len(groups), by)
    return [(name, groups["row"][at].to_numpy()) for at, name in enumerate(groups["label"])]


def _refuse_too_many(segments: int, by: tuple[str, ...]) -> None:
    if segments > MOST_SEGMENTS:
        raise InputError(
            f"--by {','.join(by)} makes over {MOST_SEGMENTS} segments. Group its values."
        )
