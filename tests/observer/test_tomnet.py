from pathlib import Path

import numpy as np
import pytest

from secondhand.papers.study import Study
from secondhand.papers.tomnet import dirichlet, goals, watching
from secondhand.tasks.gridworld.populations import planners


@pytest.mark.parametrize(
    ("alphas", "losses"),
    [((0.1,), [1.6094, 0.9496, 0.6233, 0.5524]), ((0.01, 3), [1.6094, 1.2168, 0.8674, 0.8282])],
)
def test_the_bayes_figures_are_the_derived_ones(alphas, losses):
    counts = np.array([one for one in np.ndindex(*[11] * 5) if sum(one) <= 10])
    chance, best = dirichlet.posterior(counts, alphas)
    assert np.bincount(counts.sum(axis=1), chance) == pytest.approx(np.ones(11))
    found = np.bincount(counts.sum(axis=1), -chance * (best * np.log(best)).sum(axis=1))
    assert found[[0, 1, 5, 10]] == pytest.approx(losses, abs=1e-4)


@pytest.mark.parametrize(("past", "derived"), [(0, 0.88), (1, 0.42)])
def test_the_planners_oracle_has_the_derived_loss(past, derived):
    random = np.random.default_rng(0)
    watched = goals.observed(goals.VARIANTS[0], planners(random, 600), past, random, testing=True)
    wanted = watched.past == past
    best = np.log(goals.oracle(watched, wanted, 0))
    assert watching.log_loss(watched, wanted, best) == pytest.approx(derived, abs=0.05)


def test_experiment_one_learns_the_posterior_and_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(dirichlet, "SPECIES", {"0.1": (0.1,)})
    monkeypatch.setattr(dirichlet, "STEPS", 500)
    first, again = (Study(False, tmp_path, None) for _ in range(2))
    dirichlet.run(first)
    assert float(first.claims[0].measured) < 0.03  # ignoring the past would give 0.865
    assert first.claims[1].holds and Path(first.figures[0]).exists()
    monkeypatch.setattr(dirichlet, "teach", None)
    dirichlet.run(again)
    assert again.claims == first.claims
