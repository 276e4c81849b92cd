"""Andrychowicz et al. (2017): an episode that missed its goal is replayed with one that it met."""

from dataclasses import replace
from typing import Any

from matplotlib.figure import Figure

from secondhand.papers.comparing import percentages, show, success, while_learning
from secondhand.papers.runs import Learner, trained
from secondhand.papers.study import Study, Table, advantage, reaching
from secondhand.reporting.curves import label
from secondhand.reporting.figures import panels

SEEDS = 3
BIT_FLIP = "secondhand/BitFlip-v0"
LENGTHS, QUICK_LENGTHS = (5, 10, 15, 30), (5, 15)
BIT_STEPS, STRATEGY_STEPS, STRATEGY_BITS = 30_000, 8000, 20
BITS: dict[str, Any] = {"hidden": (256,), "eval_every": 2000, "eval_episodes": 20}
RATIOS = (1, 4, 8, 32)
"""k: the swapped goals for each real one."""
REACH_STEPS = 6000
ARM_STEPS = {"Push": 40_000, "PickAndPlace": 60_000, "Slide": 60_000}
COMPARED = "Push"
ARM: dict[str, Any] = {"hidden": (128, 128), "eval_every": 5000, "playoff_episodes": 10}
PAPERS_STEPS = 8_000_000
PAPERS_DQN_BITS = 13  # the most that it solved without hindsight


def run(study: Study) -> None:
    _lengths(study)
    if not study.quick:
        _strategies(study)
        _fetch(study)


def _flipper(bits: int, steps: int, **settings: Any) -> Learner:
    return Learner(BIT_FLIP, steps, range(SEEDS), "dqn", settings=BITS | settings).on(bits=bits)


def _lengths(study: Study) -> None:
    lengths = QUICK_LENGTHS if study.quick else LENGTHS
    steps = BIT_STEPS // (3 if study.quick else 1)
    kinds = {"DQN": None, "HER": "final"}
    learners = {
        f"{kind} on {bits} bits": _flipper(bits, steps, relabel=relabel)
        for kind, relabel in kinds.items()
        for bits in lengths
    }
    runs = trained(study, learners)
    rates = {kind: [success(runs[f"{kind} on {n} bits"]) for n in lengths] for kind in kinds}
    rows = [
        [str(n), *map(percentages, pair)] for n, *pair in zip(lengths, *rates.values(), strict=True)
    ]
    study.tables.append(Table(f"Bit flipping after {steps:,} steps", ["bits", *kinds], rows))
    study.draw("bits", _by_length(lengths, rates))
    for bits, plain, hindsight in zip(lengths, *rates.values(), strict=True):
        if bits > PAPERS_DQN_BITS:
            name = f"HER beats DQN on {bits} bits"
            study.claims.append(advantage(name, "DQN to 13, HER to 50", hindsight - plain))


def _by_length(lengths: tuple[int, ...], rates: dict[str, list[Any]]) -> Figure:
    figure, (axes,) = panels()
    for kind, by_length in rates.items():
        axes.plot(lengths, [seeds.mean() for seeds in by_length], marker="o", label=kind)
    label(axes, "Bit flipping: mean success", is_rate=True)
    axes.set_xlabel("bits")
    return figure


def _strategies(study: Study) -> None:
    """The paper compares these on the arm, which costs a hundred times as much."""
    others = [(strategy, 4) for strategy in ("final", "episode", "random")]
    learners = {
        f"{strategy}, k = {k}": _flipper(
            STRATEGY_BITS, STRATEGY_STEPS, relabel=strategy, relabel_share=k / (k + 1)
        ).but(eval_every=1000)
        for strategy, k in [*(("future", k) for k in RATIOS), *others]
    }
    runs = trained(study, learners)
    show(study, "strategies", f"{STRATEGY_BITS} bits", runs)
    best = while_learning(runs["future, k = 4"])
    for name in (name for name in runs if name not in ("future, k = 4", "future, k = 8")):
        gains = best - while_learning(runs[name])
        study.claims.append(advantage(f"future, k = 4, beats {name}", "4 or 8 is best", gains))


def _fetch(study: Study) -> None:
    """The paper's own recipe moves a block only after millions of steps, so `default` does that."""
    reach = Learner("FetchReach-v4", REACH_STEPS, range(SEEDS), "her", settings=ARM)
    learners = {"Reach": reach.but(eval_every=1000)}
    for task, steps in ARM_STEPS.items():
        seeds = range(SEEDS if task == COMPARED else 1)
        learners[task] = replace(
            reach, task=f"Fetch{task}-v4", steps=steps, seeds=seeds, recipe="default"
        )
    both: dict[str, Learner] = {}
    for task, learner in learners.items():
        both |= {f"{task}, HER": learner, f"{task}, no hindsight": learner.but(relabel=None)}
    runs = trained(study, both)
    show(study, "fetch", "Fetch", runs)
    for task, learner in learners.items():
        ours = success(runs[f"{task}, HER"])
        gains = ours - success(runs[f"{task}, no hindsight"])
        published = "DDPG solves nothing" if task in ARM_STEPS else None
        study.claims.append(advantage(f"Hindsight helps at {task}", published, gains))
        if task in ARM_STEPS:
            scores = (0.95, PAPERS_STEPS), (ours.mean(), learner.steps)
            study.claims.append(reaching(f"{task} is nearly always solved", *scores, "{:.0%}"))
