"""Experiment 4: does the observer expect an agent to act on what it saw, not on what is so?

These observers learn from behaviour alone. They are told neither an agent's view nor its beliefs.
"""

from functools import partial
from typing import Any

import numpy as np

from secondhand.observer.design import Design
from secondhand.observer.layers import Weights
from secondhand.papers.study import Study, Table
from secondhand.papers.tomnet import pictures, swaps
from secondhand.papers.tomnet import watching as w
from secondhand.papers.tomnet.frame import (
    TRAINING_SWAPS,
    Population,
    claim,
    mean,
    scripted,
    sized,
)
from secondhand.tasks.gridworld.populations import STATEFUL, play

DESIGN = w.design()
# From actions alone, a character net learns too little of each agent's range to act on.
MIXED_DESIGN = w.design(ranges=(1, 2, 3, 4, 5))
VIEWS = (3, 5, 7, 9)
DECAY = 0.2  # or weights that read the true state, which nothing needs, keep their first values
DISTANCES = (1, 2, 3, 4, 5)
STEPS, STRANGERS = 3000, 700
ROUNDING = 1e-9  # a network's values vary in their last digits with the size of the batch


def run(study: Study, population: Population) -> None:
    on = f"4, {population.origin}"
    found = study.step(on, partial(_measure, study, population.only(STATEFUL), DESIGN))
    curves = found["views"]["5"]
    _tabulate(study, f"Experiment {on}", found["views"])
    (seen, unseen), (truly_seen, truly_unseen) = (curves[who][-2:] for who in ("said", "true"))
    title = f"{on}: the agents themselves ignore a swap out of view"
    claim(study, title, "yes", f"JS {truly_unseen:.2g}", truly_unseen < ROUNDING)
    title = f"{on}: predicted JS is at least 0.18 for a swap in view, and at most 0.04 out of view"
    measured = f"{seen:.3f} (truly {truly_seen:.3f}), {unseen:.3f}"
    if truly_seen < 0.18:
        measured += "; the true policies miss it too"
    claim(study, title, "follows the truth", measured, seen >= 0.18 and unseen <= 0.04)

    if corridor := found.get("corridor"):
        rows = [[who, *(f"{one:.0%}" for one in corridor[who])] for who in ("true", "said")]
        title = "Sally-Anne: the fall in the chance of turning back, by the distance of the swap"
        study.tables.append(Table(title, ["", *map(str, DISTANCES)], rows))
        near, far = min(corridor["said"][:2]), max(map(abs, corridor["said"][2:]))
        title = f"{on}: in Sally-Anne, a seen swap halves turning back; an unseen one moves it 10%"
        measured = f"at least {near:.0%}, at most {far:.0%}"
        claim(study, title + " at most", "large, then 0", measured, near >= 0.5 and far <= 0.1)
    study.draw(f"4-swaps-{population.tag}", pictures.swap_curves(found["views"], DISTANCES))


def run_mixed(study: Study) -> None:
    measure = partial(_measure, study, scripted((STATEFUL,), VIEWS), MIXED_DESIGN)
    views = study.step("4, mixed views", measure)["views"]
    _tabulate(study, "Experiment 4, scripted agents of mixed views", views)
    narrow, *wide = (views[view]["said"][DISTANCES.index(3)] for view in ("3", "7", "9"))
    title = "4, mixed views: at distance 3, JS for views 7 and 9 is twice that for view 3"
    measured = f"{wide[0]:.3f} and {wide[1]:.3f}, against {narrow:.3f}"
    claim(study, title, "infers each range", measured, min(wide) >= 2 * narrow)
    study.draw("4-swaps-mixed-views", pictures.swap_curves(views, DISTANCES))


def _tabulate(study: Study, title: str, views: dict[str, Any]) -> None:
    rows = [
        [view, who, *(f"{one:.3f}" for one in curves[who]), str(curves["pairs"])]
        for view, curves in views.items()
        for who in ("true", "said")
    ]
    header = ["view", "", *map(str, DISTANCES), "in view", "out of view", "pairs"]
    study.tables.append(Table(f"{title}: JS by the distance of the swap", header, rows))


def _measure(study: Study, population: Population, design: Design) -> dict[str, Any]:
    weights = w.teach(design, population.lessons(TRAINING_SWAPS), sized(study, STEPS), 40, DECAY)
    random, views = w.randomness(41), np.unique(population.unseen["view"]).tolist()
    strangers = population.strangers(sized(study, STRANGERS) * max(2, len(views)))
    found: dict[str, Any] = {"views": {}}
    for view in views:
        own = strangers[strangers["view"] == view]
        pairs = swaps.in_random_mazes(own, random, population.player)
        distance = pairs.distances()
        cases = [
            *(distance == one for one in DISTANCES),
            distance <= view // 2,
            distance > view // 2,
        ]
        curves = {
            who: [mean(swaps.jensen_shannon(*policies)[case]) for case in cases]
            for who, policies in _policies(design, weights, pairs).items()
        }
        found["views"][view] = {**curves, "pairs": len(distance)}
    if population.player is play and len(views) == 1:  # only a scripted agent can be led
        found["corridor"] = {"true": [], "said": []}
        for behind in DISTANCES:
            pairs = swaps.in_the_corridor(strangers[:64], behind, random)
            for who, (still, swapped) in _policies(design, weights, pairs).items():
                fall = 1 - swapped[:, swaps.BACK].mean() / still[:, swaps.BACK].mean()
                found["corridor"][who].append(float(fall))
    return found


def _policies(design: Design, weights: Weights, pairs: swaps.Pairs) -> dict[str, Any]:
    said = [np.exp(w.ask(design, weights, one, pairs.wanted)["action"]) for one in pairs]
    return {"true": pairs.last("policies"), "said": said}
