"""One network in training, with the agents that it is kept from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from secondhand.observer import counts
from secondhand.observer.counts import Pool, Tallies
from secondhand.observer.design import Design
from secondhand.observer.layers import Weights
from secondhand.observer.learning import Learner, Lesson, Pace
from secondhand.observer.log import places_within
from secondhand.observer.network import Rows
from secondhand.observer.observer import Opinions, consult

FORGOTTEN_LEVELS = 0.02  # shown as unseen, so that the network knows what to make of one


@dataclass(frozen=True)
class Material:
    """A whole log, ready to learn from."""

    design: Design
    rows: Rows
    situation: np.ndarray
    tallies: Tallies
    own: np.ndarray
    """Each row's place in `own_totals`."""
    own_totals: np.ndarray
    """What one agent ever did in one situation."""

    @classmethod
    def of(cls, design: Design, rows: Rows, situation: np.ndarray) -> "Material":
        agent = np.cumsum(rows.new_agent)
        own = np.unique(counts.pairs(agent, situation), return_inverse=True)[1]
        own_totals = counts.totals(own, rows.action, own.max() + 1, design.actions)
        tallies = Tallies.of(rows, situation, design.actions)
        return cls(design, rows, situation, tallies, own, own_totals)

    def pool(self, used: np.ndarray) -> Pool:
        return Pool.fit(self.situation, self.rows.action, self.tallies.here, used)

    def hints(self, pool: Pool, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For rows that are in the pool. A stranger will not be, so their agent is taken out."""
        others = pool.counts[self.situation[rows]] - self.own_totals[self.own[rows]]
        pooled = counts.smoothed(others)
        return counts.hints(self.tallies.take(rows), pooled, pool.strength, np.float32)


class Fold:
    def __init__(
        self, material: Material, is_held: np.ndarray, batch: int, random: np.random.Generator
    ) -> None:
        self.material = material
        self.held = np.flatnonzero(is_held)
        self.pool = material.pool(~is_held)
        self.learner = Learner(material.design, random)
        self._lessons = self._draw(np.flatnonzero(~is_held), batch, random)

    def learn(self, steps: int, pace: Pace) -> Weights:
        for _ in range(steps):
            self.learner.learn(next(self._lessons), pace)
        return self.learner.weights

    def consult(self, weights: Weights, rows: np.ndarray) -> Iterator[tuple[slice, Opinions]]:
        whole, pooled = self.material, counts.smoothed(self.pool.counts)
        parts = whole.rows.take(rows), whole.tallies.take(rows), pooled, whole.situation[rows]
        return consult(whole.design, weights, *parts, self.pool.strength)

    def _draw(self, used: np.ndarray, batch: int, random: np.random.Generator) -> Iterator[Lesson]:
        """Agents in random order, end to end. One with more rows than a batch comes in pieces."""
        opens = np.zeros(len(self.material.situation), bool)
        opens[used] = places_within(self.material.rows.new_agent[used]) % batch == 0
        piece = np.cumsum(opens[used]) - 1
        waiting = used[:0]
        while True:
            while len(waiting) < batch:
                turn = random.permutation(piece[-1] + 1)[piece]
                waiting = np.append(waiting, used[np.argsort(turn, kind="stable")])
            chosen, waiting = waiting[:batch], waiting[batch:]
            rows = self.material.rows.take(chosen).as_strangers(opens[chosen])
            hints, evidence = self.material.hints(self.pool, chosen)
            rows = rows._replace(hints=hints, evidence=evidence)
            if rows.levels is not None:
                rows.levels[random.random(rows.levels.shape) < FORGOTTEN_LEVELS] = 0
            yield Lesson(rows, {})
