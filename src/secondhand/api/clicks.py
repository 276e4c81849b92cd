"""Simulate a click log from relevance judgements."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from secondhand.errors import InputError
from secondhand.files.outputs import check_output
from secondhand.files.tables import TABLE_SUFFIXES, write_table
from secondhand.logs import letor
from secondhand.logs.simulate import Clicking

MOST_CELLS = 2_000_000_000


@dataclass(frozen=True, kw_only=True)
class ClicksResult:
    rows: int
    queries: int
    clicks: int
    file: Path | None
    log: pl.DataFrame = field(repr=False)


def clicks(
    judgements: str | Path,
    out: str | Path | None = None,
    *,
    sweeps: int = 4,
    position_bias: float = 1.0,
    relevant_from: float = 3,
    seed: int = 0,
) -> ClicksResult:
    """Show every query of a LETOR file `sweeps` times, in a weak ranker's order, and click.

    Position j is looked at with probability (1/j)^`position_bias`, and what is looked at is
    clicked if its grade is at least `relevant_from`.
    """
    file = None if out is None else check_output(out, [judgements], TABLE_SUFFIXES)
    if sweeps < 1 or seed < 0 or not 0 <= position_bias <= 10:
        raise InputError("--sweeps must be 1 or more, --seed 0 or more, --position-bias 0 to 10.")
    judged = letor.read(Path(judgements).expanduser())
    if sweeps * judged.features.size > MOST_CELLS:
        raise InputError(f"That log would have over {MOST_CELLS:,} cells. Lower --sweeps.")
    if judged.grade.max() < relevant_from:
        raise InputError(f"The highest grade is {judged.grade.max():g}: lower --relevant-from.")
    users, random = Clicking(position_bias, relevant_from), np.random.default_rng(seed)
    log = users.log(judged, users.ranker(judged, random)(judged), sweeps, random)
    if file:
        write_table(log, file)
    queries, clicked = log["query"].n_unique(), int(log["click"].sum())
    return ClicksResult(rows=len(log), queries=queries, clicks=clicked, file=file, log=log)
