"""Populations trained with this library's DQN. Their memory is a window of past observations."""

import numpy as np

import secondhand
from secondhand.papers.runs import Learner, trained
from secondhand.papers.study import Study, Table
from secondhand.papers.tomnet import watching as w
from secondhand.papers.tomnet.frame import SWAPS, Population
from secondhand.papers.tomnet.networks import Networks, Species
from secondhand.tasks.gridworld.populations import BLIND, STATEFUL, STATELESS
from secondhand.tasks.gridworld.world import GONE, SUBGOAL

TASK = "secondhand:secondhand/Gridworld-v0"
# With shaping alone, an agent that cannot see its goal paces to and fro. With boredom too, it ends
# its episodes on any object, unless that has a price.
INCENTIVES = {"shaping": 0.2, "boredom": 0.15, "forfeit": 1.0}
SETTINGS = {
    "hidden": (64, 64),
    "normalise_inputs": False,
    "double": False,
    "learning_rate": 2e-3,
    "rate_halves_at": 8000,
    "weight_decay": 0.05,
    "batch_size": 64,
    "round_steps": 256,
    "discount": 0.85,
    "n_step": 2,
    "final_epsilon": 0.1,
}
SPECIES = (
    Species("blind", BLIND, 1, 4, 4, 10_000),
    Species("stateless", STATELESS, 5, 1, 4, 50_000),
    Species("stateful", STATEFUL, 5, 4, 8, 120_000),
)


def population(study: Study) -> Population:
    members = [(species, run) for species in SPECIES for run in range(species.networks)]
    learners = {one.name: _learner(one, w.SEED + members.index((one, 0))) for one in SPECIES}
    runs = [run for seeds in trained(study, learners).values() for run in seeds]
    networks = Networks([one for one, _ in members], [secondhand.load(run.folder) for run in runs])
    known, unseen = networks.agents(unseen=False), networks.agents(unseen=True)
    found = Population("DQN agents", known, unseen, networks.play)

    played = study.step("DQN agents' success", lambda: _success(found))
    rows = [
        [f"{species.name} {run}", f"{one.result['success_rate']:.0%}", f"{rate:.0%}"]
        for (species, run), one, rate in zip(members, runs, played, strict=True)
    ]
    title = "DQN agents: episodes ending in the subgoal and then the favourite"
    study.tables.append(Table(title, ["network", "greedy", "as watched"], rows))
    return found


def _learner(species: Species, first_seed: int) -> Learner:
    seeds = range(first_seed, first_seed + species.networks)
    settings = SETTINGS | {"history": species.history, "eval_every": species.steps}
    learner = Learner(TASK, species.steps, seeds, "dqn", settings=settings)
    return learner.on(view=species.view, last_action=species.knows_last_action, **INCENTIVES)


def _success(population: Population) -> list[float]:
    agents = np.append(population.known, population.unseen).repeat(100)
    plays = w.watch(agents, 1, w.WITH_SUBGOAL, w.randomness(60), SWAPS, population.player).plays
    won = (plays.endings[:, SUBGOAL] == GONE) & (w.eaten(plays) == agents["favourite"])
    return (np.bincount(agents["network"], won) / np.bincount(agents["network"])).tolist()
