"""Nair et al. (2018): hindsight and imperfect demonstrations, copied only where they are better."""

from dataclasses import replace
from typing import Any

from secondhand.papers.comparing import cloned_success, show, success
from secondhand.papers.runs import Learner, trained
from secondhand.papers.study import Study, advantage

SEEDS = 3
PICK_STEPS, QUICK_STEPS, STACK_STEPS = 15_000, 3000, 15_000
PICK_DEMOS, STACK_DEMOS = "scripted:20", "scripted:100"
EASY, HARD = 2, 3  # blocks
# Smaller and quicker than the reference, which had 19 workers and millions of steps.
SHARED: dict[str, Any] = {
    "hidden": (128, 128),
    "batch_size": 256,
    "updates_per_step": 1,
    "tau": 0.01,
    "eval_every": 2000,
    "playoff_episodes": 5,
    "final_episodes": 50,
}
WITH_DEMOS = SHARED | {"demo_share": 0.25}


def run(study: Study) -> None:
    _pick_and_place(study)
    if not study.quick:
        _resets(study)


def _pick_and_place(study: Study) -> None:
    steps = QUICK_STEPS if study.quick else PICK_STEPS
    whole = Learner("FetchPickAndPlace-v4", steps, range(SEEDS), "q-filter", PICK_DEMOS, WITH_DEMOS)
    learners = {"Q-filter": whole, "HER": replace(whole, recipe="her", demos=None, settings=SHARED)}
    if not study.quick:
        learners |= {
            "no filter": whole.but(q_filter=False),
            "final goals": whole.but(relabel="final"),
        }
    runs = trained(study, learners)
    show(study, "pick-and-place", "Pick and place", runs)
    ours = success(runs["Q-filter"])
    rivals = {
        "cloning alone": (cloned_success(runs["Q-filter"]), "99% against 65%, on 2 blocks"),
        "HER": (success(runs["HER"]), "ten times as fast"),
    }
    if not study.quick:
        rivals |= {
            "unfiltered cloning": (success(runs["no filter"]), "yes"),
            "itself with final goals": (success(runs["final goals"]), None),  # type: ignore[dict-item]
        }
    for name, (theirs, published) in rivals.items():
        study.claims.append(advantage(f"The Q-filter beats {name}", published, ours - theirs))


def _resets(study: Study) -> None:
    stack = Learner(
        "secondhand/Stack-v0", STACK_STEPS, range(SEEDS), "q-filter", STACK_DEMOS, WITH_DEMOS
    )
    learners = {
        f"{blocks} blocks{ending}": stack.on(blocks=blocks).but(demo_starts=share)
        for blocks in (EASY, HARD)
        for ending, share in (("", 0), (", with resets", 0.5))
    }
    runs = trained(study, learners)
    show(study, "stacking", "Stacking", runs)
    easy, easy_reset, hard, hard_reset = map(success, runs.values())
    study.claims += [
        advantage(f"Resets cost success on {EASY} blocks", "99% to 97%", easy - easy_reset),
        advantage(f"Resets raise it on {HARD}", "1% to 54% on 4", hard_reset - hard),
        advantage(
            f"It beats cloning on {EASY} blocks",
            "99% against 65%",
            easy - cloned_success(runs[f"{EASY} blocks"]),
        ),
    ]
