"""Choosing an estimator's threshold from the log."""

import numpy as np

from secondhand.logs.estimators import Estimator, Terms

CANDIDATES = 12
LOWEST_CLIP = 0.5
MODEL_DOUBT = 0.3
"""How far off the model is presumed to be where it takes over, in residual standard deviations.
Settled on simulated logs: less gains a little on average and loses to DR on bad models."""


def candidates(estimator: Estimator, largest_weight: float) -> np.ndarray:
    """Settings that run from trusting the model to trusting the weights alone."""
    if estimator.setting == "blend":
        return np.linspace(0, 1, CANDIDATES)
    top = 1.01 * max(largest_weight, 1)  # clear of a tie, which rounding would break either way
    if estimator.setting == "shrinkage":  # on the scale of squared weights, and never quite off
        return np.geomspace(LOWEST_CLIP, 10 * top, CANDIDATES) ** 2
    return np.geomspace(LOWEST_CLIP, top, CANDIDATES)


def choose(estimator: Estimator, sample: Terms, rows: int) -> float:
    """The setting with the least estimated squared error on a log of `rows` rows like `sample`.

    Bias is measured against the unbiased end of the range. That measure is as noisy as the
    estimate it should improve, so its noise is taken off, and a presumed bias is put in its place.
    """
    sampled = len(sample.weight)
    settings = candidates(estimator, sample.weight.max() * rows / sampled)
    unbiased = estimator.per_row(sample, settings[-1])
    residual = sample.reward - sample.predicted_taken if estimator.handed else sample.reward
    doubt = MODEL_DOUBT**2 * np.mean(residual**2)

    def risk(setting: float) -> float:
        values = estimator.per_row(sample, setting)
        shift = values - unbiased
        seen_bias = max(shift.mean() ** 2 - shift.var() / sampled, 0)
        handed = np.mean(sample.worth * (sample.weight - estimator.kept(sample.weight, setting)))
        return values.var() / rows + seen_bias + doubt * handed**2

    return float(min(settings[::-1], key=risk))  # a tie goes to the less biased
