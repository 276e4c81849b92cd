"""Every estimator's value for each episode, for one target and one reward."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondhand.logs.sequential.experience import Experience, Return
from secondhand.logs.sequential.fitting import Fitter
from secondhand.logs.sequential.problem import Fitted
from secondhand.logs.sequential.weighting import Weights

SAMPLED = ("trajectory_is", "per_decision_is", "weighted_is")
MODELLED = ("dr", "fqe")
ESTIMATORS = (*SAMPLED, *MODELLED)
NEARNESS = 0.25  # of an action's spread: within it, a logged action passes for the target's


def lacks(estimator: str, experience: Experience, target: str) -> str | None:
    """Why an estimator cannot be computed, if it cannot."""
    if estimator != "fqe" and experience.is_continuous:
        return "continuous actions never match the target's exactly"
    if estimator != "fqe" and experience.propensity is None:
        return "the log has no propensities"
    if estimator in MODELLED and experience.targets[target].ndim == 1:
        return "the target's probability of every action is not known"
    return None


@dataclass(frozen=True, kw_only=True)
class Evidence:
    fitter: Fitter
    target: str
    reward: str
    estimators: list[str]
    logged: np.ndarray
    """By episode, what it earned."""

    @property
    def earning(self) -> Return:
        return self.fitter.earning

    @property
    def rewards(self) -> np.ndarray:
        return self.fitter.experience.rewards[self.reward]

    @cached_property
    def unusual_rewards(self) -> int:
        return int((self.rewards != np.median(self.rewards)).sum())

    @cached_property
    def weights(self) -> Weights | None:
        return None if self._ratio is None else Weights.of(self._ratio, self.earning)

    @cached_property
    def fitted(self) -> Fitted | None:
        """The model behind `fqe`. Where no step follows another, that is a model of the reward."""
        if self._given and self.earning.is_one_step:
            return self._given
        if "fqe" in self.estimators or ("dr" in self.estimators and not self._given):
            return self.fitter.fit(self.target, self.reward)
        return None

    def columns(self, episodes: np.ndarray) -> dict[str, np.ndarray]:
        """By name, a value for each of these episodes, whose mean is the figure of that name."""
        columns = {name: values[episodes] for name, values in self._by_episode.items()}
        if self.weights and "weighted_is" in self.estimators:
            weights, steps = self.weights.select(episodes)
            columns["weighted_is"] = weights.weighted(self.rewards[steps])
        return columns

    @cached_property
    def _by_episode(self) -> dict[str, np.ndarray]:
        timeline, worth = self.earning.timeline, self.earning.worth
        impossible = self.fitter.experience.impossible.get(self.target, 0)
        columns = {
            "logged": self.logged,
            "unlogged": self.earning.unlogged,
            "steps": timeline.total(worth),
            "impossible": timeline.total(worth * impossible),
            "rewarded": timeline.total(1.0 * (self.rewards != 0)),
        }
        if weights := self.weights:
            columns["ratio"] = timeline.total(worth * self._ratio)
            columns["weight"] = weights.by_episode
            columns["trajectory_is"] = weights.trajectory(self.rewards)
            columns["per_decision_is"] = weights.per_decision(self.rewards)
            if "dr" in self.estimators and (model := self._given or self.fitted):
                columns["dr"] = doubly_robust(weights, self.rewards, model)
        if fitted := self.fitted:
            followed = doubly_robust(Weights.of(self._trace, self.earning), self.rewards, fitted)
            columns["fqe"] = fitted.start
            columns["check"] = followed - fitted.value[timeline.first]
            if fitted.unsupported is not None:
                columns["untried"] = fitted.unsupported
        return columns

    @cached_property
    def _chance(self) -> np.ndarray:
        """By step, that the target would have taken the logged action."""
        target, action = self.fitter.experience.targets[self.target], self.fitter.experience.action
        return target if target.ndim == 1 else target[np.arange(len(action)), action]

    @cached_property
    def _ratio(self) -> np.ndarray | None:
        experience = self.fitter.experience
        if experience.is_continuous or experience.propensity is None:
            return None
        return self._chance / experience.propensity

    @property
    def _trace(self) -> np.ndarray:
        """How far to follow each logged action, in testing a model on episodes it has not seen.

        Any trace leaves a true model's values as they are, on average. These never exceed 1, so
        that the test is quiet: Retrace's, tree backup's, or a measure of nearness.
        """
        experience = self.fitter.experience
        if not experience.is_continuous:
            return self._chance if self._ratio is None else self._ratio.clip(max=1)
        gaps = experience.action - experience.targets[self.target][: len(experience.action)]
        spread = NEARNESS * experience.action.std(0) + 1e-6
        return np.exp(-0.5 * np.mean((gaps / spread) ** 2, axis=1, dtype=float))

    @cached_property
    def _given(self) -> Fitted | None:
        experience, timeline = self.fitter.experience, self.earning.timeline
        if not set(MODELLED) & set(self.estimators):
            return None
        if (predicted := experience.predicted().get(self.reward)) is None:
            return None
        value = np.full(len(timeline.time), np.nan)
        value[: timeline.steps] = (
            experience.targets[self.target][: timeline.steps] * predicted
        ).sum(1)
        start, taken = (
            value[timeline.first],
            predicted[np.arange(timeline.steps), experience.action],
        )
        return Fitted(value=value, taken=taken, start=start, replicates=start[None], folds=1)


def doubly_robust(weights: Weights, reward: np.ndarray, model: Fitted) -> np.ndarray:
    """The model's value at the start, plus its weighted errors on the way."""
    surprises = weights.earning.surprises(reward, model.value, model.taken)
    return model.value[weights.earning.timeline.first] + weights.per_decision(surprises)


def logged_returns(fitter: Fitter, reward: str, with_model: bool) -> np.ndarray:
    """What each episode earned. A model finishes those that were cut off, as for the target."""
    earning, rewards = fitter.earning, fitter.experience.rewards[reward]
    if not with_model or earning.unlogged.mean() < 1e-4:
        return earning.timeline.total(earning.worth * rewards)
    return doubly_robust(Weights(earning, 0 * earning.worth), rewards, fitter.fit_logged(reward))
