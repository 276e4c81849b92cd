"""Importance sampling against tree backup, on the random walk."""

import itertools
from dataclasses import replace

import numpy as np

from secondhand.papers.study import Claim, Study, Table, advantage
from secondhand.papers.walk import EVENLY, MIDDLE, STATES, Walks, true_values
from secondhand.reporting.figures import panels
from secondhand.returns import Return, backup, coefficients
from secondhand.tabular.methods import METHODS

RIGHTWARDS = 0.9
WINDOWS = range(1, 9)  # too short to reach an end from the middle
COMPARED = ("off-policy-sarsa", "per-decision-sarsa", "control-variate-sarsa", "tree-backup")


def run(study: Study) -> None:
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
