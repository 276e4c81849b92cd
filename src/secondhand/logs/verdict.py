"""From a log's sums to one recommended figure, or to the reason that there is none."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from secondhand.errors import InputError
from secondhand.logs import conclusions
from secondhand.logs.conclusions import FEWEST_UNITS, LEARNED_HERE, rows_needed
from secondhand.logs.estimators import ESTIMATORS, NO_LIMIT
from secondhand.logs.intervals import Interval, Spread, cautious, cautious_for_clicks, plain
from secondhand.logs.results import Assessment, Bounds, Comparison, Diagnostics, Estimate
from secondhand.logs.tally import Figure, Tally

PREFERENCE = ("cab_dr", "dr", "snips", "dr_shrinkage", "switch_dr", "cab", "ips", "switch")
UNBIASED = ("dr", "snips", "ips")


_UNITS = {
    None: "{} per decision",
    "clicks": "{} per impression",
    "dcg": "per impression, as the DCG of {}",
    "rank": "per impression, as minus the summed rank of {}",
}


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What is known of the log besides its numbers."""

    metric: str | None = None
    """What a ranking is measured by; None for a log of decisions."""
    knows_logging: bool = False
    learned_here: frozenset[str] = frozenset()
    """Targets that were fitted on these very rows."""

    @property
    def is_ranking(self) -> bool:
        return self.metric is not None

    def excludes(self, name: str) -> str | None:
        if self.is_ranking and ESTIMATORS[name].control:
            return "clicks do not show what was looked at; ips and cab are its counterparts"
        if self.is_ranking and ESTIMATORS[name].self_normalised:
            return "weights on clicks have no known mean to normalise by"
        return None


@dataclass(frozen=True)
class Plan:
    """What is computed for one target and reward."""

    target: str
    reward: str
    settings: dict[str, float | None]
    skipped: dict[str, str]
    curves: dict[str, list[float]]
    unbiased: str
    is_tuned: bool
    spread: Spread

    @property
    def leading(self) -> str | None:
        order = PREFERENCE if self.is_tuned else (*UNBIASED, *PREFERENCE)
        return next((name for name in order if name in self.settings), None)

    @property
    def computed(self) -> list[tuple[str, float | None]]:
        along_curves = [(name, one) for name, settings in self.curves.items() for one in settings]
        always = [(self.unbiased, None), ("ips", None)]
        return list(dict.fromkeys([*self.settings.items(), *always, *along_curves]))

    def key(self, name: str, setting: float | None = None) -> tuple[Any, ...]:
        return self.target, self.reward, name, setting


@dataclass(frozen=True)
class Reading:
    tally: Tally
    plan: Plan
    traits: Traits
    segment: str | None
    reward_range: tuple[float, float]

    @cached_property
    def assessment(self) -> Assessment:
        plan, skipped = self.plan, dict(self.plan.skipped)
        if self._weightless and "snips" in plan.settings:
            skipped["snips"] = "every weight is zero"
            if len(plan.settings) == 1 and self.segment is None:
                raise InputError("The target never takes a logged action: every weight is zero.")
        usable = {name: one for name, one in plan.settings.items() if name not in skipped}
        estimates = {name: self._estimate(name, setting) for name, setting in usable.items()}
        logged, difference = self._mean("logged"), None
        if plan.leading and not self._weightless:
            estimates[plan.leading] = self._leading_estimate()
            if not self._unsupported:
                difference = self.interval(self.value - logged.value, self.unbiased - logged)
        recommended = None if self.objections else plan.leading
        needed = rows_needed(self.tally.rows, difference) if recommended and difference else None
        found = Assessment(
            target=plan.target,
            reward=plan.reward,
            segment=self.segment,
            rows=self.tally.rows,
            estimates=estimates,
            recommended=recommended,
            leading=plan.leading,
            summary="",
            logged_value=logged.value,
            difference=difference,
            rows_needed=needed,
            bounds=self._bounds,
            diagnostics=self._diagnostics,
            skipped=skipped,
            warnings=[*self.objections, *self._out_of_range(estimates)],
            curves={
                name: [self._estimate(name, setting) for setting in settings]
                for name, settings in plan.curves.items()
            },
        )
        per = _UNITS[self.traits.metric].format(plan.reward)
        return conclusions.with_summary(found, per, unseen="outcomes")

    @property
    def value(self) -> float:
        name = self.plan.leading or self.plan.unbiased
        return self._figure(name, self.plan.settings.get(name)).value

    @property
    def unbiased(self) -> Figure:
        return self._figure(
            self.plan.leading if self.plan.leading in UNBIASED else self.plan.unbiased
        )

    @property
    def excess(self) -> Figure:
        return self._mean("weight").times(1, plus=-1)

    def interval(self, value: float, unbiased: Figure, other: "Reading | None" = None) -> Interval:
        if self.traits.is_ranking:
            return cautious_for_clicks(self.tally, value, unbiased, self.unbiased.value)
        excess = self.excess - other.excess if other else self.excess
        return cautious(self.tally, value, unbiased, excess, self.plan.spread, other is not None)

    @cached_property
    def objections(self) -> list[str]:
        """Every reason not to recommend a figure."""
        found = [self._unsupported or self._too_heavy(), self._overweight(), self._too_little()]
        if self.plan.target in self.traits.learned_here:
            found.append(LEARNED_HERE)
        if self.plan.leading is None:
            found.append(
                "Only biased estimators were asked for. Add dr or ips to get a figure to report."
            )
        return [objection for objection in found if objection]

    def _mean(self, name: str) -> Figure:
        return self.tally.ratio(self.plan.key(name), "count")

    def _figure(self, name: Any, setting: float | None = None) -> Figure:
        is_ratio = ESTIMATORS[name].self_normalised and not self._weightless
        below = self.plan.key("weight") if is_ratio else "count"
        return self.tally.ratio(self.plan.key(name, setting), below)

    @property
    def _weightless(self) -> bool:
        return self.tally.sum(self.plan.key("weight")) == 0

    def _estimate(self, name: str, setting: float | None) -> Estimate:
        found = plain(self.tally, self._figure(name, setting))
        return Estimate(
            found.value, found.low, found.high, math.inf if setting == NO_LIMIT else setting
        )

    def _leading_estimate(self) -> Estimate:
        name = str(self.plan.leading)
        own = self._estimate(name, self.plan.settings[name])
        found = self.interval(own.value, self.unbiased)
        if not self.traits.is_ranking and self.tally.units >= FEWEST_UNITS:
            found = conclusions.within(found, self.reward_range)
        return Estimate(own.value, found.low, found.high, own.setting)

    @cached_property
    def _diagnostics(self) -> Diagnostics:
        tally, key = self.tally, self.plan.key
        total, mean = tally.sum(key("weight")), self._mean("weight")
        return Diagnostics(
            effective_sample_size=total**2 / (tally.sum_of_squares(key("weight")) or 1),
            mean_weight=mean.value,
            mean_weight_error=tally.error(mean),
            largest_weight=float(tally.heaviest(key("weight"))[0]),
            largest_share=float(tally.heaviest(key("share"))[0]) / (total or 1),
            handed_to_model=1 - tally.sum(key("kept")) / total
            if total and key("kept") in tally
            else None,
            unsupported=abs(self._mean("unsupported").value),
            rewarded_rows=round(tally.sum(key("rewarded"))),
            independent_units=tally.units,
        )

    @cached_property
    def _unsupported(self) -> str | None:
        found = self._diagnostics
        if self.traits.is_ranking:
            unseen = "No support: the target ranks items that were not shown, so had no clicks."
            return unseen if found.unsupported > 1e-3 else None
        if found.unsupported > conclusions.most_unsupported(self.traits.knows_logging):
            return (
                f"No support: {found.unsupported:.1%} of the target's choices are actions that the "
                "logging policy never takes there. Any single figure would be a model's guess."
            )
        if self._weightless or 1 - found.mean_weight > max(4 * found.mean_weight_error, 0.02):
            return (
                f"No support: the weights average {found.mean_weight:.3g} where they should "
                f"average 1, so about {1 - found.mean_weight:.0%} of the target's choices are "
                "absent from the log. Wrong propensities or filtered rows would look the same."
            )
        return None

    def _overweight(self) -> str | None:
        found = self._diagnostics
        margin = max(4 * found.mean_weight_error, 0.05)
        if self.traits.is_ranking or found.mean_weight - 1 <= margin:
            return None
        return (
            f"The weights average {found.mean_weight:.3g} instead of 1. Propensities "
            "are wrong, rows were filtered by action, or --actions lacks some actions."
        )

    def _too_heavy(self) -> str | None:
        shares = self.tally.heaviest(self.plan.key("share")).cumsum()
        shares /= self.tally.sum(self.plan.key("weight")) or 1
        if shares[conclusions.a_few(self.tally.rows) - 1] <= 0.5:
            return None
        count = int((shares <= 0.5).sum()) + 1
        return (
            f"A few rows carry most of the weight: {count} of {self.tally.rows:,} hold "
            f"{shares[count - 1]:.0%} of it, and the effective sample size is "
            f"{self._diagnostics.effective_sample_size:.3g}. Log with more exploration."
        )

    def _too_little(self) -> str | None:
        if self.tally.units < FEWEST_UNITS:
            return f"Too little data: an interval needs {FEWEST_UNITS} independent rows or users."
        if self.reward_range[0] == self.reward_range[1]:
            return f"Nothing varies: every {self.plan.reward} is {self.reward_range[0]:g}."
        return None

    def _out_of_range(self, estimates: dict[str, Estimate]) -> list[str]:
        lowest, highest = self.reward_range
        outside = [
            name
            for name, one in estimates.items()
            if not lowest - 1e-9 <= one.value <= highest + 1e-9
        ]
        if self.traits.is_ranking or not outside:
            return []
        return [
            f"Outside the range of the rewards, {lowest:g} to {highest:g}: {', '.join(outside)}. "
            "Weights that do not average 1 in this log can do that; the figures are not clipped."
        ]

    @cached_property
    def _bounds(self) -> Bounds | None:
        """What the log shows, with the worst and best reward seen for all that it does not."""
        if not self._unsupported:
            return None
        seen = self._figure("ips")
        if self.traits.is_ranking:
            found, unseen = plain(self.tally, seen), self._mean("unsupported").value
            return Bounds(found.low + min(unseen, 0), found.high + max(unseen, 0))
        return conclusions.bounds_by_weights(self.tally, seen, self.excess, self.reward_range)


def compare(one: Reading, other: Reading) -> Comparison:
    difference = one.interval(one.value - other.value, one.unbiased - other.unbiased, other)
    reliable = not (one.objections or other.objections)
    return Comparison(
        target=one.plan.target,
        against=other.plan.target,
        reward=one.plan.reward,
        segment=one.segment,
        difference=difference,
        reliable=reliable,
        rows_needed=rows_needed(one.tally.rows, difference) if reliable else None,
    )
