"""What the five experiments share: their populations, their size, and how they state a claim."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from secondhand.papers.study import Claim, Study
from secondhand.papers.tomnet.watching import WITH_SUBGOAL, Player, Watched, watch
from secondhand.tasks.gridworld.populations import BLIND, STATEFUL, STATELESS, explorers, play

PAST = 4
QUICK_SHARE = 0.07
SWAPS = 0.1  # the share of episodes with one, as in the paper
TRAINING_SWAPS = 0.85  # with fewer, the true places are a good guess at the believed ones


class Population(NamedTuple):
    """Agents with a partial view: those that the observer learns from, and strangers."""

    origin: str
    known: np.ndarray
    unseen: np.ndarray
    player: Player

    @property
    def tag(self) -> str:
        """For a figure's file name."""
        return self.origin.split()[0].lower()

    def only(self, kind: int) -> "Population":
        known, unseen = (agents[agents["kind"] == kind] for agents in (self.known, self.unseen))
        return self._replace(known=known, unseen=unseen)

    def lessons(self, swap_rate: float) -> Callable[[np.random.Generator], Watched]:
        return lambda random: watch(
            random.choice(self.known, 500), PAST + 1, WITH_SUBGOAL, random, swap_rate, self.player
        )

    def strangers(self, count: int) -> np.ndarray:
        """Each may come up many times, with fresh episodes."""
        return np.resize(self.unseen, count)


def scripted(
    kinds: tuple[int, ...] = (BLIND, STATELESS, STATEFUL), views: tuple[int, ...] = (5,)
) -> Population:
    """These differ only in their traits and their dice, so a stranger is new dice."""
    agents = explorers(8 * len(kinds) * len(views), kinds, views)
    return Population("scripted agents", agents, agents, play)


def sized(study: Study, full: int) -> int:
    """A number of gradient steps or of test agents."""
    return max(1, round(full * QUICK_SHARE)) if study.quick else full


def claim(study: Study, name: str, published: str | None, measured: str, holds: bool) -> None:
    """A quick run trains too briefly for a miss to mean anything."""
    verdict = bool(holds) if holds or not study.quick else None
    study.claims.append(Claim(name, published, measured, verdict))


def mean(values: np.ndarray) -> float:
    """NaN, with no warning, for a case that never came up."""
    return float(values.mean()) if len(values) else np.nan
