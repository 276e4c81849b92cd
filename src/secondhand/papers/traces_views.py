"""Two comparisons on the random walk: forward with backward, and sampling with tree backup."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import colormaps

from secondhand.papers.study import Claim, Study, Table, advantage
from secondhand.papers.walk import EVENLY, MIDDLE, STATES, Walks, true_values
from secondhand.reporting.figures import panels
from secondhand.returns import Return, backup, coefficients
from secondhand.tabular.methods import METHODS

DECAY = 0.8
ROUNDING = 1e-10
RIGHTWARDS = 0.9
WINDOWS = range(1, 9)  # too short to reach an end from the middle
COMPARED = ("off-policy-sarsa", "per-decision-sarsa", "control-variate-sarsa", "tree-backup")


def shades(count: int) -> Any:
    return colormaps["viridis"](np.linspace(0, 0.9, count))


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


def forward_against_backward(study: Study) -> None:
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


def update_variance(name: str, window: int, values: np.ndarray) -> float:
    """Of the error that a step right from the middle is updated by, over every path after it."""
    policy, kind = np.array([1 - RIGHTWARDS, RIGHTWARDS]), METHODS[name].correction
    actions = np.array([*itertools.product([0, 1], repeat=window)])
    moves = 2 * actions - 1
    states = MIDDLE + 1 + moves.cumsum(axis=1) - moves
    later = np.zeros(len(actions))
    for time in reversed(range(window)):
        here, action = values[states[:, time]], actions[:, time]
        ahead, carry, taken = coefficients(
            Return[kind.upper().replace("-", "_")],
            time < window - 1,
            None,
            values[states[:, time], action],
            here @ policy,
            None,
            policy[action],
            EVENLY[action],
        )
        later = backup(0, 1, ahead, carry, later, taken)
    weight = (policy / EVENLY)[actions].prod(axis=1) if kind == "sarsa" else 1
    return float(np.var(weight * (later - values[MIDDLE, 1])))


def sampling_against_tree_backup(study: Study) -> None:
    """The walker steps evenly, and the values are those of a policy that mostly goes right."""
    tuning, fresh = (Walks(runs, 30, seed, RIGHTWARDS) for runs, seed in ((30, 3), (200, 4)))
    noise = np.random.default_rng(0).normal(0, 0.1, (20, STATES, 2))
    halfway = true_values(fresh.policy) / 2 + noise  # estimates part of the way through learning
    figure, (left, right) = panels(2)
    variances, errors, rows = {}, {}, []
    for name in COMPARED:
        variances[name] = [np.mean([update_variance(name, n, q) for q in halfway]) for n in WINDOWS]
        method = replace(METHODS[name], n_step=max(WINDOWS))
        rate = min(np.geomspace(2**-8, 1, 9), key=lambda rate: tuning.errors(method, rate).mean())
        errors[name] = fresh.errors(method, rate)
        left.semilogy(WINDOWS[1:], variances[name][1:], label=name)
        right.plot(1 + np.arange(fresh.episodes), errors[name].mean(axis=1))
        rows.append(
            [name, f"{variances[name][-1]:.3g}", f"{rate:.3g}", f"{errors[name].mean():.3f}"]
        )
    left.set(xlabel="n", ylabel="variance of an update")
    left.set_title("Off-policy returns", loc="left")
    left.legend(frameon=False, fontsize="small")
    right.set(xlabel="episodes", ylabel="RMS error of Q")
    right.set_title(f"Learning with n = {max(WINDOWS)}, at the best α", loc="left")
    study.draw("off-policy-variance", figure)
    header = ["method", "variance", "best α", "RMS error"]
    study.tables.append(Table(f"Off-policy returns of {max(WINDOWS)} steps", header, rows))
    sampled, tree = variances["off-policy-sarsa"][-1], variances["tree-backup"][-1]
    study.claims += [
        Claim(
            "Importance sampling has more variance than tree backup",
            None,
            f"{sampled:.3g} against {tree:.3g}",
            bool(sampled > tree),
        ),
        advantage(
            "Tree backup learns faster than importance sampling",
            None,
            (errors["off-policy-sarsa"] - errors["tree-backup"]).mean(axis=0),
        ),
    ]
