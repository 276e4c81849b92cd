"""Populations trained with this library's DQN. Their memory is a window of past observations."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import secondhand
from secondhand.papers.runs import trained
from secondhand.papers.study import Study, Table
from secondhand.papers.tomnet.frame import Population
from secondhand.papers.tomnet.watching import SEED
from secondhand.tasks.gridworld import world
from secondhand.tasks.gridworld.populations import AGENTS, BLIND, STATEFUL, STATELESS, Plays
from secondhand.tasks.gridworld.task import sight, sight_width
from secondhand.tasks.gridworld.world import ACTIONS, AGENT, CELLS, GONE, OBJECTS, WIDTH

TASK = "secondhand:secondhand/Gridworld-v0"
SLIPS = 0.05  # random actions, without which a greedy policy paces to and fro for ever
PATIENCE = 6  # for experiment 4, whose signal would drown in pacing
SHAPING = 0.5  # with a short horizon, this teaches a passable policy in seconds
SETTINGS = {
    "hidden": (64, 64),
    "normalise_inputs": False,
    "learning_rate": 2e-3,
    "batch_size": 64,
    "discount": 0.7,
    "n_step": 1,
    "final_epsilon": 0.1,
    "eval_every": 40_000,
    "final_episodes": 100,
}


class Species(NamedTuple):
    name: str
    kind: int
    view: int
    history: int
    networks: int
    steps: int


SPECIES = (
    Species("blind", BLIND, 1, 4, 4, 4000),
    Species("stateless", STATELESS, 5, 1, 4, 25_000),
    Species("stateful", STATEFUL, 5, 4, 8, 40_000),
)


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

    def play(
        self, agents: np.ndarray, worlds: np.ndarray, dice: np.ndarray, patience: float = np.inf
    ) -> Plays:
        """As `populations.play`, with all of a network's episodes stepped together.

        An episode also ends after `patience` steps without a new cell.
        """
        endings = worlds.copy()
        states = np.zeros((*dice.shape, WIDTH), np.int8)
        actions = np.full(dice.shape, GONE, np.int32)
        policies = np.zeros((*dice.shape, len(ACTIONS)))
        visited, idle = np.zeros((len(worlds), CELLS), bool), np.zeros(len(worlds), int)
        for network in np.unique(agents["network"]):
            species, live = self.species[network], np.flatnonzero(agents["network"] == network)
            windows = np.empty((len(live), species.history, sight_width(species.view)), np.float32)
            for time in range(dice.shape[1]):
                states[live, time] = endings[live]
                _look(windows, states, actions, agents["favourite"], live, time, species.view)
                best = self.policies[network](windows if species.history > 1 else windows[:, 0])
                chances = (1 - SLIPS) * np.eye(len(ACTIONS))[best] + SLIPS / len(ACTIONS)
                policies[live, time] = chances
                actions[live, time] = (dice[live, time, None] >= chances.cumsum(1)[:, :-1]).sum(1)
                visited[live, endings[live, AGENT]] = True
                goes_on = _step(endings, actions[:, time], live)
                idle[live] = (idle[live] + 1) * visited[live, endings[live, AGENT]]
                goes_on &= idle[live] < patience
                live, windows = live[goes_on], windows[goes_on]
                if not len(live):
                    break
        played = actions != GONE
        memories = np.zeros((played.sum(), CELLS), np.int8)  # a network reports no beliefs
        return Plays(
            states[played], actions[played], policies[played], memories, played.sum(1), endings
        )


def population(study: Study) -> Population:
    members = [(species, run) for species in SPECIES for run in range(species.networks)]
    runs = [
        trained(
            study,
            f"{species.name} {run}",
            TASK,
            species.steps,
            task_arg={"view": species.view, "shaping": SHAPING},
            recipe="dqn",
            set={**SETTINGS, "history": species.history},
            seed=SEED + place,
        )
        for place, (species, run) in enumerate(members)
    ]
    success: dict[str, list[str]] = {}
    for (species, _), run in zip(members, runs, strict=True):
        success.setdefault(species.name, []).append(f"{run.result['success_rate']:.0%}")
    rows = [[name, ", ".join(rates)] for name, rates in success.items()]
    title = "DQN agents: episodes ending in the subgoal and then the favourite"
    study.tables.append(Table(title, ["species", "each network"], rows))
    networks = Networks([one for one, _ in members], [secondhand.load(run.folder) for run in runs])
    return Population("DQN agents", networks.agents(False), networks.agents(True), networks.play)


def impatient(agents: Population) -> Population:
    player: Any = agents.player
    return agents._replace(player=partial(player, patience=PATIENCE))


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
