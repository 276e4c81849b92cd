"""Importance sampling over episodes. Each estimate is the mean of one value per episode.

Weights are products of many ratios, so they are kept as logarithms.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondhand.logs.sequential.experience import Return

_LARGEST = 200.0  # only wrong propensities get this far, and its square must still be finite


@dataclass(frozen=True)
class Weights:
    earning: Return
    logarithm: np.ndarray
    """By step, of the product of the ratios up to and including its own."""

    @classmethod
    def of(cls, ratio: np.ndarray, earning: Return) -> "Weights":
        with np.errstate(divide="ignore"):
            logarithms = np.log(np.where(earning.counts, ratio, 1))
        return cls(earning, earning.timeline.so_far(logarithms))

    @cached_property
    def by_step(self) -> np.ndarray:
        return np.exp(self.logarithm.clip(max=_LARGEST))

    @property
    def by_episode(self) -> np.ndarray:
        """The weight where a coin with the discount's odds stops the episode. Its mean is 1."""
        stopping = 1 - self.earning.onward
        stopping[self.earning.timeline.last] = 1
        return self.per_decision(stopping)

    def are_zero(self, episodes: np.ndarray) -> bool:
        """From the first step on. Weights that are only too small to write are not."""
        return bool(np.isneginf(self.logarithm[self.earning.timeline.first[episodes]]).all())

    def select(self, episodes: np.ndarray) -> tuple["Weights", np.ndarray]:
        timeline, steps = self.earning.timeline.select(episodes)
        earning = Return(timeline, self.earning.discount, self.earning.horizon)
        return Weights(earning, self.logarithm[steps]), steps

    def trajectory(self, reward: np.ndarray) -> np.ndarray:
        timeline = self.earning.timeline
        return self.by_step[timeline.last] * timeline.total(self.earning.worth * reward)

    def per_decision(self, reward: np.ndarray) -> np.ndarray:
        """No action is blamed for a reward that came before it."""
        return self.earning.timeline.total(self.earning.worth * self.by_step * reward)

    def weighted(self, reward: np.ndarray) -> np.ndarray:
        """Per decision, with each time's weights divided by their mean over all episodes.

        An episode that is over keeps its last weight and earns 0. Each episode's value is the
        estimate plus its influence on it, so that their spread allows for the division.
        """
        timeline, time = self.earning.timeline, self.earning.time
        final, times = self.logarithm[timeline.last], timeline.longest
        over = np.logaddexp.accumulate(_log_sums(final, timeline.lengths, times + 1))[:-1]
        total = np.logaddexp(_log_sums(self.logarithm, time, times), over)
        total[np.isinf(total)] = np.inf  # no weight is left: such a time adds nothing
        share, earned = np.exp(self.logarithm - total[time]), self.earning.worth * reward
        mean = np.bincount(time, share * earned)
        influence = timeline.total(share * (earned - mean[time]))
        for sign in (1, -1):  # what the others went on to earn, and this one diluted
            with np.errstate(divide="ignore"):
                parts = np.append(np.log((sign * mean).clip(min=0)) - total, -np.inf)
            afterwards = np.logaddexp.accumulate(parts[::-1])[::-1]
            influence -= sign * np.exp(final + afterwards[timeline.lengths])
        return mean.sum() + len(timeline) * influence


def _log_sums(logarithms: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    largest = np.full(groups, -1e300)
    np.maximum.at(largest, group, logarithms)
    with np.errstate(divide="ignore"):
        return largest + np.log(np.bincount(group, np.exp(logarithms - largest[group]), groups))
