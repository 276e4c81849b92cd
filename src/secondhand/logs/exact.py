"""The exact bias and variance of an estimator, in a world whose truth is known."""

from dataclasses import dataclass

import numpy as np

from secondhand.logs.estimators import ESTIMATORS, NO_LIMIT, Terms


@dataclass(frozen=True)
class Error:
    bias: float
    variance: float
    """Of a log with one row; for clicks, of one impression of every query."""

    def mean_squared(self, size: int) -> float:
        return self.bias**2 + self.variance / size


@dataclass(frozen=True)
class World:
    """Equally likely contexts. Every array is contexts by actions."""

    target: np.ndarray
    logging: np.ndarray
    mean_reward: np.ndarray
    reward_variance: np.ndarray
    predicted: np.ndarray

    @property
    def value(self) -> float:
        return float((self.target * self.mean_reward).sum(1).mean())

    def error(
        self, name: str, setting: float = NO_LIMIT, recorded: np.ndarray | None = None
    ) -> Error:
        """`recorded` are the propensities that the log claims, where they are not the true ones.

        SNIPS is a ratio, whose bias depends on the log's size: it gets the large-sample limit.
        """
        estimator, setting = ESTIMATORS[name], min(setting, NO_LIMIT)
        claimed = self.logging if recorded is None else recorded
        weight = np.divide(self.target, claimed, out=np.zeros_like(claimed), where=claimed > 0)
        # An axis for the logged action, so that the formula scores every outcome at once.
        target, logging, predicted = (x[:, None] for x in (self.target, claimed, self.predicted))
        terms = Terms(weight, self.mean_reward, target, logging, predicted, self.predicted)
        outcome = estimator.per_row(terms, setting)
        divisor = weight if estimator.self_normalised else np.ones_like(weight)

        def expected(values: np.ndarray) -> float:
            return float((self.logging * values).sum(1).mean())

        mean = expected(outcome) / expected(divisor)
        noise = estimator.kept(weight, setting) ** 2 * self.reward_variance
        variance = expected((outcome - mean * divisor) ** 2 + noise) / expected(divisor) ** 2
        return Error(mean - self.value, variance)


def click_terms(
    click: np.ndarray, examined: np.ndarray, predicted: np.ndarray, worth: np.ndarray
) -> Terms:
    """An item as a bandit with one action, "look at it", that the user takes with probability
    `examined` and the target always takes. Its weight is then one over that probability.
    """
    weight = np.divide(1, examined, out=np.zeros_like(examined), where=examined > 0)
    always = np.ones((len(click), 1))
    return Terms(
        weight, click, always, examined[:, None], predicted[:, None], examined * predicted, worth
    )


@dataclass(frozen=True)
class ClickWorld:
    """Queries under the position-based model. Every array has one value per query and item."""

    examined: np.ndarray
    attraction: np.ndarray
    """The chance of a click on an item that is looked at."""
    predicted: np.ndarray
    worth: np.ndarray
    queries: int = 1

    @property
    def value(self) -> float:
        return float(self.worth @ self.attraction) / self.queries

    def error(self, name: str, setting: float = NO_LIMIT) -> Error:
        estimator, setting = ESTIMATORS[name], min(setting, NO_LIMIT)
        clicked = self.examined * self.attraction
        terms = click_terms(clicked, self.examined, self.predicted, self.worth)
        mean = estimator.per_row(terms, setting).sum() / self.queries
        per_click = self.worth * estimator.kept(terms.weight, setting) / self.queries
        return Error(float(mean - self.value), float(per_click**2 @ (clicked * (1 - clicked))))
