"""How good predictions were, as plain numbers for a report."""

from dataclasses import dataclass

import numpy as np

from secondhand.observer.log import places_within
from secondhand.observer.observer import Predictions

BINS = 10


@dataclass(frozen=True)
class Gain:
    """Nats per row by which the observer beat the per-person baseline, with a 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Calibration:
    """The predictions within one band of probability, over all actions."""

    predicted: float
    observed: float
    count: int


@dataclass(frozen=True)
class Stage:
    """Log-losses on the rows that had this many earlier episodes, up to the next stage's."""

    episodes_seen: int
    rows: int
    observer: float
    per_person: float
    pooled: float


def mean_losses(predicted: Predictions) -> tuple[float, dict[str, float]]:
    """The observer's, and the baselines'. NaN if no row's action is known."""
    known = ~np.isnan(predicted.losses["observer"])
    means = {
        name: float(own[known].mean()) if known.any() else np.nan
        for name, own in predicted.losses.items()
    }
    uniform = float(np.log(predicted.probabilities.shape[1]))
    return means.pop("observer"), {**means, "uniform": uniform}


def gain(predicted: Predictions, agent: np.ndarray) -> Gain:
    """Agents differ far more than rows do, so the interval counts agents."""
    from scipy.special import stdtrit

    gains = predicted.losses["per_person"] - predicted.losses["observer"]
    known = ~np.isnan(gains)
    value = float(gains[known].mean()) if known.any() else np.nan
    groups = np.unique(agent[known], return_inverse=True)[1]
    departures = np.bincount(groups, gains[known] - value)
    if (count := len(departures)) < 2:
        return Gain(value, np.nan, np.nan)
    reach = stdtrit(count - 1, 0.975) * departures.std(ddof=1) * count**0.5 / known.sum()
    return Gain(value, float(value - reach), float(value + reach))


def calibration(probabilities: np.ndarray, action: np.ndarray) -> list[Calibration]:
    probabilities, action = probabilities[action >= 0], action[action >= 0]
    bands = np.minimum(probabilities * BINS, BINS - 1).astype(np.intp)
    counts = np.bincount(bands.ravel(), minlength=BINS)
    expected = np.bincount(bands.ravel(), probabilities.ravel(), BINS)
    taken = np.bincount(bands[np.arange(len(action)), action], minlength=BINS)
    return [
        Calibration(float(expected[band] / count), float(taken[band] / count), count)
        for band, count in enumerate(counts.tolist())
        if count
    ]


def stages(predicted: Predictions, new_agent: np.ndarray, new_episode: np.ndarray) -> list[Stage]:
    """At 0, 1, 2, 4, 8, ... episodes seen."""
    seen = places_within(new_agent[new_episode])[np.cumsum(new_episode) - 1]
    stage = np.where(seen > 0, 2 ** np.log2(np.maximum(seen, 1)).astype(int), 0)
    stage[np.isnan(predicted.losses["observer"])] = -1
    return [
        Stage(
            int(start),
            int((stage == start).sum()),
            **{name: float(own[stage == start].mean()) for name, own in predicted.losses.items()},
        )
        for start in np.unique(stage[stage >= 0])
    ]
