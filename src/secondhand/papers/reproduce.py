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
    trains: bool = True
    quick_trains: bool = True
    edition: int = 1
    """Raise it when the experiments change, so that work left by the old ones is not reused."""


PAPERS = {
    "asymmetric": Paper("asymmetric"),
    "cab": Paper("cab", takes_data=True, trains=False),
    "cab-ranking": Paper("cab_ranking", takes_data=True, trains=False),
    "cloth": Paper("cloth"),
    "ddpgfd": Paper("ddpgfd"),
    "dqn": Paper("dqn"),
    "her": Paper("her"),
    "q-filter": Paper("q_filter"),
    "td3": Paper("td3"),
    "tomnet": Paper("tomnet", quick_trains=False, edition=2),
    "traces": Paper("traces", trains=False),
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
    ray: str | None = None,
    workers: int | None = None,
) -> ReproduceResult:
    """Finished steps are kept in `out`, so a run that is stopped resumes where it was.

    Training runs are shared out as `sweep` does, by `ray` and `workers`.
    """
    name, started = paper.lower().replace("_", "-"), time.perf_counter()
    if name not in PAPERS:
        raise unknown("paper", paper, PAPERS)
    if data is not None and not PAPERS[name].takes_data:
        raise InputError(f"--data does not apply: {name} makes its own.")
    given = None if data is None else Path(data).expanduser()
    if given and not given.is_dir():
        raise InputError(f"{data} is not a folder.")
    trains = PAPERS[name].trains and (PAPERS[name].quick_trains or not quick)
    if not trains and (ray, workers) != (None, None):
        raise InputError("--ray and --workers do not apply: this has no runs to share out.")
    folder = Path("reproduced", name) if out is None else Path(out).expanduser()
    study = Study(quick, folder, given, PAPERS[name].edition, ray, workers)
    importlib.import_module(f"secondhand.papers.{PAPERS[name].module}").run(study)
    return ReproduceResult(
        paper=name,
        claims=study.claims,
        tables=study.tables,
        figures=study.figures,
        out=folder,
        seconds=time.perf_counter() - started,
    )
