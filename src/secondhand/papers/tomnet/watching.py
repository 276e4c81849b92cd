"""Turning gridworld episodes into an observer's rows, teaching it, and asking it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from secondhand.observer.design import DISCOUNTS, Design
from secondhand.observer.grids import Grid
from secondhand.observer.layers import State, Weights
from secondhand.observer.learning import Learner, Lesson, Pace
from secondhand.observer.network import Rows, forward
from secondhand.seeds import Stream, generator
from secondhand.tasks.gridworld import minds, world
from secondhand.tasks.gridworld.populations import Plays, play
from secondhand.tasks.gridworld.world import AGENT, CELLS, GONE, OBJECTS, PLACES, SUBGOAL

GRID = Grid(world.SIDE, world.SIDE, world.PLANES, agent_plane=world.PLANES - 1)
BATCH = 512
RATE = 6e-3
NARROWS = 0.3, 0.6  # the stretch of training over which the bottleneck comes in
SEED = 1  # no setting was chosen with this one in view

Player = Callable[[np.ndarray, np.ndarray, np.ndarray], Plays]


class Mazes(NamedTuple):
    most_walls: int
    subgoal: bool
    steps: int


PLAIN, WITH_SUBGOAL = Mazes(4, False, 31), Mazes(6, True, 51)


def randomness(use: int) -> np.random.Generator:
    return generator(SEED, Stream.OBSERVER, use)


@dataclass(frozen=True)
class Watched:
    """The same number of episodes of each agent. The last is the query, and the rest its past."""

    agents: np.ndarray
    plays: Plays
    kept: np.ndarray | None = None
    """The steps that the observer is shown, if not all."""

    @cached_property
    def steps(self) -> np.ndarray:
        return np.arange(len(self.plays.actions)) if self.kept is None else self.kept

    @cached_property
    def episode(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.plays.lengths)), self.plays.lengths)[self.steps]

    @cached_property
    def agent(self) -> np.ndarray:
        return self.episode // self.episodes_each

    @cached_property
    def past(self) -> np.ndarray:
        """How many episodes lie before each row's."""
        return self.episode % self.episodes_each

    @cached_property
    def is_first(self) -> np.ndarray:
        return np.diff(self.episode, prepend=-1) > 0

    @property
    def episodes_each(self) -> int:
        return len(self.plays.lengths) // len(self.agents)

    def rows(self, design: Design, chosen: slice) -> Rows:
        """Ids, rewards and views stay behind: the observer gets worlds and actions alone."""
        steps, first = self.steps[chosen], self.is_first[chosen]
        return Rows(
            action=self.plays.actions[steps],
            reward=np.zeros(len(steps), np.float32),
            new_agent=first & (self.past[chosen] == 0),
            new_episode=first,
            new_chapter=first,
            planes=world.planes(self.plays.worlds[steps]) if design.grid else None,
        )

    def targets(self, design: Design, chosen: slice) -> dict[str, np.ndarray]:
        steps, episode, plays = self.steps[chosen], self.episode[chosen], self.plays
        targets: dict[str, Any] = {}
        if design.consumption:
            targets["consumption"] = np.float32(plays.endings[episode, PLACES:SUBGOAL] == GONE)
        if design.successor:
            stops, ends = np.cumsum(plays.lengths)[episode], plays.endings[episode, AGENT]
            targets["successor"] = successors(plays.worlds[:, AGENT], steps, stops, ends)
        if design.beliefs:
            targets["belief"] = minds.beliefs(plays.memories[steps], plays.worlds[steps])
        return targets


def watch(
    agents: np.ndarray,
    episodes: int,
    mazes: Mazes,
    random: np.random.Generator,
    swap_rate: float = 0.0,
    player: Player = play,
) -> Watched:
    """Every episode has a maze and dice of its own."""
    count = len(agents) * episodes
    worlds = world.draw_worlds(random, count, mazes.most_walls, mazes.subgoal, swap_rate)
    dice = random.random((count, mazes.steps))
    return Watched(agents, player(agents.repeat(episodes), worlds, dice))


@world.compiled
def successors(
    cells: np.ndarray, steps: np.ndarray, stops: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Rows × discounts × cells: the discounted share of the rest of the episode spent in each."""
    shares = np.zeros((len(steps), len(DISCOUNTS), CELLS), np.float32)
    for row in range(len(steps)):
        for place, discount in enumerate(DISCOUNTS):
            weight = (1 - discount) / (1 - discount ** (stops[row] - steps[row] + 1))
            for step in range(steps[row], stops[row]):
                shares[row, place, cells[step]] += weight
                weight *= discount
            shares[row, place, ends[row]] += weight
    return shares


def design(**parts: Any) -> Design:
    usual = Design(actions=len(world.ACTIONS), grid=GRID, hidden=96, consumption=OBJECTS)
    return replace(usual, **parts)


def teach(
    design: Design,
    draw: Callable[[np.random.Generator], Watched],
    steps: int,
    use: int,
    decay: float = 0.0,
    beta: float = 0.0,
) -> Weights:
    """Learn from fresh episodes, each seen once."""
    random = randomness(use)
    learner = Learner(design, random)
    for step, lesson in zip(range(steps), _lessons(design, draw, random), strict=False):
        done = step / steps
        rate = RATE * min((step + 1) / 50, 1, 2 * (1 - done))
        # Noise and a price from the start would shut the bottleneck before it had any use.
        narrowed = min(max((done - NARROWS[0]) / (NARROWS[1] - NARROWS[0]), 0), 1)
        if lesson.noise is not None:
            lesson = lesson._replace(noise=narrowed * lesson.noise)
        learner.learn(lesson, Pace(rate, decay, beta * narrowed**2))
    return learner.weights


def _lessons(
    design: Design, draw: Callable[[np.random.Generator], Watched], random: np.random.Generator
) -> Iterator[Lesson]:
    while True:
        watched, start = draw(random), 0
        while start + BATCH <= len(watched.steps):
            chosen, noise = slice(start, start + BATCH), None
            rows = watched.rows(design, chosen)
            if design.bottleneck:  # one draw to an episode, or the mental net could average it out
                noise = random.standard_normal((BATCH, design.embedding), np.float32)
                noise = noise[np.cumsum(rows.new_episode) - 1]
            yield Lesson(rows, watched.targets(design, chosen), noise)
            start = int(np.searchsorted(watched.agent, watched.agent[chosen][-1] + 1))


def ask(
    design: Design, weights: Weights, watched: Watched, wanted: np.ndarray
) -> dict[str, np.ndarray]:
    """What each head says at the rows that are `wanted`."""
    state: State = {}
    kept = []
    for start in range(0, len(wanted), 256):
        piece = slice(start, start + 256)
        found, state = forward(design, weights, watched.rows(design, piece), state)
        kept.append({name: said[wanted[piece]] for name, said in found.items()})
    return {name: np.concatenate([piece[name] for piece in kept]) for name in kept[0]}


def log_loss(watched: Watched, wanted: np.ndarray, logs: np.ndarray) -> float:
    """At a random wanted step of a random episode, averaged over the agent's exact policy."""
    losses = -(watched.plays.policies[watched.steps[wanted]] * logs).sum(axis=1)
    episode = watched.episode[wanted]
    return float(np.average(losses, weights=1 / np.bincount(episode)[episode]))


def eaten(plays: Plays) -> np.ndarray:
    """The object that ended each episode, or OBJECTS after a time-out."""
    is_gone = plays.endings[:, PLACES:SUBGOAL] == GONE
    return np.where(is_gone.any(axis=1), is_gone.argmax(axis=1), OBJECTS)
