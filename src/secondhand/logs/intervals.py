"""95% intervals: the plain one for variance, and the recommended one that allows for more."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from secondhand.logs.tally import Figure, Tally
from secondhand.reporting.numbers import shown

# Settled on simulated logs, as the least widening that restored coverage under heavy weights.
SKEW_ALLOWANCE = 0.6
SHORTFALL_ALLOWANCE = 0.8
SHORTFALL_BY_CHANCE = 0.5  # standard errors


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{shown(self.value)} ({shown(self.low)} to {shown(self.high)})"

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


@dataclass(frozen=True)
class Spread:
    """How rewards are distributed: all that the recommended interval needs to know of them."""

    deviation: float
    lean: float
    """Third central moment over the second: near 1 for rare clicks, 0 for a fair coin."""

    @classmethod
    def of(cls, reward: np.ndarray) -> "Spread":
        centred = reward - reward.mean()
        variance = float(np.mean(centred**2))
        return cls(variance**0.5, float(centred**2 @ centred) / len(reward) / (variance or 1))


def quantile(tally: Tally) -> float:
    return float(stdtrit(max(tally.units - 1, 1), 0.975))


def plain(tally: Tally, figure: Figure) -> Interval:
    reach = quantile(tally) * tally.error(figure)
    return Interval(figure.value, figure.value - reach, figure.value + reach)


def cautious(
    tally: Tally, value: float, unbiased: Figure, excess: Figure, spread: Spread, paired: bool
) -> Interval:
    """An interval around an `unbiased` figure, stretched if need be to hold the biased `value`.

    `excess` is the mean weight less its known expectation. It corrects the centre, as a control
    variate. A shortfall also means that rows with large weights are missing from the log, so the
    interval widens by what they might have earned. When `paired`, either of two targets may be
    the one with such rows, and both sides widen.
    """
    t, error, excess_error = quantile(tally), tally.error(unbiased), tally.error(excess)
    if math.isinf(error):
        return Interval(value, -math.inf, math.inf)
    slope = tally.covariance(unbiased, excess) / excess_error**2 if excess_error > 1e-7 else 0
    centre = unbiased.value - slope * excess.value
    missing = abs(excess.value) if paired else -excess.value
    shortfall = max(missing - SHORTFALL_BY_CHANCE * excess_error, 0)
    one_heavy_row = (excess_error**2 + (not paired) / tally.units) / max(1 - missing, 0.1)

    def reach(lean: float) -> float:
        lean = abs(lean) if paired else max(lean, 0)
        at_stake = math.hypot(spread.deviation, min(lean, 3 * spread.deviation))
        unseen = SHORTFALL_ALLOWANCE * shortfall * at_stake
        return _score_reach(t, math.hypot(error, unseen), SKEW_ALLOWANCE * lean * one_heavy_row)

    low, high = centre - reach(-spread.lean), centre + reach(spread.lean)
    return Interval(value, min(low, value), max(high, value))


def cautious_for_clicks(tally: Tally, value: float, unbiased: Figure, total: float) -> Interval:
    """As `cautious`, for a sum of weighted clicks, `total`, or a difference of such sums."""
    t, error = quantile(tally), tally.error(unbiased)
    if math.isinf(error):
        return Interval(value, -math.inf, math.inf)
    one_click = error**2 / total if total else 0
    low = unbiased.value - _score_reach(t, error, max(-one_click, 0))
    high = unbiased.value + _score_reach(t, error, max(one_click, 0))
    return Interval(value, min(low, value), max(high, value))


def _score_reach(t: float, error: float, growth: float) -> float:
    """As in Wilson's interval: the d with d = t sqrt(error² + growth d), for a variance that
    would be larger if the truth lay further out."""
    half = t**2 * growth / 2
    return half + math.hypot(half, t * error)
