"""Run one paper's experiments and set its claims against what they show."""

import importlib
import time
from dataclasses import dataclass
from pathlib import Path

from secondhand.errors import InputError, unknown
from secondhand.papers.study import Claim, Study, Table


@dataclass(frozen=True)
class Paper:
    module: str
    """Under `secondhand.papers`, with a function `run(study)`."""
    takes_data: bool = False
    edition: int = 1
    """Raise it when the experiments change, so that work left by the old ones is not reused."""


PAPERS = {
    "asymmetric": Paper("asymmetric"),
    "cab": Paper("cab", takes_data=True),
    "cab-ranking": Paper("cab_ranking", takes_data=True),
    "cloth": Paper("cloth"),
    "dqn": Paper("dqn"),
    "tomnet": Paper("tomnet", edition=2),
    "traces": Paper("traces"),
}


@dataclass(frozen=True, kw_only=True)
class ReproduceResult:
    paper: str
    claims: list[Claim]
    tables: list[Table]
    figures: list[Path]
    out: Path
    seconds: float


def reproduce(
    paper: str,
    *,
    quick: bool = False,
    out: str | Path | None = None,
    data: str | Path | None = None,
) -> ReproduceResult:
    """Finished steps are kept in `out`, so a run that is stopped resumes where it was."""
    name, started = paper.lower().replace("_", "-"), time.perf_counter()
    if name not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    if data is not None and not PAPERS[name].takes_data:
        raise InputError(f"--data does not apply: {name} makes its own.")
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data} is not a folder.")
    folder = Path("reproduced", name) if out is None else Path(out)
    study = Study(quick, folder, None if data is None else Path(data), PAPERS[name].edition)
    importlib.import_module(f"secondhand.papers.{PAPERS[name].module}").run(study)
    return ReproduceResult(
        paper=name,
        claims=study.claims,
        tables=study.tables,
        figures=study.figures,
        out=folder,
        seconds=time.perf_counter() - started,
    )
