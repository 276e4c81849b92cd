"""Sutton and Barto (2018), chapters 7 and 12: n-step returns and eligibility traces.

The published figures are read off Shangtong Zhang's reproduction of the book's.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from secondhand.papers import mountain_car, traces_off_policy, traces_views
from secondhand.papers.shades import shades
from secondhand.papers.study import Claim, Study, Table, advantage
from secondhand.papers.walk import Walks
from secondhand.reporting.figures import panels
from secondhand.tabular.methods import METHODS
from secondhand.tabular.settings import MethodSettings

STEP_SIZES = [0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
DECAYS = [0, 0.4, 0.8, 0.9, 0.95, 0.975, 0.99, 1]
TOLERANCE = 0.015
# By method: the book's figure, its least error, and the setting that it sweeps.
FIGURES = {
    "n-step-td": ("7.2", 0.27, "n_step", [2**power for power in range(10)]),
    "forward-td-lambda": ("12.3", 0.255, "trace_decay", DECAYS),
    "td-lambda": ("12.6", 0.26, "trace_decay", DECAYS),
    "true-online-td": ("12.8", 0.255, "trace_decay", DECAYS),
}


def run(study: Study) -> None:
    _random_walk(study)
    mountain_car.run(study)
    traces_views.run(study)
    traces_off_policy.run(study)


def sweep(runs: int = 100) -> dict[str, list[list[float]]]:
    """Each method's error over the first ten episodes, by its setting and the step size."""
    walks = Walks(runs, episodes=10)
    return {
        name: [
            [walks.errors(_varied(name, one), rate).mean() for rate in STEP_SIZES] for one in each
        ]
        for name, (*_, each) in FIGURES.items()
    }


def _varied(name: str, value: float) -> MethodSettings:
    return replace(METHODS[name], **{FIGURES[name][2]: value})  # type: ignore[arg-type]


def _random_walk(study: Study) -> None:
    swept = study.step("the random walk", partial(sweep, 30 if study.quick else 100))
    fresh = Walks(2000, episodes=10, seed=1)  # so that picking the best does not flatter it
    figure, all_axes = panels(len(FIGURES))
    rows = []
    for axes, (name, (number, published, setting, values)) in zip(
        all_axes, FIGURES.items(), strict=True
    ):
        errors, symbol = np.array(swept[name]), "n" if setting == "n_step" else "λ"
        for value, curve, colour in zip(values, errors, shades(len(values)), strict=True):
            axes.plot(STEP_SIZES, curve, color=colour, label=f"{symbol} = {value}")
        axes.set(xlabel="α", ylabel="RMS error", ylim=(0.22, 0.56))
        axes.set_title(f"{name}, figure {number}", loc="left")
        axes.legend(frameon=False, fontsize="x-small", loc="center left", bbox_to_anchor=(1, 0.5))

        rates = [STEP_SIZES[at] for at in errors.argmin(axis=1)]
        best = int(errors.min(axis=1).argmin())
        least, first, last = (
            fresh.errors(_varied(name, values[at]), rates[at]).mean(axis=0) for at in (best, 0, -1)
        )
        where, holds = f"{symbol} = {values[best]}", abs(least.mean() - published) <= TOLERANCE
        rows.append(
            [name, where, f"{rates[best]}", *(f"{e.mean():.3f}" for e in (least, first, last))]
        )
        study.claims += [
            Claim(f"{name}'s least error", f"{published}", f"{least.mean():.3f}", bool(holds)),
            advantage(
                f"{name} is best between its extremes",
                f"figure {number}",
                min(first, last, key=np.mean) - least,
            ),
        ]
    header = ["method", "best", "α", "error", "one step", "Monte Carlo"]
    study.tables.append(Table("Random walk: RMS error over ten episodes", header, rows))
    study.draw("random-walk", figure)
