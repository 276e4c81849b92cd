"""Logs whose truth is known: from classification data, from judgements, or from nothing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from secondhand.logs.clicks import ranks
from secondhand.logs.columns import ROW
from secondhand.logs.exact import World
from secondhand.logs.letor import Judgements

LOGGER_SHARE = 0.1  # of the queries, on which the logging ranker is fitted

Ranker = Callable[[Judgements], np.ndarray]
"""Gives each document's position."""


def draw(probabilities: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """One column of each row, never one of probability zero."""
    running = probabilities.cumsum(1)
    return (running <= random.random((len(running), 1)) * running[:, -1:]).sum(1)


def bandit_log(
    world: World, rows: int, random: np.random.Generator, features: np.ndarray | None = None
) -> pl.DataFrame:
    """Rewards of 0 or 1, with every per-action column and any features as x0, x1, ..."""
    context = random.integers(len(world.target), size=rows)
    action = draw(world.logging[context], random)
    columns = {
        "action": action,
        "reward": 1.0 * (random.random(rows) < world.mean_reward[context, action]),
        "propensity": world.logging[context, action],
    }
    for prefix in ("target", "logging", "predicted"):
        columns |= {
            f"{prefix}_{one}": column[context]
            for one, column in enumerate(getattr(world, prefix).T)
        }
    if features is not None:
        columns |= {f"x{one}": column[context] for one, column in enumerate(features.T)}
    return pl.DataFrame(columns)


@dataclass(frozen=True)
class Clicking:
    """Users who look at position j with probability (1/j)^exponent, and click what is relevant."""

    exponent: float = 1.0
    relevant_from: float = 3

    def attraction(self, judged: Judgements) -> np.ndarray:
        return 1.0 * (judged.grade >= self.relevant_from)

    def ranker(self, judged: Judgements, random: np.random.Generator) -> Ranker:
        """A weak linear ranker: one that a log has room to improve on."""
        from sklearn.linear_model import Ridge

        queries = np.unique(judged.query)
        known = random.permutation(queries)[: max(round(LOGGER_SHARE * len(queries)), 1)]
        few = judged[np.isin(judged.query, known)]
        model = Ridge().fit(few.features, few.grade)
        return lambda shown: ranks(model.predict(shown.features), pl.Series(shown.query))

    def log(
        self, judged: Judgements, position: np.ndarray, sweeps: int, random: np.random.Generator
    ) -> pl.DataFrame:
        """`sweeps` impressions of every query. The grades are not in it."""
        once = documents(judged).with_columns(position=position).drop(ROW)
        chance = position ** -float(self.exponent) * self.attraction(judged)
        first = ("impression", "query", "item", "position", "click")
        return pl.concat(
            once.with_columns(
                impression=pl.lit(sweep), click=(random.random(len(once)) < chance).astype(np.int8)
            ).select(*first, pl.exclude(first))
            for sweep in range(sweeps)
        )


def documents(judged: Judgements) -> pl.DataFrame:
    """The judged documents as rows that a ranker can score: LETOR's feature 7 is column f7."""
    frame = pl.DataFrame(
        judged.features, [f"f{one}" for one in range(judged.features.shape[1])], orient="row"
    )
    frame = frame.with_columns(query=judged.query).with_row_index(ROW, offset=1)
    return frame.with_columns(item=pl.int_range(pl.len()).over("query"))
