"""From the figures to one recommendation, or to the reasons that there is none."""

import math
from dataclasses import dataclass
from functools import cached_property

from secondhand.logs.conclusions import bounds_by_weights, bounds_within, rows_needed, with_summary
from secondhand.logs.results import Assessment, Bounds, Comparison, Estimate
from secondhand.logs.sequential import objections
from secondhand.logs.sequential.evidence import SAMPLED
from secondhand.logs.sequential.figures import UNBIASED, Figures

RESTS_ON_A_MODEL = (
    "The recommended figure comes from a fitted model. It holds only if the state has everything "
    "that decides the next reward and state, and everything that the logged actions depended on."
)


@dataclass(frozen=True)
class Verdict:
    """Weights need no assumption about the state, so a model is preferred only if they fail."""

    figures: Figures
    segment: str | None
    skipped: dict[str, str]

    @cached_property
    def objections(self) -> dict[str, list[str]]:
        """For each estimator that could be recommended, in order of preference."""
        figures, found = self.figures, {}
        always = list(objections.to_everything(figures))
        to_the_model = list(objections.to_the_model(figures)) if figures.has("fqe") else []
        if figures.unbiased:
            leans_on_it = figures.mean("unlogged").value > objections.MOST_GUESSED
            to_weights = objections.to_weights(figures)
            found[figures.unbiased] = [*always, *to_weights, *to_the_model * leans_on_it]
        if "fqe" in figures.evidence.estimators:
            found["fqe"] = [*always, *to_the_model]
        return found

    @cached_property
    def recommended(self) -> str | None:
        return next((name for name, against in self.objections.items() if not against), None)

    @property
    def rows(self) -> int:
        return int(self.figures.evidence.earning.timeline.lengths[self.figures.episodes].sum())

    @cached_property
    def assessment(self) -> Assessment:
        figures, evidence, skipped = self.figures, self.figures.evidence, dict(self.skipped)
        is_weightless = evidence.weights and evidence.weights.are_zero(figures.episodes)
        if "weighted_is" in evidence.estimators and is_weightless:
            skipped["weighted_is"] = "every weight is zero"
        usable = [name for name in evidence.estimators if name not in skipped]
        estimates = {name: Estimate(**vars(figures.estimate(name))) for name in usable}
        leading = self.recommended or next(iter(self.objections))
        difference = figures.less_logged(leading) if self.recommended else None
        needed = rows_needed(self.rows, difference) if difference else None
        found = Assessment(
            target=evidence.target,
            reward=evidence.reward,
            segment=self.segment,
            rows=self.rows,
            estimates=estimates,
            recommended=self.recommended,
            leading=leading,
            summary="",
            logged_value=figures.mean("logged").value,
            difference=difference,
            rows_needed=needed,
            bounds=self._bounds,
            diagnostics=figures.diagnostics,
            skipped=skipped,
            warnings=self._warnings(usable),
            curves={},
        )
        return with_summary(found, self._unit, unseen="rewards")

    def _warnings(self, usable: list[str]) -> list[str]:
        found = [one for against in self.objections.values() for one in against]
        if self.recommended == "fqe":
            found.append(RESTS_ON_A_MODEL)
        elif self.recommended:
            is_one_step = self.figures.evidence.earning.is_one_step
            found = [f"Do not rely on fqe. {one}" for one in found if not is_one_step]
        unlogged = self.figures.mean("unlogged").value
        if unlogged > 0.01 and (sampled := [name for name in usable if name in SAMPLED]):
            found.append(
                f"Only the logged steps count in {', '.join(sampled)}, and episodes were cut off "
                f"with {unlogged:.0%} of their discounted future to come. dr and fqe include it. "
                "To count the same steps in all, set a --horizon."
            )
        return list(dict.fromkeys(found))

    @cached_property
    def _bounds(self) -> Bounds | None:
        """What the log shows, with the worst and the best return for all that it does not."""
        figures, (lowest, highest) = self.figures, self.figures.possible
        against = (one for each in self.objections.values() for one in each)
        if self.recommended or not any(one.startswith("No support") for one in against):
            return None
        if math.isinf(highest - lowest):
            return None
        if figures.has("untried") and figures.evidence.fitter.kind == "table":
            found, unknown = figures.estimate("fqe"), figures.mean("untried").value
            reach = unknown * (highest - lowest)
            return bounds_within(found.low - reach, found.high + reach, figures.possible)
        if figures.has("weight") and not figures.evidence.earning.unlogged.any():
            seen = figures.mean("per_decision_is")
            return bounds_by_weights(figures.tally, seen, figures.excess, figures.possible)
        return None

    @property
    def _unit(self) -> str:
        evidence = self.figures.evidence
        discount, horizon = evidence.earning.discount, evidence.earning.horizon
        per = f"{evidence.reward} per episode"
        per += f" in its first {horizon:,} steps" if horizon and horizon > 1 else ""
        return per + (f", discounted by {discount:g}" if discount < 1 else "")


def compare(one: Verdict, other: Verdict) -> Comparison | None:
    """By the best estimator that both targets have, if they have one in common."""
    both = one.figures.evidence.estimators, other.figures.evidence.estimators
    shared = [name for name in (*UNBIASED, "fqe") if all(name in each for each in both)]
    if not shared:
        return None

    def is_sound(name: str, verdict: Verdict) -> bool:
        judged = name if name == "fqe" else verdict.figures.unbiased
        misses_the_end = verdict.figures.mean("unlogged").value > objections.MOST_GUESSED
        return not (verdict.objections[str(judged)] or (name in SAMPLED and misses_the_end))

    sound = [name for name in shared if is_sound(name, one) and is_sound(name, other)]
    difference = one.figures.less(other.figures, (sound or shared)[0])
    return Comparison(
        target=one.figures.evidence.target,
        against=other.figures.evidence.target,
        reward=one.figures.evidence.reward,
        segment=one.segment,
        difference=difference,
        reliable=bool(sound),
        rows_needed=rows_needed(one.rows, difference) if sound else None,
    )
