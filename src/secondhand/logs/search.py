"""Fitting several candidate policies, and keeping the one that does best on other rows."""

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import product
from typing import Any

import jax
import numpy as np

from secondhand.errors import InputError
from secondhand.files.stored import Arrays
from secondhand.files.tables import numbers
from secondhand.logs import learning
from secondhand.logs.clicks import ClickLog
from secondhand.logs.columns import IMPRESSION
from secondhand.logs.estimators import ESTIMATORS, NO_LIMIT, Estimator
from secondhand.logs.log import Log
from secondhand.logs.policy import score
from secondhand.logs.threshold import MODEL_DOUBT
from secondhand.logs.tidy import TidyLog

logger = logging.getLogger(__name__)

HIDDEN = {"linear": 0, "neural": learning.HIDDEN_UNITS}


@dataclass(frozen=True)
class Candidate:
    model: str
    penalty: float
    imitation: float
    setting: float | None


class Search(ABC):
    """Works on the log's `training` rows. Every objective is judged by the same estimator."""

    learner: learning.Learner
    restraints: tuple[tuple[float, float], ...]
    """Pairs of a penalty on the weights and a bonus for imitation, most cautious first."""
    example_rows: np.ndarray
    """A row of each example, where an example is a decision or an impression."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    @abstractmethod
    def data(self, setting: float) -> Any: ...

    @abstractmethod
    def judge(self, weights: Arrays, is_judged: np.ndarray) -> float: ...

    def evidence(self, examples: np.ndarray) -> int:
        return len(examples)

    def best(
        self, is_judged: np.ndarray, models: list[str], fixed: float | None, seed: int
    ) -> tuple[Arrays, Candidate]:
        """The winner is fitted again, on the rows that judged it too."""
        fitting = np.flatnonzero(~is_judged[self.example_rows])
        settings = self._settings(len(fitting)) if fixed is None else [min(fixed, NO_LIMIT)]
        candidates = [
            Candidate(model, penalty, imitation, setting)
            for model, (penalty, imitation), setting in product(models, self.restraints, settings)
        ]

        def fit(candidate: Candidate, examples: np.ndarray) -> Arrays:
            setting, hidden = candidate.setting or 0.0, HIDDEN[candidate.model]
            penalty = candidate.penalty / self.evidence(examples)  # a prior: more data, less pull
            knobs = learning.Knobs(penalty, candidate.imitation, setting)
            return self.learner.fit(self.data(setting), examples, hidden, knobs, seed)

        logger.info("Fitting %d candidates on %s examples", len(candidates), f"{len(fitting):,}")
        winner = max(candidates, key=lambda one: self.judge(fit(one, fitting), is_judged))
        return fit(winner, np.arange(len(self.example_rows))), winner

    def _settings(self, examples: int) -> list[Any]:
        clips = [examples**0.25, examples**0.5]
        by_kind = {"clip": clips, "shrinkage": [clip**2 for clip in clips], "blend": [0.3, 0.7]}
        return by_kind.get(self.estimator.setting or "", [None])


def search_for(log: Log, estimator: Estimator) -> Search:
    if isinstance(log, ClickLog):
        return RankerSearch(log, estimator)
    assert isinstance(log, TidyLog)
    return PolicySearch(log, estimator)


class PolicySearch(Search):
    restraints = ((1.0, 1.0), (3.0, 0.0), (0.1, 0.0))

    def __init__(self, log: TidyLog, estimator: Estimator) -> None:
        super().__init__(estimator)
        decisions, name = log.decisions(log.training), log.rewards[0]
        propensity, logging = log.logging(decisions)
        if estimator.needs_logging and logging is None:
            raise InputError(f"{estimator.name} needs logging_<action> columns; cab_dr needs none.")
        reward = numbers(log.training[name], decisions.rows)
        if not (scale := reward.std()):
            raise InputError(f"Every {name} is {reward[0]:g}: there is nothing to learn from.")
        above_worst = reward - reward.min()
        taken = decisions.action[:, None] == np.arange(len(log.actions))
        self.example_rows = np.arange(len(reward))
        self._inputs = log.encoder(log.training)
        # Centred, because IPS gains by favouring every logged action when rewards are all positive.
        self._data: dict[str, Any] = {
            "row": self.example_rows,
            "taken": taken,
            "allowed": np.ones_like(taken) if decisions.allowed is None else decisions.allowed,
            "propensity": propensity,
            "count": log.row_weights(log.training),
            "reward": (reward - reward.mean()) / scale,
            "paid": above_worst / above_worst.mean(),
            "predicted": (log.predictions(decisions)[name] - reward.mean()) / scale,
        } | ({"logging": logging} if estimator.needs_logging else {})
        self._on_device = jax.device_put(self._data)
        # A self-normalised batch is not the self-normalised log, so its batches are made large.
        size = min(len(reward), 16_384 if estimator.self_normalised else 1024)
        inputs = jax.device_put(self._inputs)
        self.learner = learning.Learner(learning.bandit_gain, estimator.name, inputs, size)

    def data(self, setting: float) -> Any:
        return self._on_device

    def judge(self, weights: Arrays, is_judged: np.ndarray) -> float:
        rows = {name: array[is_judged] for name, array in self._data.items()}
        scores = np.where(rows["allowed"], score(weights, self._inputs.take(is_judged)), -np.inf)
        target = scores.argmax(1)[:, None] == np.arange(scores.shape[1])
        terms = learning.bandit_terms(target, rows)
        clip = len(self.example_rows) ** 0.5
        # Weight that no row vouches for rests on the model, whose errors a learner seeks out.
        unvouched = max(1 - terms.weight.clip(max=clip).mean(), 0)
        return ESTIMATORS["cab_dr"].value(terms, clip, rows["count"]) - MODEL_DOUBT * unvouched


class RankerSearch(Search):
    restraints = ((30.0, 0.0), (2.0, 0.0), (0.1, 0.0))

    def __init__(self, log: ClickLog, estimator: Estimator) -> None:
        super().__init__(estimator)
        self._log, frame = log, log.training
        scored = log.score(frame, {"any": lambda rows: np.ones(len(rows))}, with_model=True)
        self._terms, self._counts = scored.terms["any", log.rewards[0]], scored.counts
        if not self._terms.reward.any():
            raise InputError("The log has no clicks: there is nothing to learn from.")
        impressions = frame.select(IMPRESSION).with_row_index("row")
        lists = impressions.group_by(IMPRESSION, maintain_order=True).agg("row")["row"]
        sizes = lists.list.len().to_numpy()
        self._rows = np.full((len(lists), sizes.max()), -1)  # impressions by items, padded
        self._rows[np.arange(sizes.max()) < sizes[:, None]] = lists.explode().to_numpy()
        self.example_rows = self._rows[:, 0]
        self._inputs = log.encoder(frame)
        size = min(len(lists), max(1024 // sizes.max(), 8))
        inputs = jax.device_put(self._inputs)
        self.learner = learning.Learner(learning.ranking_gain, log.metric, inputs, int(size))

    def data(self, setting: float) -> Any:
        """An item's estimated attraction does not depend on the new ranking: it is a label."""
        attraction = self._counts * self.estimator.per_row(self._terms, setting)
        per_impression = np.where(self._rows >= 0, attraction[self._rows], 0)
        return {
            "row": self._rows,
            "attraction": per_impression / (per_impression.sum(1).mean() or 1),
        }

    def judge(self, weights: Arrays, is_judged: np.ndarray) -> float:
        scores = score(weights, self._inputs.take(is_judged))[:, 0]
        worth = self._log.worth_by_score(
            scores, self._log.training.select(IMPRESSION).filter(is_judged)
        )
        return float(worth @ (self._terms.weight * self._terms.reward)[is_judged])

    def evidence(self, examples: np.ndarray) -> int:
        """Showing a query again tells more about its items, but nothing about other queries."""
        return self._log.training[self._log.query].gather(self.example_rows[examples]).n_unique()

    def _settings(self, examples: int) -> list[Any]:
        return [2.0, 8.0] if self.estimator.setting == "clip" else super()._settings(examples)
