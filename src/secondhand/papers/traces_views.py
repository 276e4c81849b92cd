"""Backward views against the forward one, on the random walk."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from secondhand.papers.study import Claim, Study
from secondhand.papers.walk import STATES, Walks
from secondhand.reporting.figures import panels
from secondhand.returns import backup
from secondhand.tabular.methods import METHODS

DECAY = 0.8
ROUNDING = 1e-10


def online_lambda_return(
    features: np.ndarray,
    rewards: np.ndarray,
    weights: np.ndarray,
    rate: float,
    decay: float,
    discount: float,
) -> Iterator[np.ndarray]:
    """The weights after each step, by redoing the episode so far (section 12.4).

    `features` has a row for each state and the last one, which is zero if the episode ended.
    """
    latest, ahead = weights, []
    for horizon in range(1, len(rewards) + 1):
        ahead.append(latest @ features[horizon])
        returns = [ahead[-1]]
        for reward, value in zip(rewards[horizon - 1 :: -1], ahead[::-1], strict=True):
            returns.append(backup(reward, discount, value, decay, returns[-1], value))
        latest = weights
        for row, target in zip(features, returns[:0:-1], strict=False):
            latest = latest + rate * (target - latest @ row) * row
        yield latest


def run(study: Study) -> None:
    walks, rates = Walks(1, episodes=3, seed=2), np.geomspace(0.001, 1, 7)
    steps = walks.steps

    def forward(rate: float) -> np.ndarray:
        weights = np.zeros(STATES)
        for first, last in zip(steps.firsts, steps.lasts + 1, strict=True):
            features = np.eye(STATES + 1, STATES)[[*steps.rows[first:last, 0], STATES]]
            rewards = steps.rewards[first:last]
            *_, weights = online_lambda_return(features, rewards, weights, rate, DECAY, 1)
        return weights

    def backward(trace: Any, rate: float) -> np.ndarray:
        learner = walks.learner(replace(METHODS["td-lambda"], trace=trace, trace_decay=DECAY), rate)
        learner.follow(walks.recorded)
        return learner.memory.weights[:, 0]

    ideal = {rate: forward(rate) for rate in rates}
    gaps = {
        trace: [np.abs(backward(trace, rate) - ideal[rate]).max() for rate in rates]
        for trace in ("accumulating", "replacing", "dutch", "true-online")
    }
    figure, (axes,) = panels()
    for trace, gap in gaps.items():
        axes.loglog(rates, np.maximum(gap, 1e-18), label=trace)
    axes.set(xlabel="α", ylabel="largest gap in a value")
    axes.set_title("Backward views against the online λ-return", loc="left")
    axes.legend(frameon=False, fontsize="small")
    study.draw("forward-backward", figure)
    exact, rough = max(gaps["true-online"]), gaps["accumulating"]
    study.claims += [
        Claim(
            "True online TD(λ) equals the online λ-return",
            "section 12.5",
            f"within {exact:.0e}",
            bool(exact < ROUNDING),
        ),
        Claim(
            "TD(λ) only approaches it, as α falls",
            "section 12.2",
            f"{rough[-1]:.1g} off at α = 1, {rough[0]:.0e} at 0.001",
            bool(rough[0] > ROUNDING and (np.diff(rough) > 0).all()),
        ),
    ]
