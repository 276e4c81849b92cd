"""Experiment 1: agents with a fixed random policy, whose best prediction is known exactly."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy.special import gammaln, logsumexp, rel_entr

from secondhand.observer.layers import Weights
from secondhand.observer.log import places_within
from secondhand.observer.network import Rows, forward
from secondhand.papers.study import Study, Table
from secondhand.papers.tomnet.frame import claim, sized
from secondhand.papers.tomnet.watching import Watched, ask, design, randomness, teach
from secondhand.reporting.figures import panels
from secondhand.tasks.gridworld.populations import play, random_agents
from secondhand.tasks.gridworld.world import ACTIONS, draw_worlds

SPECIES = {"0.01": (0.01,), "0.1": (0.1,), "1": (1.0,), "3": (3.0,), "0.01 and 3": (0.01, 3.0)}
MOST_PAST = 10
STEPS = 1200
DESIGN = design(grid=None, mental=False, hidden=32, consumption=0)  # these agents ignore the maze


def run(study: Study) -> None:
    found = {
        name: study.step(f"1: alpha {name}", partial(_measure, study, alphas))
        for name, alphas in SPECIES.items()
    }
    for name, one in found.items():
        most = 0.01 if len(SPECIES[name]) == 1 else 0.03
        title = f"1: mean KL from the Bayesian posterior is at most {most}, at α = {name}"
        claim(study, title, "matches Bayes", f"{one['kl'][name]:.4f}", one["kl"][name] <= most)
    excess = min(one["excess"] / one["error"] for one in found.values())
    title = "1: on sampled episodes, no loss is clearly below the Bayes figure"
    claim(study, title, None, f"lowest: {excess:+.1f} standard errors", excess > -3)
    best = [min(found, key=lambda taught: found[taught]["kl"][name]) for name in SPECIES]
    right = sum(one == name for one, name in zip(best, SPECIES, strict=True))
    title = "1: each species is best predicted by the observer trained on it"
    claim(study, title, "yes", f"{right} of {len(best)}", right == len(best))

    rows = [[name, *(f"{kl:.4f}" for kl in one["kl"].values())] for name, one in found.items()]
    title = "Experiment 1: mean KL from the Bayesian posterior, by the α tested on"
    study.tables.append(Table(title, ["trained on", *SPECIES], rows))
    figure, (panel,) = panels()
    for name, one in found.items():
        (line,) = panel.plot(one["bayes"], label=f"α = {name}")
        panel.plot(one["loss"], "o", color=line.get_color(), markersize=4)
    panel.set(title="Lines, Bayes; dots, the observer", xlabel="past episodes", ylabel="log-loss")
    panel.legend(frameon=False, fontsize=8)
    study.draw("1-random-agents", figure)


def posterior(counts: np.ndarray, alphas: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each vector of action counts, and the best prediction after it."""
    alpha, total = np.reshape(alphas, (-1, 1, 1)), counts.sum(axis=1, keepdims=True)
    spread = alpha * counts.shape[1]
    each = gammaln(counts + alpha) - gammaln(alpha) - gammaln(counts + 1)
    logs = each.sum(-1, keepdims=True) + gammaln(total + 1) + gammaln(spread)
    logs -= gammaln(total + spread)
    overall = logsumexp(logs, axis=0)
    best = (np.exp(logs - overall) * (alpha + counts) / (spread + total)).sum(axis=0)
    return np.exp(overall[:, 0]) / len(alphas), best


def after_every_past(weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Every possible vector of counts, and what the observer predicts after it."""
    pasts = [
        past
        for size in range(MOST_PAST + 1)
        for past in combinations_with_replacement(range(len(ACTIONS)), size)
    ]
    action = np.array([one for past in pasts for one in (*past, -1)])
    every = np.ones(len(action), bool)
    rows = Rows(action, np.zeros(len(action), np.float32), np.roll(action < 0, 1), every, every)
    counts = np.array([[past.count(one) for one in range(len(ACTIONS))] for past in pasts])
    return counts, np.exp(forward(DESIGN, weights, rows, {})[0]["action"][action < 0])


def one_step_episodes(agents: np.ndarray, random: np.random.Generator) -> Watched:
    count = len(agents) * (MOST_PAST + 1)
    worlds = draw_worlds(random, 1, 0, False).repeat(count, axis=0)
    return Watched(agents, play(agents.repeat(MOST_PAST + 1), worlds, random.random((count, 1))))


def _measure(study: Study, alphas: Sequence[float]) -> dict[str, Any]:
    known, unseen = np.split(random_agents(randomness(10), 3000, alphas), [1000])
    steps = sized(study, STEPS)
    weights = teach(DESIGN, lambda own: one_step_episodes(own.permutation(known), own), steps, 11)

    counts, said = after_every_past(weights)
    divergences = {}
    for name, tested in SPECIES.items():
        chance, best = posterior(counts, tested)
        divergences[name] = chance @ rel_entr(best, said).sum(axis=1) / (MOST_PAST + 1)
    chance, best = posterior(counts, alphas)
    loss, bayes = (
        np.bincount(counts.sum(axis=1), -chance * (best * np.log(one)).sum(axis=1)).tolist()
        for one in (said, best)
    )

    # The KL cannot be negative, so only real episodes could show a leak.
    watched = one_step_episodes(unseen, randomness(12))
    chosen = np.eye(len(ACTIONS))[watched.plays.actions]
    before = np.cumsum(chosen, axis=0) - chosen
    before -= before[np.arange(len(before)) - places_within(watched.past == 0)]
    logs = ask(DESIGN, weights, watched, watched.is_first)["action"]
    gaps = ((np.log(posterior(before, alphas)[1]) - logs) * chosen).sum(axis=1)
    gaps = gaps.reshape(len(unseen), -1).mean(axis=1)
    error = gaps.std() / len(gaps) ** 0.5
    return {"kl": divergences, "loss": loss, "bayes": bayes, "excess": gaps.mean(), "error": error}
