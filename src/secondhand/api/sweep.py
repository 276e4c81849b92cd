"""Every seed at every point of a grid, and a report on them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Literal

from secondhand.api.planned import Planned, run_all
from secondhand.api.report import report
from secondhand.errors import InputError
from secondhand.files.stored import Format, read_json, write_json
from secondhand.reporting.summary import Summary
from secondhand.settings import Assignments, assignments
from secondhand.tasks import registry
from secondhand.tasks.copies import refuse_if_built
from secondhand.tasks.spec import Function, Names, TaskSource
from secondhand.training import grid as grids
from secondhand.training.description import storable
from secondhand.training.folder import RunFolder
from secondhand.training.results import Run

SWEEP = Format("sweep", 1)


@dataclass(frozen=True)
class Group:
    """The seeds at one point of the grid."""

    point: dict[str, Any]
    runs: list[str]
    success_rate: Summary | None
    mean_return: Summary | None


@dataclass(frozen=True)
class Swept:
    runs: list[Run]
    """Point by point, and seed by seed within each."""
    groups: list[Group]
    report: str


def sweep(
    task: TaskSource,
    demos: Any = None,
    *,
    seeds: grids.Seeds = (0, 1, 2),
    grid: Assignments = None,
    out: str | PathLike,
    ray: str | None = None,
    workers: int | None = None,
    recipe: str | None = None,
    set: Assignments = None,
    steps: int | None = None,
    init: str | PathLike | None = None,
    demo_map: Any = None,
    task_arg: Assignments = None,
    success: Function | None = None,
    success_at: Literal["last", "any"] = "last",
    reward: Function | None = None,
    camera: str | None = None,
    depth: float | None = None,
    pixels: int | None = None,
    randomise: Names = None,
    actor_keys: Names = None,
    collectors: int | None = None,
) -> Swept:
    """Train every seed at every point of `grid`, on this machine's cores or the cluster at `ray`.

    `grid` maps a setting, recipe, demos, steps or task_arg.NAME to its values. Called again, it
    finishes what is in `out` and adds what is new. The arguments from `recipe` on are `train`'s.
    """
    own = ("seeds", "grid", "out", "ray", "workers")
    shared = {name: value for name, value in locals().items() if name not in (*own, "own")}
    refuse_if_built(task)
    folder, seeds = Path(out).expanduser(), grids.seed_list(seeds)
    points = grids.points(grid, len(seeds))
    settled = {folder / grids.folder_name(point): grids.at(point, shared) for point in points}
    plan = [  # seed by seed, so that a point which cannot run is found early
        Planned(place / f"seed-{seed}", arguments | {"seed": seed}, registry.registration(task))
        for seed in seeds
        for place, arguments in settled.items()
    ]
    if any(str(one.arguments.get("recipe")).lower() == "clone" for one in plan):
        raise InputError("sweep is for recipes that train. Each run also scores its own clone.")
    with _claimed(folder, shared):
        runs = run_all(plan, ray, workers)
    by_point = [runs[index :: len(points)] for index in range(len(points))]
    runs = [run for group in by_point for run in group]
    groups = [
        Group(
            point,
            [run.run for run in group],
            Summary.of([run.success_rate for run in group]),
            Summary.of([run.mean_return for run in group]),
        )
        for point, group in zip(points, by_point, strict=True)
    ]
    return Swept(runs, groups, report(runs, out=folder / "report.html").file)


@contextmanager
def _claimed(folder: Path, shared: dict[str, Any]) -> Iterator[None]:
    """Runs are found again by their point and seed, so all else must be as it was."""
    sources = shared["demos"] if isinstance(shared["demos"], list | tuple) else [shared["demos"]]
    given = shared | {name: assignments(shared[name]) for name in ("set", "task_arg")}
    given |= {"demos": [*map(_named, sources)], "init": _named(shared["init"])}
    asked = json.loads(json.dumps({name: storable(value) or None for name, value in given.items()}))
    del asked["steps"]
    record = folder / "sweep.json"
    if record.exists() and any(folder.rglob("run.json")):
        earlier = read_json(record)[0]
        SWEEP.check(earlier, record)
        for name in (name for name in asked if asked[name] != earlier.get(name)):
            raise InputError(
                f"{folder} holds a sweep whose {name} was {earlier.get(name)}. Only its seeds, "
                "grid and steps may change: choose another --out."
            )
    elif not record.exists():
        RunFolder(folder).refuse_if_taken()
    write_json(record, SWEEP.stamp() | asked)
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt("Stopped. The same command goes on from here.") from None


def _named(source: Any) -> Any:
    return fspath(source) if isinstance(source, PathLike) else source
