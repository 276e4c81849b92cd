"""Coverage, width and error of the recommended interval, in strata of simulated logs.

python benchmarks/logs_coverage.py [LOGS_PER_STRATUM]

Ten actions and 2,000 contexts. Each stratum has a world of its own, seeded by its number.
"""

import sys
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from secondhand.logs.assess import Request, assess
from secondhand.logs.estimators import Terms
from secondhand.logs.exact import World
from secondhand.logs.log import Scored
from secondhand.logs.verdict import Traits

ACTIONS, CONTEXTS = 10, 2000
MEAN_LOGIT = {"common": 0.0, "rare": -3.0}
SIZES = (500, 2000, 10_000)
OVERLAPS = ("good", "fair", "poor", "none")
MODELS = ("good", "noisy", "wrong")


def make_world(rewards, overlap, model, random):
    features = random.normal(size=(CONTEXTS, 5))
    merit, whim = (features @ random.normal(size=(5, ACTIONS)) / 5**0.5 for _ in range(2))
    leaning = {"good": 1.2 * merit + 0.5 * whim, "poor": 1.5 * whim - 0.7 * merit}
    logging = 0.97 * softmax(leaning.get(overlap, 0.8 * whim), axis=1) + 0.03 / ACTIONS
    if overlap == "none":  # in each context, three actions are never taken
        logging *= whim.argsort(1).argsort(1) >= 3
        logging /= logging.sum(1, keepdims=True)
    noise = random.normal(size=merit.shape)
    belief = {
        "good": merit + 0.2 * noise,
        "noisy": 0.5 * merit + 0.7 * noise,
        "wrong": -0.5 * merit - 0.5,
    }
    mean, predicted = (expit(MEAN_LOGIT[rewards] + logit) for logit in (merit, belief[model]))
    return World(
        softmax(2 * merit + 0.5 * whim, axis=1), logging, mean, mean * (1 - mean), predicted
    )


def assessments(world, rows, logs, random):
    """What `estimate` gives for a log with propensities and predictions, less the reading of it."""
    weights = np.divide(world.target, world.logging, out=0 * world.target, where=world.logging > 0)
    modelled = (world.target * world.predicted).sum(1, keepdims=True)
    chances = world.logging.ravel() / CONTEXTS
    for _ in range(logs):
        cells = np.repeat(np.arange(chances.size), random.multinomial(rows, chances))
        reward = 1.0 * (random.random(rows) < world.mean_reward.flat[cells])
        ones = np.ones((rows, 1))  # DR reads only the sum over actions, so one column carries it
        terms = Terms(
            weights.flat[cells],
            reward,
            ones,
            None,
            modelled[cells // ACTIONS],
            world.predicted.flat[cells],
        )
        scored = Scored(
            pl.DataFrame(), {("t", "r"): terms}, {"r": reward}, {"t": 0 * reward}, ones[:, 0], None
        )
        yield assess(scored, Request(estimators=("dr", "cab_dr")), Traits()).overall[0]


def measure(world, found):
    def columns(name):
        return np.array(
            [
                [x.estimates[name].value, x.estimates[name].low, x.estimates[name].high]
                for x in found
            ]
        ).T

    (value, low, high), (dr, dr_low, dr_high) = columns("cab_dr"), columns("dr")
    truth, given = world.value, np.array([x.recommended is not None for x in found])
    covers = (low <= truth) & (truth <= high)
    bounded = [x.bounds.low <= truth <= x.bounds.high for x in found if x.bounds]
    return {
        "covers": covers.mean(),
        "dr_covers": np.mean((dr_low <= truth) & (truth <= dr_high)),
        "width": np.median(high - low) / np.median(dr_high - dr_low),
        "error": np.mean((value - truth) ** 2) / np.mean((dr - truth) ** 2),
        "recommended": given.mean(),
        "covers_if_so": covers[given].mean() if given.any() else None,
        "bounds_cover": np.mean(bounded) if bounded else None,
    }


def main(logs=1000):
    results = []
    for seed, (rewards, overlap, rows, model) in enumerate(
        product(MEAN_LOGIT, OVERLAPS, SIZES, MODELS)
    ):
        random = np.random.default_rng(seed)
        world = make_world(rewards, overlap, model, random)
        stratum = {"rewards": rewards, "overlap": overlap, "rows": rows, "model": model}
        results.append(stratum | measure(world, list(assessments(world, rows, logs, random))))
    table = pl.DataFrame(results, infer_schema_length=None)
    worst = table.group_by("rewards", "overlap", "rows", maintain_order=True).agg(
        pl.min("covers", "covers_if_so", "dr_covers", "recommended", "bounds_cover"),
        pl.max("width", "error"),
    )
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3, tbl_formatting="MARKDOWN"
    ):
        print(table, "\nThe worst of the three models:", worst, sep="\n")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
