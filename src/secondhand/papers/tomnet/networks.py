"""Trained Q-networks as gridworld agents, playing many episodes at once."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from secondhand.tasks.gridworld import world
from secondhand.tasks.gridworld.populations import AGENTS, Plays
from secondhand.tasks.gridworld.task import quarter_turns, sight, sight_width
from secondhand.tasks.gridworld.world import ACTIONS, AGENT, CELLS, GONE, OBJECTS, WIDTH

TEMPERATURE = 0.03  # a greedy policy that comes back to a cell goes round for ever


class Species(NamedTuple):
    name: str
    kind: int
    view: int
    history: int
    networks: int
    steps: int

    @property
    def knows_last_action(self) -> bool:
        return self.history > 1


@dataclass(frozen=True)
class Networks:
    species: list[Species]
    """Of each network."""
    policies: list[Any]

    def agents(self, unseen: bool) -> np.ndarray:
        """Every network with every favourite. One network in four is kept from the observer."""
        chosen = [place for place in range(len(self.species)) if (place % 4 == 3) == unseen]
        agents = np.zeros(len(chosen) * OBJECTS, AGENTS)
        agents["network"] = np.repeat(chosen, OBJECTS)
        agents["favourite"] = np.arange(len(agents)) % OBJECTS
        for trait in ("kind", "view"):
            agents[trait] = [getattr(self.species[place], trait) for place in agents["network"]]
        return agents

    def play(self, agents: np.ndarray, worlds: np.ndarray, dice: np.ndarray) -> Plays:
        """As `populations.play`, with all of a network's episodes stepped together."""
        endings = worlds.copy()
        states = np.zeros((*dice.shape, WIDTH), np.int8)
        actions, unfelt = np.full((2, *dice.shape), GONE, np.int32)
        policies = np.zeros((*dice.shape, len(ACTIONS)))
        for network in np.unique(agents["network"]):
            species, live = self.species[network], np.flatnonzero(agents["network"] == network)
            windows = np.empty((len(live), species.history, sight_width(species.view)), np.float32)
            for time in range(dice.shape[1]):
                states[live, time] = endings[live]
                felt = actions if species.knows_last_action else unfelt
                _look(windows, states, felt, agents["favourite"], live, time, species.view)
                policies[live, time] = policy = chances(
                    self.policies[network], windows, species.view
                )
                actions[live, time] = (dice[live, time, None] >= policy.cumsum(1)[:, :-1]).sum(1)
                goes_on = _step(endings, actions[:, time], live)
                live, windows = live[goes_on], windows[goes_on]
                if not len(live):
                    break
        played = actions != GONE
        memories = np.zeros((played.sum(), CELLS), np.int8)  # a network reports no beliefs
        return Plays(
            states[played], actions[played], policies[played], memories, played.sum(1), endings
        )


def chances(policy: Any, windows: np.ndarray, view: int) -> np.ndarray:
    """A softmax of the values, averaged over the four ways up that the maze could be held."""
    entries, becomes = quarter_turns(view)
    turned = windows.take(entries, axis=-1).transpose(2, 0, 1, 3)
    values = policy.values(turned if windows.shape[1] > 1 else turned[:, :, 0])
    values = np.take_along_axis(values, becomes[:, None], axis=-1)
    return softmax(values.mean(axis=0, dtype=float) / TEMPERATURE, axis=-1)


@world.compiled
def _look(
    windows: np.ndarray,
    states: np.ndarray,
    actions: np.ndarray,
    favourites: np.ndarray,
    live: np.ndarray,
    time: int,
    view: int,
) -> None:
    history = windows.shape[1]
    for place, one in enumerate(live):
        last = actions[one, time - 1] if time else GONE
        bumped = 0 <= last < 4 and states[one, time, AGENT] == states[one, time - 1, AGENT]
        seen = sight(states[one, time], favourites[one], view, last, bumped)
        for age in range(history):
            is_new = time == 0 or age == history - 1
            for entry in range(len(seen)):
                windows[place, age, entry] = (
                    seen[entry] if is_new else windows[place, age + 1, entry]
                )


@world.compiled
def _step(worlds: np.ndarray, actions: np.ndarray, live: np.ndarray) -> np.ndarray:
    goes_on = np.empty(len(live), np.bool_)
    for place, one in enumerate(live):
        goes_on[place] = not 0 <= world.step(worlds[one], actions[one]) < OBJECTS
    return goes_on
