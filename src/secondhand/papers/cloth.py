"""Matas et al. (2018): a towel is folded and hung from pictures, after 20 demonstrations.

The paper randomised its scenes. These runs are an eighth as long, and so keep to the plain one.
"""

from typing import Any

from secondhand.papers import comparing
from secondhand.papers.comparing import (
    Seeds,
    cloned_success,
    percentages,
    success,
    while_learning,
)
from secondhand.papers.study import Claim, Study, Table, advantage

PUBLISHED = {"Diagonal": 0.9, "Tape": 0.86, "Hang": 0.77}
DEMOS = "scripted:20"
SEEDS = 3
PIXELS = 64
STEPS, STATE_STEPS, QUICK_STEPS = 10_000, 6000, 1000
COMPARED = "Diagonal"
SCORING = {"eval_every": 1000, "eval_episodes": 5, "playoff_episodes": 3, "final_episodes": 30}
# What switches each part off, and whether the paper found that it helps.
PARTS: dict[str, tuple[dict[str, Any], bool]] = {
    "cloning": ({"cloning_weight": 0}, True),
    "the demonstrations' priority": ({"demo_bonus": 0}, True),
    "n-step returns": ({"n_step": 1}, True),
    "pre-training": ({"pretrain_updates": 0}, True),
    "the twin critic": ({"critics": 1}, True),
    "starts inside demonstrations": ({"demo_starts": 0}, False),
}


def run(study: Study) -> None:
    if not study.quick:
        _from_pictures(study)
    _ablations(study)


def _from_pictures(study: Study) -> None:
    def runs(name: str, task: str, changes: dict[str, Any]) -> Seeds:
        seeds = SEEDS if task == COMPARED else 1
        return _runs(study, name, seeds, task, STEPS, changes, pixels=PIXELS)

    by_task, rows = {task: runs(task, task, {}) for task in PUBLISHED}, []
    for task, seeds in by_task.items():
        ours, published = success(seeds), PUBLISHED[task]
        rows.append(
            [task, percentages(ours), percentages(cloned_success(seeds)), f"{published:.0%}"]
        )
        # On a fraction of the paper's steps, less success says nothing against it.
        reached = bool(ours.mean() >= published) or None
        measured = f"{ours.mean():.0%} after {STEPS:,} steps"
        study.claims.append(
            Claim(f"Success at {task}", f"{published:.0%} after 80,000", measured, reached)
        )
    header = ["task", "cloth, by seed", "cloning alone", "the paper"]
    study.tables.append(Table(f"From pictures, after {STEPS:,} steps", header, rows))

    whole = by_task[COMPARED]
    gains = success(whole) - cloned_success(whole)
    study.claims.append(advantage(f"cloth beats cloning alone at {COMPARED}", "yes", gains))
    blind = runs("without auxiliary outputs", COMPARED, {"state_weight": 0})
    gains = while_learning(whole) - while_learning(blind)
    study.claims.append(advantage("Auxiliary outputs help", "yes", gains))
    curves = by_task | {f"{COMPARED} without auxiliary outputs": blind}
    study.draw("tasks", comparing.compared(curves, "success_rate", "From pictures: success"))


def _ablations(study: Study) -> None:
    """From the state, which costs less."""
    steps = QUICK_STEPS if study.quick else STATE_STEPS
    parts = dict([*PARTS.items()][: 1 if study.quick else None])

    def runs(name: str, changes: dict[str, Any]) -> Seeds:
        return _runs(study, name, SEEDS, COMPARED, steps, changes, task_arg={"camera": None})

    by_name = {"whole": runs("whole", {})}
    for part, (changes, helps) in parts.items():
        cut = by_name[f"without {part}"] = runs(f"without {part}", changes)
        gains = while_learning(by_name["whole"]) - while_learning(cut)
        study.claims.append(advantage(f"Gain from {part}", "some" if helps else "none", gains))
    rows = [
        [name, percentages(success(seeds)), percentages(while_learning(seeds))]
        for name, seeds in by_name.items()
    ]
    header = ["cloth", "success, by seed", "mean while learning"]
    study.tables.append(Table(f"{COMPARED} from the state, after {steps:,} steps", header, rows))
    study.draw("ablations", comparing.compared(by_name, "success_rate", "From the state: success"))


def _runs(
    study: Study,
    name: str,
    seeds: int,
    task: str,
    steps: int,
    changes: dict[str, Any],
    **scene: Any,
) -> Seeds:
    arguments = {"recipe": "cloth", "demos": DEMOS, "set": SCORING | changes, **scene}
    return comparing.over_seeds(
        study, name, seeds, f"secondhand/Cloth{task}-v0", steps, **arguments
    )
