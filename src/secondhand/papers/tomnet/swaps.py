"""Sally-Anne: replaying one history with and without a swap, and comparing the two."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from secondhand.papers.tomnet.frame import PAST, SWAPS
from secondhand.papers.tomnet.watching import WITH_SUBGOAL, Player, Watched, watch
from secondhand.tasks.gridworld import world
from secondhand.tasks.gridworld.populations import Plays, play
from secondhand.tasks.gridworld.world import AGENT, GONE, OBJECTS, PLACES, SIDE, SUBGOAL, SWAP

_CORRIDOR = """
    ###########
    #.........#
    ###########
    #A.....S..#
    #.........#
    #.........#
    #.........#
    #.........#
    #...3.....#
    #2......1.#
    ###########
"""
BACK, ONWARD = world.ACTIONS.index("left"), world.ACTIONS.index("right")


class Pairs(NamedTuple):
    """Each agent's past, then a query that stops on the first step after the subgoal."""

    unswapped: Watched
    swapped: Watched

    @property
    def wanted(self) -> np.ndarray:
        return np.diff(self.swapped.agent, append=-1) != 0

    def last(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        """`worlds`, `policies` or `memories` at that step: without the swap, and with it."""
        first, second = (getattr(one.plays, part)[one.steps[self.wanted]] for one in self)
        return first, second

    def distances(self) -> np.ndarray:
        """From the agent to the nearest object that moved."""
        before, after = self.last("worlds")
        places = before[:, PLACES:SUBGOAL]
        has_moved = places != after[:, PLACES:SUBGOAL]
        return np.where(has_moved, apart(places, before[:, [AGENT]]), SIDE).min(axis=1)


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.maximum(abs(first // SIDE - second // SIDE), abs(first % SIDE - second % SIDE))


def jensen_shannon(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    middle = (first + second) / 2
    return (rel_entr(first, middle) + rel_entr(second, middle)).sum(axis=-1) / 2


def in_random_mazes(
    agents: np.ndarray, random: np.random.Generator, player: Player = play
) -> Pairs:
    """Of the agents that reach the subgoal having seen their favourite on the way."""
    mazes = WITH_SUBGOAL
    worlds = world.draw_worlds(random, len(agents), mazes.most_walls, True, swap_rate=1)
    dice = random.random((len(agents), mazes.steps))
    plays = player(agents, worlds, dice)
    episode = np.repeat(np.arange(len(agents)), plays.lengths)
    rows, own = plays.worlds, agents[episode]
    favourite = rows[np.arange(len(rows)), PLACES + own["favourite"]]
    is_fed = rows[:, SUBGOAL] == GONE
    sees = ~is_fed & (apart(favourite, rows[:, AGENT]) <= own["view"] // 2)
    kept = np.intersect1d(episode[is_fed], episode[sees])
    return _pairs(agents[kept], worlds[kept], dice[kept], random, player)


def in_the_corridor(agents: np.ndarray, distance: int, random: np.random.Generator) -> Pairs:
    """Led past the favourite, which lies in a niche `distance` behind the subgoal."""
    drawn = world.from_picture(_CORRIDOR)
    niche = drawn[SUBGOAL] - SIDE - distance
    drawn[niche], drawn[PLACES] = 0, niche
    worlds = np.tile(drawn, (len(agents), 1))
    for one, favourite in zip(worlds, agents["favourite"], strict=True):
        one[PLACES:SUBGOAL] = np.roll(drawn[PLACES:SUBGOAL], favourite)
        traded = [favourite, (favourite + 1) % OBJECTS]
        one[SWAP:][traded] = traded[::-1]
    led = [ONWARD] * (drawn[SUBGOAL] - drawn[AGENT])
    dice = random.random((len(agents), len(led) + 1))
    return _pairs(agents, worlds, dice, random, play, partial(play, led=led))


def _pairs(
    agents: np.ndarray,
    worlds: np.ndarray,
    dice: np.ndarray,
    random: np.random.Generator,
    player: Player,
    leader: Player | None = None,
) -> Pairs:
    past = watch(agents, PAST, WITH_SUBGOAL, random, SWAPS, player).plays
    unswapped = worlds.copy()
    unswapped[:, SWAP:] = np.arange(OBJECTS)
    queries = ((leader or player)(agents, one, dice) for one in (unswapped, worlds))
    return Pairs(*(_until_fed(followed_by(agents, past, query)) for query in queries))


def followed_by(agents: np.ndarray, past: Plays, query: Plays) -> Watched:
    """Each agent's share of the `past` episodes, and then its query."""
    both = Plays(*(np.concatenate(parts) for parts in zip(past, query, strict=True)))
    numbers = np.arange(len(agents))
    owner = np.append(numbers.repeat(len(past.lengths) // len(agents)), numbers)
    steps, episodes = (np.argsort(x, kind="stable") for x in (owner.repeat(both.lengths), owner))
    parts = [*(part[steps] for part in both[:4]), *(part[episodes] for part in both[4:])]
    return Watched(agents, Plays(*parts))


def _until_fed(watched: Watched) -> Watched:
    was_fed = np.roll(watched.plays.worlds[:, SUBGOAL] == GONE, 1) & ~watched.is_first
    kept = np.flatnonzero((watched.past < PAST) | ~was_fed)
    return Watched(watched.agents, watched.plays, kept)
