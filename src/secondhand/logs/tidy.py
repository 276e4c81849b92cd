"""A log with one decision per row: an action, its propensity and a reward."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import numbers
from secondhand.logs import targets as bandit_targets
from secondhand.logs.actions import Actions
from secondhand.logs.columns import ROW, Columns, locate, require
from secondhand.logs.context import Balance, Context, choose_context, refuse_outcomes_as_context
from secondhand.logs.encoding import Inputs
from secondhand.logs.estimators import Terms
from secondhand.logs.log import Log, Scored
from secondhand.logs.models import CrossFitted, cross_fit_logging, cross_fit_rewards, user_keys
from secondhand.logs.probabilities import (
    ROUNDING,
    Availability,
    as_text,
    distribution,
    family,
    per_action,
    probability,
)
from secondhand.logs.source import Source

_BATCH_CELLS = 1_000_000
_CLICK_SETTINGS = ("position_bias", "metric", "query", "item", "position", "impression")


@dataclass(frozen=True)
class Decisions:
    """Checked rows. `action` holds places in the log's list of actions."""

    frame: pl.DataFrame
    rows: np.ndarray
    keys: np.ndarray
    """Equal for rows that must share a fold."""
    action: np.ndarray
    allowed: np.ndarray | None

    def of_taken(self, per_action: np.ndarray) -> np.ndarray:
        return per_action[np.arange(len(self.action)), self.action]


class TidyLog(Log):
    is_ranking = False

    def __init__(self, source: Source, columns: Columns, reward_model: Any = None) -> None:
        super().__init__(source, columns, reward_model)
        columns.refuse(_CLICK_SETTINGS, "this is not a click log of query, item, position, click")
        names, roles, schema = source.columns, source.roles, source.frame.schema
        self.action = require(names, columns.action or roles.get("action"), "action")
        rewards: list[str | None] = [*columns.reward] or [roles.get("reward")]
        self.rewards = [require(names, reward, "reward") for reward in rewards]
        self.propensity = locate(names, columns.propensity or roles.get("propensity"), "propensity")

        self._logged_labels = as_text(source.distinct(self.action)).to_list()
        logged = Actions([*self._logged_labels, *columns.actions, *source.actions])
        self.availability = Availability(schema, columns, logged)
        self.families = {
            prefix: family(schema, prefix, logged) for prefix in ("target", "logging", "predicted")
        }
        self.actions = self._all_actions()
        self.families["predicted"] = {
            label: column
            for label, column in self.families["predicted"].items()
            if self.actions.find(label) >= 0
        }
        self.knows_logging = bool(self.families["logging"]) and not columns.estimate_propensities
        self._check_propensities_exist()

        self.outcomes = [self.action, *self.rewards, *filter(None, [self.propensity])]
        refuse_outcomes_as_context(source.frame, columns, self.outcomes)
        self.taken |= {*self.outcomes, *self.availability.columns}
        self.taken |= {column for one in self.families.values() for column in one.values()}
        self.taken |= {locate(names, None, name) for name in bandit_targets.TARGET_COLUMNS}

    @property
    def batch_rows(self) -> int:
        return max(_BATCH_CELLS // self._cells_per_row, 100)

    def sample(self, cells: int) -> pl.DataFrame:
        return self.source.sample(max(cells // self._cells_per_row, 10_000))

    def target(self, given: Any, key: tuple[str, ...]) -> bandit_targets.Target:
        return bandit_targets.resolve(given, self, key)

    def score(
        self, frame: pl.DataFrame, targets: Mapping[str, bandit_targets.Target], with_model: bool
    ) -> Scored:
        decisions = self.decisions(frame)
        propensity, logging = self.logging(decisions)
        rewards = {name: numbers(frame[name], decisions.rows) for name in self.rewards}
        chances = {name: target(decisions) for name, target in targets.items()}
        with_model = with_model and any(one.ndim == 2 for one in chances.values())
        predictions = self.predictions(decisions) if with_model else {}
        terms, unsupported = {}, {}
        for name, target in chances.items():
            is_whole = target.ndim == 2
            weight = (decisions.of_taken(target) if is_whole else target) / propensity
            unsupported[name] = self.unsupported(target, logging) if is_whole else 0 * weight
            for reward, values in rewards.items():
                predicted = predictions.get(reward) if is_whole else None
                at_taken = None if predicted is None else decisions.of_taken(predicted)
                whole = target if is_whole else None
                terms[name, reward] = Terms(weight, values, whole, logging, predicted, at_taken)
        users = decisions.keys if self.user else None
        return Scored(frame, terms, rewards, unsupported, self.row_weights(frame), users)

    def keys(self, frame: pl.DataFrame) -> np.ndarray:
        rows = frame[ROW].to_numpy()
        return user_keys(frame[self.user], rows) if self.user else rows

    @property
    def roles(self) -> dict[str, Any]:
        allowed = self.availability(self.training, self.actions)
        return {
            "outcomes": self.outcomes,
            "allowed": self.columns.allowed,
            "restricted": allowed is not None and not allowed.all(),
        }

    def decisions(self, frame: pl.DataFrame) -> Decisions:
        rows = frame[ROW].to_numpy()
        action = self.actions.indices(frame[self.action], rows, " It is not among --actions.")
        allowed = self.availability(frame, self.actions)
        decisions = Decisions(frame, rows, self.keys(frame), action, allowed)
        if allowed is not None:
            self.refuse_action(decisions, ~decisions.of_taken(allowed), "is not allowed")
        return decisions

    def logging(self, decisions: Decisions) -> tuple[np.ndarray, np.ndarray | None]:
        """The logged action's probability, and every action's if that is known."""
        if self.columns.estimate_propensities:
            fitted = self._logging_model(self.encoder(decisions.frame), decisions.keys)
            fitted = fitted if decisions.allowed is None else fitted * decisions.allowed
            fitted /= fitted.sum(1, keepdims=True)
            return decisions.of_taken(fitted), fitted
        stated = None
        if self.propensity:
            stated = probability(
                decisions.frame[self.propensity], decisions.rows, may_be_zero=False
            )
        if stated is not None and not self.knows_logging:
            return stated, None
        logging = self.distribution(decisions, self.families["logging"])
        implied = decisions.of_taken(logging)
        if stated is None:
            self.refuse_action(decisions, implied == 0, "has a logging probability of 0")
            return implied, logging
        problem = f"has one probability in {self.propensity!r} and another in its logging_ column"
        self.refuse_action(decisions, np.abs(implied - stated) > ROUNDING, problem)
        logging[np.arange(len(stated)), decisions.action] = stated
        return stated, logging

    def distribution(self, decisions: Decisions, columns: Mapping[str, str]) -> np.ndarray:
        self._refuse_uncovered(decisions, columns)
        return distribution(decisions.frame, columns, self.actions, decisions.allowed)

    def predictions(self, decisions: Decisions) -> dict[str, np.ndarray]:
        """By reward, rows by actions. `predicted_` columns are taken to predict the first."""
        self.actions.check_size()
        predicted = self.given_predictions(decisions)
        if self._reward_models:
            inputs = self._clues(decisions)
            for reward, model in self._reward_models.items():
                predicted[reward] = model(inputs, decisions.keys)
        return predicted

    def given_predictions(self, decisions: Decisions) -> dict[str, np.ndarray]:
        if not (given := self._given_predictions):
            return {}
        self._refuse_uncovered(decisions, given)
        values = per_action(decisions.frame, given, self.actions, decisions.allowed)
        return {self.rewards[0]: values}

    def unsupported(self, target: np.ndarray, logging: np.ndarray | None) -> np.ndarray:
        if self.knows_logging and logging is not None and logging.min() == 0:
            return (target * (logging == 0)).sum(1)
        never = [] if self.knows_logging else self._never_logged
        return target[:, never].sum(1)

    def refuse_action(self, decisions: Decisions, is_bad: np.ndarray, problem: str) -> None:
        if is_bad.any():
            at = np.argmax(is_bad)
            label = self.actions.labels[decisions.action[at]]
            raise InputError(
                f"Row {decisions.rows[at]}, column {self.action!r}: the action {label!r} {problem}."
            )

    def _clues(self, decisions: Decisions) -> Inputs:
        """The context, and the logging probabilities: a good logger knows which actions pay."""
        inputs = self.encoder(decisions.frame)
        logging = self.logging(decisions)[1] if self.knows_logging else None
        if logging is None:
            return inputs
        clue = 4 * (logging - 1 / len(self.actions))[..., None]  # about as spread as the others
        return Inputs(inputs.context, np.concatenate([inputs.items, clue], -1, dtype=np.float32))

    def _refuse_uncovered(self, decisions: Decisions, columns: Mapping[str, str]) -> None:
        has_column = np.zeros(len(self.actions) + 1, bool)
        has_column[[self.actions.find(label) for label in columns]] = True
        problem = f"is unknown: it has no column like {next(iter(columns.values()))!r}"
        self.refuse_action(decisions, ~has_column[decisions.action], problem)

    def _all_actions(self) -> Actions:
        if self.columns.actions:
            return Actions(dict.fromkeys(self.columns.actions))
        listed = self.availability.listed
        cells = as_text(self.source.distinct(listed)).to_list() if listed else []
        named = [*self.source.actions, *self.availability.labels(cells), *self.families["logging"]]
        return Actions.gather(self._logged_labels, [*named, *self.families["target"]], self.action)

    def _check_propensities_exist(self) -> None:
        if self.columns.estimate_propensities:
            self.columns.refuse(["propensity"], "--estimate-propensities replaces it")
            self.actions.check_size()
        elif not (self.propensity or self.knows_logging):
            raise InputError(
                "The log has no 'propensity' column, the probability with which each action was "
                "chosen. Name it with --propensity, or fit one with --estimate-propensities."
            )

    @cached_property
    def _never_logged(self) -> list[int]:
        seen = {self.actions.find(label) for label in self._logged_labels}
        return [place for place in range(len(self.actions)) if place not in seen]

    @property
    def _cells_per_row(self) -> int:
        return max(len(self.actions), self.source.frame.width // 4, 20)

    @property
    def _given_predictions(self) -> dict[str, str]:
        return self.families["predicted"] if self.reward_model is None else {}

    @cached_property
    def _reward_models(self) -> dict[str, CrossFitted]:
        to_fit = self.rewards[1:] if self._given_predictions else self.rewards
        if not to_fit:
            return {}
        known = self.decisions(self.training)
        inputs, weights = self._clues(known), self.row_weights(self.training)
        return {
            name: cross_fit_rewards(
                self.reward_model,
                inputs,
                known.action,
                numbers(self.training[name], known.rows),
                weights,
                known.keys,
            )
            for name in to_fit
        }

    @cached_property
    def _logging_model(self) -> CrossFitted:
        known = self.decisions(self.training)
        return cross_fit_logging(self.encoder(self.training), known.action, known.keys)

    def _choose_context(self) -> Context:
        known, balance = self.decisions(self.training), None
        if not (self.columns.estimate_propensities or self.weight):
            balance = Balance(known.action, 1 / self.logging(known)[0])
        rewards = [numbers(self.training[name], known.rows) for name in self.rewards]
        return choose_context(
            self.training, self.columns, self.taken, rewards, self.source.context, balance
        )

    def _logged_choices(self, frame: pl.DataFrame) -> np.ndarray:
        return self.decisions(frame).action
