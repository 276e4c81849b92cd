"""Su, Wang, Santacatterina and Joachims (2019): CAB for rankings, on simulated clicks.

The measure is the summed rank of a query's relevant documents, so lower is better. A log's size
is counted in sweeps: one impression of every query.
"""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

import secondhand
from secondhand.errors import InputError
from secondhand.logs import letor
from secondhand.logs.clicks import ranks
from secondhand.logs.exact import ClickWorld
from secondhand.logs.letor import Judgements
from secondhand.logs.simulate import Clicking, documents
from secondhand.papers.blending import error_curves, report_errors, report_learning
from secondhand.papers.study import Study

COMPARED = ("dm", "ips", "static_blend", "clipped_ips", "switch", "cab")
OBJECTIVES = ("dm", "ips", "clipped_ips", "cab")
SWEEPS = (1, 4, 16, 64)
CLIPS = np.geomspace(0.1, 100, 21)
USERS = Clicking()


def run(study: Study) -> None:
    train, test = _read(study.data) if study.data else _generated()
    world = _world(train)
    curves = {f"sweeps: {size}": error_curves(world, COMPARED, CLIPS, size) for size in SWEEPS}
    report_errors(study, curves, CLIPS, scale=1)
    losses = {
        f"sweeps: {size}": study.step(
            f"learning from {size} sweeps",
            partial(_learn, train, test, size),
            *vars(train).values(),
            *vars(test).values(),
        )
        for size in SWEEPS[: 2 if study.quick else None]
    }
    report_learning(study, "Summed rank of relevant documents per test query", losses)


def _read(folder: Path) -> tuple[Judgements, Judgements]:
    files = sorted(path for path in folder.iterdir() if path.is_file() and path.suffix != ".query")
    found = [
        next((path for path in files if part in path.name.lower()), None)
        for part in ("train", "test")
    ]
    if not (found[0] and found[1]):
        raise InputError(f"{folder} needs two LETOR files, with train and test in their names.")
    train, test = letor.read(found[0]), letor.read(found[1])
    if not USERS.attraction(train).any():
        raise InputError(f"{found[0]} has no grade of {USERS.relevant_from} or more to click on.")
    width = train.features.shape[1]  # the files are sparse, so either may lack the last features
    features = np.pad(test.features, ((0, 0), (0, max(width - test.features.shape[1], 0))))
    return train, Judgements(test.query, test.grade, features[:, :width])


def _generated(
    queries: int = 300, items: int = 15, width: int = 30
) -> tuple[Judgements, Judgements]:
    random = np.random.default_rng(0)
    features = random.normal(size=(queries * items, width)).astype(np.float32)
    merit = features @ random.normal(size=width) / width**0.5 + random.normal(0, 0.7, len(features))
    grade = np.digitize(merit, np.quantile(merit, [0.3, 0.6, 0.85, 0.96]))
    judged = Judgements(np.arange(len(grade)) // items, grade, features)
    return judged[judged.query % 3 > 0], judged[judged.query % 3 == 0]


def _world(judged: Judgements) -> ClickWorld:
    """The target is fitted on every query; the relevance model, boosted trees, on a tenth."""
    relevant, queries = USERS.attraction(judged), np.unique(judged.query)
    position = USERS.ranker(judged, np.random.default_rng(0))(judged)
    few = np.isin(judged.query, queries[::10])
    model = HistGradientBoostingRegressor(max_iter=30, max_depth=3, random_state=0)
    predicted = model.fit(judged.features[few], relevant[few]).predict(judged.features).clip(0, 1)
    scores = Ridge().fit(judged.features, judged.grade).predict(judged.features)
    worth = 1.0 * ranks(scores, pl.Series(judged.query))
    return ClickWorld(position**-USERS.exponent, relevant, predicted, worth, len(queries))


def _learn(train: Judgements, test: Judgements, sweeps: int) -> dict[str, list[float]]:
    def summed_rank(scores: np.ndarray) -> float:
        total = ranks(scores, pl.Series(test.query)) @ USERS.attraction(test)
        return float(total / len(np.unique(test.query)))

    losses: dict[str, list[float]] = {name: [] for name in ("logged", *OBJECTIVES)}
    for seed in range(3):
        random = np.random.default_rng(seed)
        logger = USERS.ranker(train, random)
        log = USERS.log(train, logger(train), sweeps, random)
        losses["logged"].append(summed_rank(-1.0 * logger(test)))
        for name in OBJECTIVES:
            found = secondhand.improve(
                log,
                objective=name,
                model="linear",
                position_bias=USERS.exponent,
                metric="rank",
                context="f*",
                seed=seed,
            )
            losses[name].append(summed_rank(found.policy(documents(test))))
    return losses
