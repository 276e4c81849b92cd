"""Whether anything like the target's actions was logged, where no probabilities tell."""

import numpy as np

from secondhand.logs.sequential.problem import Problem
from secondhand.seeds import Stream, generator

ASKED = 1000
SEARCHED = 20_000
NEIGHBOURS = {"continuous": 30, "choices": 100}
FAR = 3.0  # standard deviations


def untried_share(problem: Problem, features: np.ndarray) -> float:
    """How much of what the target does is unlike all that was done in the most similar states."""
    random, worth = generator(problem.seed, Stream.FITTED_Q), problem.earning.worth
    asked = random.choice(len(worth), ASKED, p=worth / worth.sum())
    searched = random.permutation(len(worth))[:SEARCHED]
    count = min(NEIGHBOURS["continuous" if problem.is_continuous else "choices"], len(searched))
    known = features[searched]
    distances = (known**2).sum(1) - 2 * features[asked] @ known.T
    near = searched[np.argpartition(distances, count - 1)[:, :count]]
    if not problem.is_continuous:
        untried = problem.target[asked]
        np.put_along_axis(untried, problem.action[near], 0, axis=1)
        return float(untried.sum(1).mean())
    gaps = problem.action[near] - problem.target[near]
    spread = np.hypot(gaps.std(1), 0.02 * problem.action.std(0) + 1e-6)
    return float((np.linalg.norm(gaps.mean(1) / spread, axis=1) > FAR).mean())
