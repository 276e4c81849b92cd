"""What logs of decisions and logs of clicks have in common."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.tables import as_floats, numbers
from secondhand.logs.actions import Actions
from secondhand.logs.columns import ROW, Columns, locate
from secondhand.logs.context import Context
from secondhand.logs.encoding import Encoder
from secondhand.logs.estimators import Terms
from secondhand.logs.policy import LogPolicy
from secondhand.logs.source import Source

_USER_COLUMNS = [
    f"{who}{suffix}"
    for who in ("user", "customer", "visitor", "patient", "member", "account")
    for suffix in ("_id", "id", " id", "")
]


@dataclass(frozen=True)
class Scored:
    """Some rows, ready for the estimators."""

    frame: pl.DataFrame
    terms: dict[tuple[str, str], Terms]
    """By target and reward."""
    logged: dict[str, np.ndarray]
    """By reward: what the logging policy earned."""
    unsupported: dict[str, np.ndarray]
    """By target: its mass on actions that the log could not, or did not ever, take."""
    counts: np.ndarray
    """Each row's share of a decision."""
    users: np.ndarray | None


class Log(ABC):
    """A source whose columns have roles. Its models are fitted on first use, on `training`."""

    is_ranking: ClassVar[bool]
    actions: Actions
    rewards: list[str]
    outcomes: list[str]
    """The columns that record the decision and what came of it."""
    training: pl.DataFrame
    knows_logging = True
    """Whether the logging policy's probability of every action was recorded."""

    def __init__(self, source: Source, columns: Columns, reward_model: Any) -> None:
        self.source, self.columns, self.reward_model = source, columns, reward_model
        self.user = locate(source.columns, columns.user, *_USER_COLUMNS)
        if self.user and not columns.user and not self._has_many_users(self.user):
            self.user = None
        self.weight = locate(source.columns, columns.weight or source.roles.get("weight"))
        self.taken: set[str | None] = {self.user, self.weight}
        """Columns with a role, which are therefore not context."""

    def __getstate__(self) -> dict[str, Any]:
        """Another process is sent the fitted models, and reads the rows for itself."""
        return vars(self) | {"source": self.source.without_rows(), "training": None}

    @property
    @abstractmethod
    def batch_rows(self) -> int: ...

    @abstractmethod
    def sample(self, cells: int) -> pl.DataFrame:
        """As many rows as make about this many cells."""

    @abstractmethod
    def target(self, given: Any, key: tuple[str, ...]) -> Any:
        """The user's description of a target, as something that `score` takes."""

    @abstractmethod
    def score(
        self, frame: pl.DataFrame, targets: Mapping[str, Any], with_model: bool
    ) -> Scored: ...

    @abstractmethod
    def keys(self, frame: pl.DataFrame) -> np.ndarray:
        """Integers that are equal for rows that are not independent of each other."""

    @property
    @abstractmethod
    def roles(self) -> dict[str, Any]:
        """What a policy learned from this log must remember of its columns."""

    @abstractmethod
    def _choose_context(self) -> Context: ...

    @cached_property
    def context(self) -> Context:
        return self._choose_context()

    @property
    def context_if_used(self) -> Context:
        return vars(self).get("context", Context([], {}))

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder.fit(self.training, self.context.used, self.actions, self.context.ids)

    @cached_property
    def fingerprint(self) -> int:
        """Tells whether a saved policy was learned from this very log."""
        first = next(self.source.batches(2000))
        outcomes = [as_floats(first[self.rewards[0]]).to_numpy(), self._logged_choices(first)]
        return zlib.crc32(np.array(outcomes, np.float32).tobytes(), self.source.height)

    def learned_here(self, targets: Mapping[str, Any]) -> frozenset[str]:
        policies = {name: one for name, one in targets.items() if isinstance(one, LogPolicy)}
        return frozenset(n for n, one in policies.items() if one.fingerprint == self.fingerprint)

    @abstractmethod
    def _logged_choices(self, frame: pl.DataFrame) -> np.ndarray: ...

    def row_weights(self, frame: pl.DataFrame) -> np.ndarray:
        if not self.weight:
            return np.ones(len(frame))
        weights = numbers(frame[self.weight], frame[ROW].to_numpy())
        if (weights <= 0).any():
            row = frame[ROW][int(np.argmin(weights))]
            raise InputError(f"Row {row}, column {self.weight!r}: a weight must be above 0.")
        return weights

    def _has_many_users(self, column: str) -> bool:
        """A `user` column with a handful of values describes kinds of user."""
        first = next(self.source.batches(100_000))[column]
        return first.n_unique() >= (2 if column.lower().endswith("id") else 20)
