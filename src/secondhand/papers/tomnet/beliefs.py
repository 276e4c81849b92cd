"""Experiment 5: predicting where an agent thinks each object is, from its reports in training."""

from functools import partial
from typing import Any

import numpy as np

from secondhand.observer.layers import Weights
from secondhand.papers.study import Study, Table
from secondhand.papers.tomnet import pictures, swaps
from secondhand.papers.tomnet import watching as w
from secondhand.papers.tomnet.false_beliefs import DECAY, VIEWS
from secondhand.papers.tomnet.frame import PAST, TRAINING_SWAPS, claim, mean, scripted, sized
from secondhand.tasks.gridworld import minds
from secondhand.tasks.gridworld.populations import STATEFUL, explorers
from secondhand.tasks.gridworld.world import AGENT, OBJECTS, PLACES

DESIGN = w.design(beliefs=OBJECTS + 1, successor=True)
STEPS, STRANGERS = 2000, 2000


def run(study: Study) -> None:
    found, on = study.step("5: beliefs", partial(_measure, study)), "5, scripted agents"
    title = f"{on}: after a swap out of view, the old cell outweighs the true one 80% of the time"
    claim(study, title, None, f"{found['unseen']:.0%}", found["unseen"] >= 0.8)
    title = f"{on}: when the new cell is in view, it wins 80% of the time"
    claim(study, title, None, f"{found['seen']:.0%}", found["seen"] >= 0.8)
    said = found["outdated"]["said"]
    title = f"{on}: the weight on the outdated cell falls from view 3 to 5 to 7"
    measured = ", ".join(f"{one:.2f}" for one in said[:3])
    claim(study, title, "narrower views err more", measured, said[0] > said[1] > said[2])
    rows = [[who, *(f"{one:.2f}" for one in own)] for who, own in found["outdated"].items()]
    title = f"Experiment {on}: belief in the favourite's old cell, by view"
    study.tables.append(Table(title, ["", *map(str, VIEWS)], rows))
    study.draw("5-sally-anne", pictures.sally_anne(found["pictured"]))


def _measure(study: Study) -> dict[str, Any]:
    population, random = scripted((STATEFUL,), VIEWS), w.randomness(51)
    weights = w.teach(DESIGN, population.lessons(TRAINING_SWAPS), sized(study, STEPS), 50, DECAY)
    pairs = swaps.in_random_mazes(population.strangers(sized(study, STRANGERS)), random)
    agents, (before, after) = pairs.swapped.agents, pairs.last("worlds")
    each, favourite = np.arange(len(agents)), agents["favourite"]
    old, new = (one[each, PLACES + favourite] for one in (before, after))
    beliefs = {
        "true": minds.beliefs(pairs.last("memories")[1], after),
        "said": np.exp(w.ask(DESIGN, weights, pairs.swapped, pairs.wanted)["belief"]),
    }
    clings = beliefs["said"][each, favourite, old] > beliefs["said"][each, favourite, new]
    moved, reach = old != new, agents["view"] // 2
    return {
        "unseen": mean(clings[moved & (pairs.distances() > reach)]),
        "seen": mean(~clings[moved & (swaps.apart(new, after[:, AGENT]) <= reach)]),
        "outdated": {
            who: [mean(one[each, favourite, old][moved & (agents["view"] == v)]) for v in VIEWS]
            for who, one in beliefs.items()
        },
        "pictured": _sally_anne(weights, random),
    }


def _sally_anne(weights: Weights, random: np.random.Generator) -> dict[str, Any]:
    """The same walk and the same swap, three cells back: within a view of 7, beyond one of 3."""
    pairs = swaps.in_the_corridor(explorers(2, [STATEFUL], [3, 7]), 3, random)
    cases = {
        "no swap": (pairs.unswapped, 0),
        "swap, unseen (3×3 view)": (pairs.swapped, 0),
        "swap, seen (7×7 view)": (pairs.swapped, 1),
    }
    pictured = {}
    for title, (watched, agent) in cases.items():
        said = w.ask(DESIGN, weights, watched, pairs.wanted)
        steps = watched.steps[(watched.agent == agent) & (watched.past == PAST)]
        pictured[title] = {
            "world": watched.plays.worlds[steps[-1]].tolist(),
            "path": watched.plays.worlds[steps, AGENT].tolist(),
            "view": int(watched.agents["view"][agent]),
            "action": np.exp(said["action"][agent]).tolist(),
            "visits": np.exp(said["successor"][agent, 1]).tolist(),
            "belief": np.exp(said["belief"][agent, 0, :-1]).tolist(),
        }
    return pictured
