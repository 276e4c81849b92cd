"""Sarsa(λ) on the book's mountain car, which differs from Gymnasium's in having no time limit."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.papers.shades import shades
from secondhand.papers.study import Claim, Study, Table, advantage
from secondhand.policies.coding import Coding
from secondhand.reporting.figures import panels
from secondhand.tabular.acting import uniform
from secondhand.tabular.compiling import entry
from secondhand.tabular.learner import Learner
from secondhand.tabular.loops import respond
from secondhand.tabular.memory import Memory
from secondhand.tabular.methods import METHODS
from secondhand.tabular.settings import PaceSettings

TILES = Coding(np.array([-1.2, -0.07]), np.array([0.5, 0.07]), np.array([8, 8]), tilings=8)
LONGEST = 5000
TOLERANCE = 20
DECAYS = [0, 0.5, 0.8, 0.9, 0.95, 0.99]
TRACES = ["true-online", "replacing", "clearing", "accumulating"]
STEP_SIZES = [0.3, 0.6, 1.0, 1.2, 1.5, 1.8]


@entry
def _drive(memory: Memory, axes: np.ndarray, row: np.ndarray) -> None:
    position, speed = -0.6 + 0.2 * uniform(memory), 0.0
    for step in range(LONGEST + 1):
        row[0], row[1] = position, speed
        action = respond(memory, axes, row, -1.0, position >= 0.5, step == LONGEST)
        if position >= 0.5:
            return
        speed += 0.001 * (action - 1) - 0.0025 * math.cos(3 * position)
        speed = min(max(speed, -0.07), 0.07)
        position += speed
        if position <= -1.2:
            position, speed = -1.2, 0.0


def lengths(trace: Any, decay: float, step_size: float, episodes: int, runs: int) -> list[float]:
    """Each run's mean steps per episode. NaN, and no more runs, if one diverges."""
    method = replace(METHODS["sarsa-lambda"], trace=trace, trace_decay=decay, discount=1)
    found = []
    for seed in range(runs):
        learner = Learner(TILES, 3, method, PaceSettings(step_size=step_size, epsilon=0), seed=seed)
        for _ in range(episodes):
            _drive(learner.memory, TILES.axes, np.zeros(2, np.float32))
            try:
                learner.weights()
            except InputError:
                return [math.nan]
        found.append(learner.steps / episodes)
    return found


def run(study: Study) -> None:
    _draw(study)
    _judge(study)


def _measured(
    study: Study, trace: str, decay: float, rate: float, episodes: int, runs: int
) -> np.ndarray:
    name = f"mountain car: {runs} runs of {episodes}, {trace}, λ {decay}, α {rate}/8"
    return np.array(study.step(name, partial(lengths, trace, decay, rate, episodes, runs)))


def _draw(study: Study) -> None:
    measured, few = partial(_measured, study), 5 if study.quick else 30
    figure, (left, right) = panels(2)
    for decay, colour in zip(DECAYS, shades(len(DECAYS)), strict=True):
        curve = [measured("replacing", decay, rate, 50, few).mean() for rate in STEP_SIZES]
        left.plot(STEP_SIZES, curve, color=colour, label=f"λ = {decay}")
    for trace in TRACES:
        curve = [measured(trace, 0.9, rate, 20, 2 * few).mean() for rate in STEP_SIZES]
        right.plot(STEP_SIZES, curve, marker=".", label=trace)
    for axes, title, span in (
        (left, "Replacing traces, 50 episodes, figure 12.10", (160, 340)),
        (right, "λ = 0.9, 20 episodes, figure 12.11", (230, 560)),
    ):
        axes.set(xlabel="α × 8", ylabel="steps per episode", ylim=span)
        axes.set_title(title, loc="left")
        axes.legend(frameon=False, fontsize="small", ncols=2)
    study.draw("mountain-car", figure)


def _judge(study: Study) -> None:
    measured = partial(_measured, study)
    by_trace = {
        trace: measured(trace, 0.9, 1.2, 20, 60 if study.quick else 300) for trace in TRACES
    }
    for name, published, found in (
        ("λ = 0", 229, measured("replacing", 0, 1.5, 50, 30)),
        ("λ = 0.95", 180, measured("replacing", 0.95, 1.0, 50, 30)),
        ("replacing traces", 270, by_trace["replacing"]),
        ("clearing", 325, by_trace["clearing"]),
    ):
        holds = bool(abs(found.mean() - published) <= TOLERANCE)
        claim = f"Mountain car's steps with {name}"
        study.claims.append(Claim(claim, f"{published}", f"{found.mean():.0f}", holds))
    steps = {
        trace: f"{one.mean():.0f}".replace("nan", "diverged") for trace, one in by_trace.items()
    }
    study.claims += [
        advantage(
            "True online Sarsa(λ) beats replacing traces",
            "figure 12.11",
            by_trace["replacing"] - by_trace["true-online"],
        ),
        Claim(
            "Accumulating traces diverge at α = 1.2/8",
            "figure 12.11",
            steps["accumulating"],
            steps["accumulating"] == "diverged",
        ),
    ]
    rows = [[*row] for row in steps.items()]
    study.tables.append(Table("Mountain car: λ = 0.9, α = 1.2/8", ["trace", "steps"], rows))
