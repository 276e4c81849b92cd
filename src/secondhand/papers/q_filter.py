"""Nair et al. (2018): hindsight and imperfect demonstrations, copied only where they are better."""

from dataclasses import replace
from typing import Any

from secondhand.papers.comparing import cloned_success, show, success
from secondhand.papers.runs import Learner, trained
from secondhand.papers.study import Study, advantage

SEEDS = 3
STACK = "secondhand/Stack-v0"
PUBLISHED = {"cloning alone": "yes", "HER": "ten times as fast", "no filter": "yes"}
PICK_STEPS, QUICK_STEPS, STACK_STEPS = 15_000, 3000, 10_000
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
        "cloning alone": cloned_success(runs["Q-filter"]),
        **{name: success(seeds) for name, seeds in runs.items() if name != "Q-filter"},
    }
    for name, theirs in rivals.items():
        claim = f"At pick and place, the Q-filter beats {name}"
        study.claims.append(advantage(claim, PUBLISHED.get(name), ours - theirs))


def _resets(study: Study) -> None:
    stack = Learner(STACK, STACK_STEPS, range(SEEDS), "q-filter", STACK_DEMOS, WITH_DEMOS)
    learners = {
        f"{blocks} blocks{ending}": stack.on(blocks=blocks).but(demo_starts=share)
        for blocks in (EASY, HARD)
        for ending, share in (("", 0), (", resets", 0.5))
    }
    learners[f"{EASY} blocks, final goals"] = stack.on(blocks=EASY).but(relabel="final")
    runs = trained(study, learners)
    show(study, "stacking", "Stacking", runs)
    easy, easy_reset, hard, hard_reset, easy_final = map(success, runs.values())
    cloned = cloned_success(runs[f"{EASY} blocks"])
    study.claims += [
        advantage(f"On {EASY} blocks, it beats cloning alone", "99% against 65%", easy - cloned),
        advantage(f"On {EASY} blocks, future goals beat final ones", None, easy - easy_final),
        advantage(f"On {EASY} blocks, resets cost success", "99% to 97%", easy - easy_reset),
        advantage(f"On {HARD} blocks, resets raise it", "1% to 54%, on 4", hard_reset - hard),
    ]
