"""Pinto et al. (2017): a critic that sees the state trains a policy that sees only pictures."""

from pathlib import Path
from typing import Any

import numpy as np

import secondhand
from secondhand.papers.comparing import percentages, show, success, while_learning
from secondhand.papers.runs import Learner, Seeds, trained
from secondhand.papers.study import Study, Table, advantage
from secondhand.tasks.spec import LOOKS

TASK = "secondhand/Particle-v0"
SEEDS = 3
STEPS, QUICK_STEPS, RANDOMISED_STEPS = 4000, 2000, 6000
DEPTH = 1.2
UNSEEN_EPISODES = 100
SHARED = {"eval_every": 500, "eval_episodes": 20, "playoff_episodes": 20}
LEARNERS: dict[str, dict[str, Any]] = {
    "asymmetric": {},
    "without the bottleneck": {"state_weight": 0},
    "symmetric": {"symmetric": True},
}


def run(study: Study) -> None:
    _learners(study)
    if not study.quick:
        _randomisation(study)


def _learners(study: Study) -> None:
    steps = QUICK_STEPS if study.quick else STEPS
    learners = {name: _learner(steps).but(**changes) for name, changes in LEARNERS.items()}
    runs = trained(study, learners)
    show(study, "learners", "Particle", runs)
    whole, plain, symmetric = runs.values()
    study.claims += [
        advantage("Asymmetric beats symmetric", "widely", success(whole) - success(symmetric)),
        advantage(
            "So it does without the bottleneck", "widely", success(plain) - success(symmetric)
        ),
        advantage(
            "The bottleneck speeds learning",
            "faster and steadier",
            while_learning(whole) - while_learning(plain),
        ),
    ]


def _randomisation(study: Study) -> None:
    kinds = {"everything": LOOKS, "nothing": ()}
    kinds |= {f"all but {look}": tuple(one for one in LOOKS if one != look) for look in LOOKS}
    learners = {
        f"randomising {name}": _learner(RANDOMISED_STEPS, depth=DEPTH, randomise=looks)
        for name, looks in kinds.items()
    }
    unseen, rows = {}, []
    for name, runs in zip(kinds, trained(study, learners).values(), strict=True):
        unseen[name] = _on_unseen_scenes(study, runs)
        rows.append([name, percentages(success(runs)), percentages(unseen[name])])
    header = ["randomised in training", "on its own scenes", "on unseen scenes"]
    study.tables.append(Table(f"Particle in RGB-D after {RANDOMISED_STEPS:,} steps", header, rows))
    published = {"nothing": "15 of 15 real trials against 0", "all but camera": "15 against 4"}
    for name in [*kinds][1:]:
        claim = f"On unseen scenes, randomising everything beats {name}"
        gains = unseen["everything"] - unseen[name]
        study.claims.append(advantage(claim, published.get(name), gains))


def _learner(steps: int, **scene: Any) -> Learner:
    return Learner(TASK, steps, range(SEEDS), "asymmetric", settings=SHARED, scene=scene)


def _on_unseen_scenes(study: Study, runs: Seeds) -> np.ndarray:
    def score(folder: Path) -> float:
        def measure() -> float | None:
            return secondhand.evaluate(
                folder, episodes=UNSEEN_EPISODES, randomise=LOOKS, unseen=True
            ).success_rate

        return study.step(f"{folder.name} on unseen scenes", measure)

    return np.array([score(run.folder) for run in runs])
