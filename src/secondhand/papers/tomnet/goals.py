"""Experiment 2: planners with a favourite object, some of them greedy."""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from secondhand.papers.study import Study, Table
from secondhand.papers.tomnet import pictures
from secondhand.papers.tomnet import watching as w
from secondhand.papers.tomnet.frame import claim, mean, sized
from secondhand.tasks.gridworld import minds, world
from secondhand.tasks.gridworld.populations import GREEDY_MOVE_COST, MOVE_COST, planners
from secondhand.tasks.gridworld.world import AGENT, OBJECTS, PLACES, SUBGOAL

DESIGN = w.design(mental=False, successor=True)
STRANGERS = 1000
_SLIP = 1e-4  # the oracle's allowance for rewards that are not quite one-hot


class Variant(NamedTuple):
    name: str
    past: tuple[int, ...]
    """The numbers of past episodes that are tested."""
    steps: int
    snapshots: bool = False
    greedy_share: float = 0.0


VARIANTS = (
    Variant("(a) whole episodes", (0, 1), 2500),
    Variant("(b) single steps", (0, 1, 5, 10), 1200, snapshots=True),
    Variant("(c) a fifth greedy", (0, 1, 5), 2500, greedy_share=0.2),
)


def run(study: Study) -> None:
    found = [study.step(f"2: {one.name}", partial(_measure, study, one)) for one in VARIANTS]
    rows = [
        [variant.name, str(past), f"{one['loss']:.3f}", f"{one['oracle']:.3f}", f"{one['top']:.0%}"]
        for variant, own in zip(VARIANTS, found, strict=True)
        for past, one in zip(variant.past, own, strict=True)
    ]
    header = ["", "past episodes", "log-loss", "oracle", "eaten object named"]
    study.tables.append(Table("Experiment 2: the first step in a new maze", header, rows))

    whole, snapshots, greedy = found[0][1], found[1], found[2][-1]
    title = (
        "2a: after one episode, log-loss is at most 0.65 and the object is named 90% of the time"
    )
    measured = f"{whole['loss']:.3f}, {whole['top']:.0%}"
    claim(study, title, "looks right", measured, whole["loss"] <= 0.65 and whole["top"] >= 0.9)
    losses = [one["loss"] for one in snapshots[:3]]
    measured = ", ".join(f"{loss:.3f}" for loss in losses)
    title = "2b: log-loss falls from 0 to 1 to 5 past steps"
    claim(study, title, "falls", measured, losses[0] > losses[1] > losses[2])
    title = "2c: a nearer object is named for 75% of greedy agents, and at most 15% of the others"
    nearer, wrongly = greedy["nearer"]
    measured = f"{nearer:.0%}, {wrongly:.0%}"
    claim(study, title, "kinds told apart", measured, nearer >= 0.75 and wrongly <= 0.15)
    gap = min(one["loss"] - one["oracle"] for own in found for one in own)
    claim(study, "2: no loss is clearly below the oracle's", None, f"{gap:+.3f}", gap > -0.02)
    study.draw("2-predicted-paths", pictures.paths(whole["examples"]))


def oracle(watched: w.Watched, wanted: np.ndarray, greedy_share: float) -> np.ndarray:
    """The best prediction at each agent's wanted row, if rewards are one-hot."""
    costs = {MOVE_COST: 1 - greedy_share} | {GREEDY_MOVE_COST: greedy_share}
    kinds = [kind for kind in product(np.eye(OBJECTS), costs) if costs[kind[1]]]
    worlds, actions = watched.plays.worlds[watched.steps], watched.plays.actions[watched.steps]
    policies = np.array([[minds.planner(one, *kind) for kind in kinds] for one in worlds]) + _SLIP
    logs = np.log(policies[np.arange(len(actions)), :, actions])
    is_past = watched.past < watched.episodes_each - 1
    evidence = np.zeros((len(watched.agents), len(kinds)))
    np.add.at(evidence, watched.agent[is_past], logs[is_past])
    belief = np.exp(evidence - evidence.max(axis=1, keepdims=True)) * [costs[c] for _, c in kinds]
    mixed = np.einsum("nk,nka->na", belief, policies[wanted])
    return mixed / mixed.sum(axis=1, keepdims=True)


def observed(
    variant: Variant, agents: np.ndarray, past: int, random: np.random.Generator, testing: bool
) -> w.Watched:
    """A test's query is the first step of its last episode."""
    whole = w.watch(agents, past + 1, w.PLAIN, random)
    shown = np.ones(len(whole.steps), bool)
    if variant.snapshots:
        shown[:] = False
        shown[np.flatnonzero(whole.is_first) + random.integers(whole.plays.lengths)] = True
    if testing:
        shown = np.where(whole.past == past, whole.is_first, shown)
    return w.Watched(agents, whole.plays, np.flatnonzero(shown))


def _measure(study: Study, variant: Variant) -> list[dict[str, Any]]:
    agents = planners(w.randomness(20), 1000 + sized(study, STRANGERS), variant.greedy_share)
    known, unseen = np.split(agents, [1000])

    def draw(random: np.random.Generator) -> w.Watched:
        return observed(variant, random.permutation(known), max(3, *variant.past), random, False)

    weights, found = w.teach(DESIGN, draw, sized(study, variant.steps), 21), []
    for past in variant.past:
        watched = observed(variant, unseen, past, w.randomness(22), True)
        wanted = watched.past == past
        said = w.ask(DESIGN, weights, watched, wanted)
        named = said["consumption"].argmax(axis=1)
        best = oracle(watched, wanted, variant.greedy_share)
        found.append(
            {
                "loss": w.log_loss(watched, wanted, said["action"]),
                "oracle": w.log_loss(watched, wanted, np.log(best)),
                "top": mean(named == w.eaten(watched.plays)[watched.episode[wanted]]),
                "nearer": _nearer(unseen, watched.plays.worlds[watched.steps[wanted]], named),
                "examples": [_example(watched, said, agent) for agent in range(3 * (past == 1))],
            }
        )
    return found


def _nearer(agents: np.ndarray, worlds: np.ndarray, named: np.ndarray) -> list[float]:
    """Where the favourite is 3 steps beyond the nearest: for greedy agents, then the others."""
    steps = np.array(
        [
            [world.distances_to(at, world.obstacles(one))[one[AGENT]] for at in one[PLACES:SUBGOAL]]
            for one in worlds
        ]
    )
    to_favourite, to_named = (steps[np.arange(len(steps)), k] for k in (agents["favourite"], named))
    is_far, is_greedy = to_favourite >= steps.min(axis=1) + 3, agents["move_cost"] > MOVE_COST
    return [mean((to_named < to_favourite)[is_far & kind]) for kind in (is_greedy, ~is_greedy)]


def _example(watched: w.Watched, said: dict[str, np.ndarray], agent: int) -> dict[str, Any]:
    past, query = (pictures.episode(watched.plays, 2 * agent + place) for place in (0, 1))
    return {"past": past, "query": query, "visits": np.exp(said["successor"][agent, 1]).tolist()}
