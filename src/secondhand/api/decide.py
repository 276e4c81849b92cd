"""Apply a policy that `improve` saved to new rows."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.outputs import check_output
from secondhand.files.tables import TABLE_SUFFIXES, write_table
from secondhand.logs.clicks import ranks
from secondhand.logs.columns import ROW, locate, require
from secondhand.logs.policy import LogPolicy
from secondhand.logs.simulate import draw
from secondhand.logs.source import open_source

_NO_EXPLORATION = (
    "Every propensity is 1, so a log of these decisions can evaluate only this policy. "
    "Pass --min-probability to keep exploring."
)


@dataclass(frozen=True, kw_only=True)
class DecideResult:
    rows: int
    explored: int
    """Rows that drew an action other than the policy's best."""
    seed: int | None
    replaced: list[str]
    """Columns about earlier decisions, which would not be true of the new ones."""
    notes: list[str]
    file: Path | None
    decisions: pl.DataFrame = field(repr=False)


def decide(
    policy: str | Path | LogPolicy,
    contexts: Any,
    out: str | Path | None = None,
    *,
    min_probability: float = 0.0,
    allowed: str | None = None,
    seed: int | None = None,
) -> DecideResult:
    """Choose an action for each row of `contexts`, or with a ranker, a position for each item.

    Every allowed action gets at least `min_probability`. Draws are fresh on each call unless
    `seed` is given: repeating the same draws day after day would make the propensities false.
    """
    file = None if out is None else check_output(out, [policy, contexts], TABLE_SUFFIXES)
    if not 0 <= min_probability <= 1 or (seed or 0) < 0:
        raise InputError("--min-probability must be from 0 to 1, and --seed 0 or more.")
    policy = policy if isinstance(policy, LogPolicy) else LogPolicy.load(Path(policy))
    source = open_source(contexts, labelled_only=False)
    source.provide(policy.columns)
    frame = source.sample(source.height)

    explored, notes = 0, []
    if policy.is_ranker:
        if min_probability or allowed:
            raise InputError("--min-probability and --allowed do not apply to a ranker.")
        chosen, seed = _rank(policy, frame), None
    else:
        seed = secrets.randbits(32) if seed is None and min_probability else seed
        chosen, explored = _act(policy, frame, min_probability, allowed, seed)
        notes = [] if min_probability else [_NO_EXPLORATION]
    stale = _about_earlier_decisions(policy, frame, chosen)
    decisions = pl.concat([frame.drop(ROW, *stale), chosen], how="horizontal")
    if file:
        write_table(decisions, file)
    return DecideResult(
        rows=len(frame),
        explored=explored,
        seed=seed,
        replaced=stale,
        notes=notes,
        file=file,
        decisions=decisions,
    )


def _act(
    policy: LogPolicy, frame: pl.DataFrame, floor: float, column: str | None, seed: int | None
) -> tuple[pl.DataFrame, int]:
    allowed, rows = policy.allowed(frame, column), np.arange(len(frame))
    best = policy.choose(frame, allowed)
    action, columns = best, {"propensity": np.ones(len(frame))}
    if floor:
        chances = floor * (
            np.ones((len(frame), len(policy.actions))) if allowed is None else allowed
        )
        spare = 1 - chances.sum(1)
        if spare.min() < -1e-9:
            most = round((1 - spare.min()) / floor)
            raise InputError(
                f"With {most} actions, --min-probability can be at most {1 / most:.4g}."
            )
        chances[rows, best] += spare.clip(min=0)
        action = draw(chances, np.random.default_rng(seed))
        names = (f"logging_{label}" for label in policy.actions.labels)
        columns = {"propensity": chances[rows, action], **dict(zip(names, chances.T, strict=True))}
    labels = pl.Series(policy.actions.values).gather(action)
    return pl.DataFrame({"action": labels, **columns}), int((action != best).sum())


def _rank(policy: LogPolicy, frame: pl.DataFrame) -> pl.DataFrame:
    query = require(frame.columns, None, "query", policy.roles["query"])
    impression = locate(frame.columns, None, policy.roles["impression"] or "impression")
    groups = frame.select(pl.col(ROW).first().over(query, *filter(None, [impression])))
    scores = policy.scores(frame)[:, 0]
    return pl.DataFrame({"position": ranks(scores, groups.to_series()), "score": scores})


def _about_earlier_decisions(
    policy: LogPolicy, frame: pl.DataFrame, chosen: pl.DataFrame
) -> list[str]:
    logging = [f"logging_{label}" for label in policy.actions.labels]
    stale = [*chosen.columns, *policy.roles["outcomes"], "target_propensity", *logging]
    folded = {name.casefold() for name in stale}
    return [name for name in frame.columns if name.casefold() in folded]
