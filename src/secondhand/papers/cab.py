"""Su, Wang, Santacatterina and Joachims (2019): CAB on classification data as a bandit.

Actions are classes, and the reward is 1 for the right one. Even rows train, odd rows test.
"""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

import secondhand
from secondhand.errors import InputError
from secondhand.files.headers import find_column
from secondhand.files.tables import numbers, read_table
from secondhand.logs import threshold
from secondhand.logs.estimators import ESTIMATORS, Terms
from secondhand.logs.exact import World
from secondhand.logs.simulate import bandit_log, draw
from secondhand.papers.blending import error_curves, record, report_errors, report_learning
from secondhand.papers.study import Claim, Study, Table

COMPARED = ("dm", "ips", "dr", "static_blend", "clipped_ips", "switch", "cab", "cab_dr")
OBJECTIVES = ("dm", "ips", "clipped_ips", "dr", "cab", "cab_dr")
CLIPS = np.geomspace(0.1, 1e4, 21)
EVALUATED_ROWS, LOGS = 200, 2000
LEARNED_ROWS = 2000


@dataclass(frozen=True)
class Problem:
    features: np.ndarray
    labels: np.ndarray

    @classmethod
    def of(cls, features: np.ndarray, labels: np.ndarray) -> "Problem":
        scaled = StandardScaler().fit(features[::2]).transform(features)
        return cls(scaled, np.unique(labels, return_inverse=True)[1])

    def world(self, rows: slice) -> World:
        """The target is fitted on all training rows; the logger and the model on a tenth each."""
        classes = self.labels.max() + 1

        def probabilities(fitted_on: slice) -> np.ndarray:
            features, labels = self.features[::2][fitted_on], self.labels[::2][fitted_on]
            if len(set(labels)) < 2:
                raise InputError("A data set is too small: a twentieth of it has only one class.")
            model = LogisticRegression(max_iter=1000).fit(features, labels)
            full = np.zeros((len(self.features[rows]), classes))
            full[:, model.classes_] = model.predict_proba(self.features[rows])
            return full

        right = np.eye(classes)[self.labels[rows]]
        logging = 0.95 * probabilities(np.s_[::10]) + 0.05 / classes
        return World(
            probabilities(np.s_[:]), logging, right, 0 * right, probabilities(np.s_[5::10])
        )


def run(study: Study) -> None:
    problems = _read(study.data) if study.data else _bundled()
    worlds = {name: problem.world(np.s_[1::2]) for name, problem in problems.items()}
    curves = {
        name: error_curves(one, COMPARED, CLIPS, EVALUATED_ROWS) for name, one in worlds.items()
    }
    report_errors(study, curves, CLIPS, scale=1000)
    _report_default_rule(study, worlds)

    learned = list(problems.items())[: 2 if study.quick else None]
    losses = {
        name: study.step(f"learning on {name}", partial(_learn, one), one.features, one.labels)
        for name, one in learned
    }
    report_learning(
        study, f"Test error of a linear policy learned from {LEARNED_ROWS:,} rows", losses
    )


def _read(folder: Path) -> dict[str, Problem]:
    problems = {}
    for path in sorted(path for path in folder.iterdir() if ".csv" in path.name.lower()):
        table = read_table(path)
        labels = table[find_column(table.columns, "label") or table.columns[-1]]
        if table.width < 2 or len(table) < 40 or labels.has_nulls():
            raise InputError(f"{path} needs 40 rows or more, of numeric features and a label each.")
        features = np.column_stack([numbers(column) for column in table.drop(labels.name)])
        problems[path.name.partition(".")[0]] = Problem.of(features, labels.to_numpy())
    if not problems:
        raise InputError(f"{folder} has no CSV files, each of numeric features and a `label`.")
    return problems


def _bundled() -> dict[str, Problem]:
    names = ("wine", "iris", "digits", "breast_cancer")
    return {name: Problem.of(*getattr(datasets, f"load_{name}")(return_X_y=True)) for name in names}


def _report_default_rule(study: Study, worlds: dict[str, World]) -> None:
    errors = {
        name: study.step(
            f"the default rule on {name}", partial(sampled_errors, one, LOGS), one.target
        )
        for name, one in worlds.items()
    }
    rows = [
        [name, *(f"{1000 * error:.3g}" for error in one.values())] for name, one in errors.items()
    ]
    title = f"Mean squared error x 1000 over {LOGS:,} logs, with M chosen from each log"
    study.tables.append(Table(title, ["", *next(iter(errors.values()))], rows))
    lost = [name for name, one in errors.items() if one["cab_dr"] >= min(one["ips"], one["dr"])]
    claim = "The default, CAB-DR with M from the log, beats ips and dr on all sets but one at most"
    study.claims.append(Claim(claim, None, record(len(errors), lost), len(lost) <= 1))


def sampled_errors(world: World, logs: int) -> dict[str, float]:
    """Each estimator as `estimate` runs it by default, on the same logs."""
    random = np.random.default_rng(0)
    values: dict[str, list[float]] = {"ips": [], "dr": [], "cab": [], "cab_dr": []}
    for _ in range(logs):
        rows = random.integers(len(world.target), size=EVALUATED_ROWS)
        taken = rows, draw(world.logging[rows], random)
        weight = world.target[taken] / world.logging[taken]
        per_action = world.target[rows], world.logging[rows], world.predicted[rows]
        terms = Terms(weight, world.mean_reward[taken], *per_action, world.predicted[taken])
        for name, found in values.items():
            estimator = ESTIMATORS[name]
            setting = estimator.setting and threshold.choose(estimator, terms, EVALUATED_ROWS)
            found.append(estimator.value(terms, setting))
    return {
        name: float(np.mean((np.array(one) - world.value) ** 2)) for name, one in values.items()
    }


def _learn(problem: Problem) -> dict[str, list[float]]:
    """Test error by objective and seed. The reward model is fitted on the log, as a user's is."""
    train, test = problem.world(np.s_[::2]), problem.world(np.s_[1::2])
    logged = 1 - float((test.logging * test.mean_reward).sum(1).mean())
    errors: dict[str, list[float]] = {name: [] for name in ("logged", *OBJECTIVES)}
    for seed in range(3):
        log = bandit_log(train, LEARNED_ROWS, np.random.default_rng(seed), problem.features[::2])
        log = log.drop(pl.selectors.starts_with("target_", "predicted_"))
        errors["logged"].append(logged)
        for name in OBJECTIVES:
            found = secondhand.improve(log, objective=name, model="linear", context="x*", seed=seed)
            errors[name].append(
                float(np.mean(found.policy(problem.features[1::2]) != problem.labels[1::2]))
            )
    return errors
