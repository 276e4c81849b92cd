"""Matas et al. (2018): a towel is folded and hung from pictures, after 20 demonstrations.

The paper randomised its scenes. These runs are an eighth as long, and so keep to the plain one.
"""

from typing import Any

from secondhand.papers.comparing import (
    cloned_success,
    gain_from,
    show,
    success,
    while_learning,
    without_each,
)
from secondhand.papers.runs import Learner, trained
from secondhand.papers.study import Study, advantage, reaching

PUBLISHED = {"Diagonal": 0.9, "Tape": 0.86, "Hang": 0.77}
DEMOS = "scripted:20"
SEEDS = 3
PIXELS = 64
STEPS, STATE_STEPS, QUICK_STEPS = 10_000, 6000, 1000
COMPARED = "Diagonal"
SCORING = {"eval_every": 1000, "eval_episodes": 5, "playoff_episodes": 3, "final_episodes": 30}
PARTS: dict[str, dict[str, Any]] = {
    "cloning": {"cloning_weight": 0},
    "the demonstrations' priority": {"demo_bonus": 0},
    "n-step returns": {"n_step": 1},
    "pre-training": {"pretrain_updates": 0},
    "the twin critic": {"critics": 1},
    "starts inside demonstrations": {"demo_starts": 0},
}
PUBLISHED_GAINS = {"the twin critic": None, "starts inside demonstrations": "none"}  # else, some


def run(study: Study) -> None:
    if not study.quick:
        _from_pictures(study)
    _ablations(study)


def _from_pictures(study: Study) -> None:
    learners = {task: _learner(task, STEPS, pixels=PIXELS) for task in PUBLISHED}
    blind = "without auxiliary outputs"
    runs = trained(study, learners | {blind: learners[COMPARED].but(state_weight=0)})
    show(study, "tasks", "From pictures", runs)
    for task, published in PUBLISHED.items():
        ours = success(runs[task]).mean(), STEPS
        study.claims.append(reaching(f"Success at {task}", (published, 80_000), ours, "{:.0%}"))
    whole = runs[COMPARED]
    gains = success(whole) - cloned_success(whole)
    study.claims.append(advantage(f"cloth beats cloning alone at {COMPARED}", "yes", gains))
    gains = while_learning(whole) - while_learning(runs[blind])
    study.claims.append(advantage("Auxiliary outputs help", "yes", gains))


def _ablations(study: Study) -> None:
    """From the state, which costs less."""
    whole = _learner(COMPARED, QUICK_STEPS if study.quick else STATE_STEPS).on(camera=None)
    parts = {"cloning": PARTS["cloning"]} if study.quick else PARTS
    runs = trained(study, {"whole": whole} | without_each(whole, parts))
    show(study, "ablations", f"{COMPARED} from the state", runs)
    for part in parts:
        study.claims.append(gain_from(part, PUBLISHED_GAINS.get(part, "some"), runs["whole"], runs))


def _learner(task: str, steps: int, **scene: Any) -> Learner:
    seeds = range(SEEDS if task == COMPARED else 1)
    return Learner(f"secondhand/Cloth{task}-v0", steps, seeds, "cloth", DEMOS, SCORING, scene)
