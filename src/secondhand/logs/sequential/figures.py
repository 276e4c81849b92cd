"""The estimates, with their intervals, that a set of episodes gives for one target and reward."""

import math
import operator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondhand.logs.conclusions import FEWEST_UNITS, within
from secondhand.logs.intervals import Interval, Spread, cautious, plain
from secondhand.logs.results import Diagnostics
from secondhand.logs.sequential.evidence import Evidence
from secondhand.logs.sequential.problem import fitting_reach
from secondhand.logs.tally import Figure, Tally

UNBIASED = ("dr", "weighted_is", "per_decision_is", "trajectory_is")  # the best first


@dataclass(frozen=True)
class Figures:
    evidence: Evidence
    episodes: np.ndarray
    tally: Tally
    """Of every target's columns, so that two can be compared episode by episode."""

    def has(self, name: str) -> bool:
        return self._key(name) in self.tally

    def mean(self, name: str, per: str | None = None) -> Figure:
        return self.tally.ratio(self._key(name), self._key(per) if per else "count")

    @cached_property
    def unbiased(self) -> str | None:
        return next((name for name in UNBIASED if name in self.evidence.estimators), None)

    @cached_property
    def possible(self) -> tuple[float, float]:
        return self.evidence.earning.possible(self.evidence.rewards)

    @cached_property
    def weights(self) -> np.ndarray:
        found = self.evidence.weights
        return found.by_episode[self.episodes] if found else np.zeros(0)

    @property
    def excess(self) -> Figure:
        return self.mean("weight").times(1, plus=-1)

    def estimate(self, name: str) -> Interval:
        if name not in (self.unbiased, "fqe") and self.evidence.earning.is_one_step:
            return plain(self.tally, self.mean(name))  # as for any log of single decisions
        found = self._interval(name, self.mean(name))
        return found if self.tally.units < FEWEST_UNITS else within(found, self.possible)

    def less_logged(self, name: str) -> Interval:
        return self._interval(name, self.mean(name) - self.mean("logged"))

    def less(self, other: "Figures", name: str) -> Interval:
        return self._interval(name, self.mean(name) - other.mean(name), other)

    @cached_property
    def check(self) -> Interval:
        """What held-out episodes earned beyond the model's word, while they followed the target."""
        return plain(self.tally, self.mean("check"))

    @cached_property
    def diagnostics(self) -> Diagnostics:
        weights, total = self.weights, self.weights.sum()
        effective = mean_weight = error = largest = share = math.nan
        if len(weights):
            mean = self.mean("weight")
            mean_weight, error = mean.value, self.tally.error(mean)
            effective = float(total**2 / (weights @ weights or 1))
            largest, share = float(weights.max()), float(weights.max() / (total or 1))
        untried = self.mean("untried").value if self.has("untried") else 0
        return Diagnostics(
            effective_sample_size=effective,
            mean_weight=mean_weight,
            mean_weight_error=error,
            largest_weight=largest,
            largest_share=share,
            handed_to_model=None,
            unsupported=max(untried, self.mean("impossible", "steps").value),
            rewarded_rows=round(self.tally.sum(self._key("rewarded"))),
            independent_units=self.tally.units,
            model_check=self.check if self.has("check") else None,
        )

    def _key(self, name: str) -> tuple[str, str, str]:
        return self.evidence.target, self.evidence.reward, name

    def _interval(self, name: str, figure: Figure, other: "Figures | None" = None) -> Interval:
        if name == "fqe":
            found, share = plain(self.tally, figure), 1.0
        else:
            excess = self.excess - other.excess if other else self.excess
            spread = Spread.of(self.evidence.logged)
            found = cautious(self.tally, figure.value, figure, excess, spread, other is not None)
            share = self.mean("unlogged").value * (name == "dr")  # what rests on the model alone
        if not (share and self.has("fqe")):
            return found
        noise, below, above = self._model_error(other)
        # The same luck moves dr and the model that finishes its episodes, so their errors add.
        joined = math.hypot if name == "fqe" else operator.add
        low = joined(found.value - found.low, share * noise) + share * below
        high = joined(found.high - found.value, share * noise) + share * above
        return Interval(found.value, found.value - low, found.value + high)

    def _model_error(self, other: "Figures | None" = None) -> tuple[float, float, float]:
        """The reach of the fitting's noise, and allowances for its bias, below and above."""
        fitted = self.evidence.fitted
        assert fitted
        replicates, (below, above) = self._replicates, self._allowances
        if other and other.has("fqe"):
            replicates = replicates - other._replicates
            below, above = below + other._allowances[1], above + other._allowances[0]
        return fitting_reach(replicates, fitted.folds), below, above

    @cached_property
    def _replicates(self) -> np.ndarray:
        assert self.evidence.fitted
        return self.evidence.fitted.replicates[:, self.episodes].mean(1)

    @cached_property
    def _allowances(self) -> tuple[float, float]:
        """For the error that held-out episodes show beyond their noise, and for what is a guess."""
        if not self.has("untried"):
            return 0, 0
        assert self.evidence.fitted
        shown = max(abs(self.check.value) - self.tally.error(self.mean("check")), 0)
        guessed = self.mean("untried").value * float(self.evidence.fitted.taken.std())
        return guessed + shown * (self.check.value < 0), guessed + shown * (self.check.value > 0)
