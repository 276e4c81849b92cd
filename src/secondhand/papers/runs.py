"""Training runs that a paper keeps in its folder, and takes up again where they stopped."""

from pathlib import Path
from typing import Any, NamedTuple

import secondhand
from secondhand.papers.study import Study
from secondhand.training.folder import RunFolder


class Trained(NamedTuple):
    folder: Path
    result: dict[str, Any]
    metrics: list[dict[str, Any]]


def trained(study: Study, name: str, task: Any, steps: int, **arguments: Any) -> Trained:
    """`arguments` are `secondhand.train`'s."""
    runs = study.folder("quick-runs" if study.quick else "runs")
    folder = RunFolder(runs / name.replace(" ", "-"))
    if not (folder.path / "run.json").exists():
        secondhand.train(task, steps=steps, out=folder.path, **arguments)
    elif (folder.result() or {}).get("steps") != steps:
        secondhand.resume(folder.path, steps=steps)
    return Trained(folder.path, folder.result() or {}, folder.metrics())
