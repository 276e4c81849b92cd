"""Episodes as the estimators see them, whichever kind of file they came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from secondhand.logs.context import Context
from secondhand.logs.sequential.timeline import Timeline
from secondhand.returns import backup


@dataclass(frozen=True)
class States:
    identity: np.ndarray
    """By state, a number that is equal for equal states."""
    features: Callable[[], np.ndarray]
    """Gives the states as standardised rows."""
    are_names: bool
    """Whether a state is one label, which says nothing of what other states it resembles."""

    @staticmethod
    def identities(columns: pl.DataFrame, rows: int) -> np.ndarray:
        hashes = columns.hash_rows().to_numpy() if columns.width else np.zeros(rows)
        return np.unique(hashes, return_inverse=True)[1]


@dataclass(frozen=True, kw_only=True)
class Experience:
    timeline: Timeline
    states: States
    action: np.ndarray
    """By step: a place among the choices, or a row of numbers if actions are continuous."""
    rewards: dict[str, np.ndarray]
    propensity: np.ndarray | None
    targets: dict[str, np.ndarray]
    """By state, the chance of each choice or else the continuous action; NaN where it is not
    known. Or by step, only the chance of the logged action."""
    impossible: dict[str, np.ndarray] = field(default_factory=dict)
    """By target and step, its mass on actions that the log could not, or did not ever, take."""
    knows_logging: bool = False
    """Whether `impossible` comes from the logging policy's probability of every action."""
    learned_here: frozenset[str] = frozenset()
    """Targets that were fitted on these very rows."""
    predicted: Callable[[], dict[str, np.ndarray]] = dict
    """Gives action values that need no fitting here: by reward, steps by choices."""
    users: np.ndarray | None = None
    """By episode."""
    segments: list[tuple[str, np.ndarray]] = field(default_factory=list)
    """Each segment's name and episodes."""
    context: Context
    user: str | None = None
    notes: list[str]

    @property
    def is_continuous(self) -> bool:
        return self.action.ndim == 2


@dataclass(frozen=True)
class Return:
    """What an episode earns: its discounted rewards until it ends, or up to a horizon."""

    timeline: Timeline
    discount: float
    horizon: int | None

    @cached_property
    def time(self) -> np.ndarray:
        return self.timeline.time[: self.timeline.steps]

    @cached_property
    def counts(self) -> np.ndarray:
        return self.time < (self.horizon or np.inf)

    @cached_property
    def worth(self) -> np.ndarray:
        """By step, what a unit of reward counts for."""
        return self.counts * self.discount**self.time

    @cached_property
    def ends(self) -> np.ndarray:
        """By step, whether the task ended there."""
        ends = np.zeros(self.timeline.steps, bool)
        ends[self.timeline.last] = self.timeline.terminated
        return ends

    @cached_property
    def at_horizon(self) -> np.ndarray:
        return (self.time + 1 >= (self.horizon or np.inf)) | (self.discount == 0)

    @cached_property
    def onward(self) -> np.ndarray:
        """By step, the discount on all that follows it."""
        return np.where(self.ends | self.at_horizon, 0.0, self.discount)

    @cached_property
    def unlogged(self) -> np.ndarray:
        """By episode, what the first reward after it was cut off would have counted for."""
        return (self.worth * self.onward)[self.timeline.last]

    @property
    def is_one_step(self) -> bool:
        return self.timeline.longest == 1 and not self.unlogged.any()

    @property
    def most_steps(self) -> float:
        """The sum of the discounts, over as long as an episode could last."""
        if self.discount == 1:
            return self.horizon or np.inf
        return (1 - self.discount ** (self.horizon or np.inf)) / (1 - self.discount)

    def possible(self, reward: np.ndarray) -> tuple[float, float]:
        """The least and the most that the rewards seen could add up to."""
        if self.is_one_step:
            return float(reward.min()), float(reward.max())
        at_end, before = reward[self.ends], reward[~self.ends]

        def most(sign: int) -> float:
            each = (sign * before).max(initial=0)
            return float((sign * at_end).max(initial=0) + (each and each * self.most_steps))

        return 0 - most(-1), most(1)

    def trust(self, known: np.ndarray) -> np.ndarray:
        """By step, its weight in a backup, given the states whose value can be asked for.

        A step with no known state after it cannot count. Endings at the same time then count for
        as much less, or episodes would seem to end sooner than they do.
        """
        following, going = self.timeline.following, ~self.ends
        is_usable = (following >= 0) & known[following]
        lost, carried_on = (np.bincount(self.time, one) for one in (going & ~is_usable, going))
        return np.where(self.ends, 1 - (lost / np.maximum(carried_on, 1))[self.time], is_usable)

    def surprises(self, reward: np.ndarray, value: np.ndarray, taken: np.ndarray) -> np.ndarray:
        """By step, how far the one-step backup exceeds `taken`, the value of the logged action."""
        later = np.nan_to_num(value)[self.timeline.following]
        errors = backup(reward, self.onward, later, 0, 0, 0) - taken
        return errors * np.where(self.at_horizon, 1, self.trust(~np.isnan(value)))
