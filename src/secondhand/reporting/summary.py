"""One figure for several seeds, after Agarwal et al. (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 2000
LEAST_SEEDS = 3


@dataclass(frozen=True)
class Summary:
    """The interquartile mean, with its 95% percentile bootstrap interval if the seeds allow."""

    value: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, scores: Sequence[float | None]) -> "Summary | None":
        if not scores or None in scores:
            return None
        values = np.sort(np.array(scores, float))
        if len(values) < LEAST_SEEDS:
            return cls(float(interquartile_mean(values)), None, None)
        resampled = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
        low, high = np.quantile(interquartile_mean(resampled), [0.025, 0.975]).tolist()
        return cls(float(interquartile_mean(values)), low, high)


def interquartile_mean(values: np.ndarray) -> np.ndarray:
    """Along the last axis, without the lowest and the highest quarter, each rounded down."""
    count = values.shape[-1]
    return np.sort(values)[..., count // 4 : count - count // 4].mean(axis=-1)
