"""Recorded episodes, as flat arrays, and what can be counted from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from secondhand.episodes.episode import Episode
from secondhand.errors import InputError
from secondhand.spaces import Choices, Layout
from secondhand.tabular.memory import UNKNOWN
from secondhand.tabular.model import Model
from secondhand.tabular.settings import MethodSettings


class Recorded(NamedTuple):
    """For compiled code: a row for each state of each episode, with the reward on arriving."""

    starts: np.ndarray
    terminated: np.ndarray
    features: np.ndarray
    policy: np.ndarray
    actions: np.ndarray
    behaviour: np.ndarray
    rewards: np.ndarray

    @property
    def episodes(self) -> int:
        return len(self.terminated)


@dataclass(frozen=True, eq=False)
class Steps:
    """Episodes end to end. `rows` has every step's state, then any last states that are known."""

    rows: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    propensities: np.ndarray | None
    lengths: np.ndarray
    terminated: np.ndarray
    last_rows: np.ndarray
    """For each episode, the row of the state that it ended in, or -1."""

    @classmethod
    def of(cls, episodes: Sequence[Episode], layout: Layout, choices: Choices) -> "Steps":
        lengths = np.array([*map(len, episodes)])
        is_closed = np.array([episode.has_last_observation for episode in episodes])
        seen = {
            key: np.concatenate([episode.observations[key] for episode in episodes])
            for key in layout.shapes
        }
        rows = layout.flatten(seen, (lengths.sum() + is_closed.sum(),))
        closing = (np.cumsum(lengths + is_closed) - 1)[is_closed]
        chances = [one.probabilities for one in episodes if one.probabilities is not None]
        steps = cls(
            np.concatenate([np.delete(rows, closing, axis=0), rows[closing]]),
            np.concatenate([one.actions.ravel() for one in episodes]).astype(int) - choices.start,
            np.concatenate([np.asarray(episode.rewards) for episode in episodes]),
            np.concatenate(chances) if len(chances) == len(episodes) else None,
            lengths,
            np.array([episode.terminated for episode in episodes]),
            np.where(is_closed, lengths.sum() + np.cumsum(is_closed) - 1, -1),
        )
        steps.refuse(~np.isfinite(steps.rewards), "the reward is not a number")
        steps.refuse((steps.actions < 0) | (steps.actions >= choices.count), "unknown action")
        return steps

    def __len__(self) -> int:
        return len(self.actions)

    @cached_property
    def firsts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def lasts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - 1

    def refuse(self, is_bad: np.ndarray, problem: str) -> None:
        if is_bad.any():
            episode = np.searchsorted(self.lasts, step := is_bad.argmax())
            raise InputError(f"Episode {episode}, step {step - self.firsts[episode]}: {problem}.")

    def behaviour(self, name: str, method: MethodSettings) -> np.ndarray | None:
        """The propensities, if the method called `name` needs them."""
        if not method.needs_propensities:
            return None
        if self.propensities is None:
            raise InputError(
                f"{name} needs each recorded action's probability, as a propensity column. "
                "tree-backup and q-lambda need none."
            )
        self.refuse(~(self.propensities > 0), "the behaviour probability is not above 0")
        return self.propensities

    def counts(self, features: np.ndarray, size: int, actions: int) -> np.ndarray:
        """How often each action was taken where each feature was active."""
        pairs = features[: len(self)].astype(np.int64) * actions + self.actions[:, None]
        return np.bincount(pairs.ravel(), minlength=size * actions).reshape(size, actions)

    def recorded(
        self, features: np.ndarray, policy: np.ndarray | None, behaviour: np.ndarray | None
    ) -> Recorded:
        """`features` and `policy` go with `rows`, and `behaviour` with the steps.

        Where an episode was cut off with no last state, its last step serves only to bootstrap.
        """
        is_closed = self.terminated | (self.last_rows >= 0)
        places, sizes = self.lasts[is_closed] + 1, self.lengths + is_closed
        is_kept = np.repeat(sizes > 1, sizes)
        rows = np.insert(np.arange(len(self)), places, self.last_rows[is_closed])[is_kept]

        def closed(by_step: np.ndarray, filler: float) -> np.ndarray:
            return np.insert(by_step, places, filler)[is_kept]

        return Recorded(
            starts=np.append(0, np.cumsum(sizes[sizes > 1])),
            terminated=self.terminated[sizes > 1],
            features=features[rows].astype(np.int32),
            policy=np.zeros((0, 0)) if policy is None else np.array(policy[rows], float, order="C"),
            actions=closed(self.actions.astype(np.int64), UNKNOWN),
            behaviour=closed(np.ones(len(self)) if behaviour is None else 1.0 * behaviour, 1),
            rewards=np.roll(closed(1.0 * self.rewards, 0), 1),
        )

    def model(self, states: np.ndarray, size: int, actions: int) -> Model:
        """The dynamics that the steps show, with `states` numbering `rows`. Solving it gives what
        TD(0) would settle on, given the steps again and again.
        """
        following, ends = np.arange(len(self)) + 1, np.zeros(len(self), bool)
        following[self.lasts], ends[self.lasts] = self.last_rows, self.terminated
        known = ends | (following >= 0)
        pairs = (states[: len(self)].astype(np.int64) * actions + self.actions)[known]
        outcome = (pairs * size + np.where(ends, 0, states[following])[known]) * 2 + ends[known]
        distinct, which, times = np.unique(outcome, return_inverse=True, return_counts=True)
        pair, next_state = np.divmod(distinct // 2, size)
        chance = times / np.bincount(pair, times)[pair]
        reward = np.bincount(which, self.rewards[known]) / times
        return Model.of(
            actions,
            np.bincount(pair, minlength=size * actions),
            np.column_stack([chance, next_state, reward, distinct % 2]),
            np.bincount(states[self.firsts], minlength=size),
            int(self.lengths.max()),
        )

    def wary_weights(self, counts: np.ndarray, discount: float, tilings: int) -> np.ndarray:
        """Weights to add at the start, under which no untried action beats a tried one."""
        losses = np.minimum(self.rewards, 0)
        worst = np.add.reduceat(losses, self.firsts).min()
        if discount < 1:
            endless = losses.min() / (1 - discount)
            worst = max(worst, endless) if self.terminated.all() else endless
        worst -= 1e-3 * np.abs(self.rewards).max()
        return worst / tilings * ((counts == 0) & counts.any(axis=1, keepdims=True))
