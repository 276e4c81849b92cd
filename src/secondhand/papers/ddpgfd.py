"""Večerík et al. (2017): demonstrations take the place of a shaped reward in an insertion task."""

from dataclasses import replace
from typing import Any

import secondhand
from secondhand.papers.comparing import (
    cloned_success,
    final,
    gain_from,
    numbers,
    show,
    success,
    while_learning,
    without_each,
)
from secondhand.papers.runs import Learner, Seeds, trained
from secondhand.papers.study import Claim, Study, advantage
from secondhand.training.recipes import DDPG, DDPGFD

TASK = "secondhand/PegInsert-v0"
SEEDS = 3
STEPS, QUICK_STEPS = 10_000, 4000
DEMOS, OTHER_COUNTS = 20, (1, 5, 100)
# For every learner here. Standardised inputs stand in for DDPG's batch normalisation.
SHARED: dict[str, Any] = {
    "hidden": (128, 128),
    "normalise_inputs": True,
    "actor_rate": 3e-4,
    "discount": 0.97,
    "noise": 0.1,
    "eval_every": 500,
    "playoff_episodes": 10,
}
PARTS: dict[str, dict[str, Any]] = {
    "priorities": {"priorities": None},
    "n-step returns": {"n_step": 1},
    "several updates a step": {"updates_per_step": 1},
    "L2": {"actor_l2": 0, "critic_l2": 0},
}


def run(study: Study) -> None:
    steps = QUICK_STEPS if study.quick else STEPS
    whole = Learner(TASK, steps, range(SEEDS), "ddpgfd", f"scripted:{DEMOS}", SHARED)
    runs = _against_ddpg(study, whole)
    if not study.quick:
        _by_demonstrations(study, whole, runs["DDPG, shaped"])
        _without_each_part(study, whole)


def _against_ddpg(study: Study, whole: Learner) -> dict[str, Seeds]:
    """As in the paper, DDPG has every part of DDPGfD but the demonstrations."""
    plain, for_demos = DDPG.values(), ("demo_bonus", "warmup_steps", "pretrain_updates")
    rest = {k: v for k, v in DDPGFD.values().items() if v != plain[k] and k not in for_demos}
    ddpg = replace(whole, recipe="ddpg", demos=None, settings=rest | SHARED)
    learners = {"DDPGfD": whole, "DDPG, shaped": ddpg.on(reward="shaped")}
    if not study.quick:
        learners |= {"DDPG, sparse": ddpg, "DDPGfD, shaped": whole.on(reward="shaped")}
    runs = trained(study, learners)
    show(study, "rewards", "PegInsert", runs)

    ours = runs["DDPGfD"]
    for name in (name for name in runs if name.startswith("DDPG,")):
        gains = while_learning(ours) - while_learning(runs[name])
        study.claims.append(advantage(f"DDPGfD, sparse, beats {name}", "on four tasks", gains))
    gains = success(ours) - cloned_success(ours)
    study.claims.append(advantage("DDPGfD beats cloning alone", "cloning is poor", gains))
    shown = secondhand.check_demos(whole.demos, task=TASK)
    theirs, lengths = shown.steps / shown.episodes, final(ours, "mean_length")
    study.claims.append(
        Claim(
            "It inserts in at most half the demonstrator's steps",
            "2 to 4 times fewer",
            f"{numbers(lengths)} against {theirs:.0f}",
            bool(lengths.mean() <= theirs / 2),
        )
    )
    return runs


def _by_demonstrations(study: Study, whole: Learner, shaped: Seeds) -> None:
    learners = {f"from {n}": replace(whole, demos=f"scripted:{n}") for n in OTHER_COUNTS}
    runs = trained(study, learners)
    show(study, "demonstrations", "By number of demonstrations", runs)
    fewest, *_, most = map(while_learning, runs.values())
    study.claims += [
        advantage(
            "One demonstration beats shaping", "on the clip", fewest - while_learning(shaped)
        ),
        advantage("More demonstrations learn sooner", "up to 50 or 100", most - fewest),
    ]


def _without_each_part(study: Study, whole: Learner) -> None:
    runs = trained(study, {"DDPGfD": whole} | without_each(whole, PARTS))
    show(study, "parts", "Without each part", runs)
    study.claims += [gain_from(part, "some", runs["DDPGfD"], runs) for part in PARTS]
