"""Training runs that a paper declares. They are swept, and taken up again where they stopped."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from secondhand.api.planned import Planned, run_all
from secondhand.papers.study import Study
from secondhand.training.folder import RunFolder


@dataclass(frozen=True)
class Learner:
    """One way of learning one task."""

    task: str
    steps: int
    seeds: Sequence[int] = range(3)
    recipe: str = "default"
    demos: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    scene: Mapping[str, Any] = field(default_factory=dict)
    """Any other arguments of `secondhand.train`."""

    def but(self, **settings: Any) -> "Learner":
        return replace(self, settings={**self.settings, **settings})

    def on(self, **task_arg: Any) -> "Learner":
        return replace(self, scene={**self.scene, "task_arg": task_arg})

    def arguments(self, seed: int) -> dict[str, Any]:
        named = {name: getattr(self, name) for name in ("task", "steps", "recipe", "demos")}
        return named | {"seed": seed, "set": dict(self.settings), **self.scene}


class Trained(NamedTuple):
    folder: Path
    result: dict[str, Any]
    metrics: list[dict[str, Any]]


Seeds = Sequence[Trained]


def trained(study: Study, learners: Mapping[str, Learner]) -> dict[str, Seeds]:
    """A name stands for the same runs throughout a study."""
    runs = study.folder("quick-runs" if study.quick else "runs")
    plans = {
        name: [
            Planned(runs / f"{name} {place}".replace(" ", "-"), learner.arguments(seed))
            for place, seed in enumerate(learner.seeds)
        ]
        for name, learner in learners.items()
    }
    run_all([one for plan in plans.values() for one in plan], study.ray, study.workers)
    return {name: [_read(RunFolder(one.folder)) for one in plan] for name, plan in plans.items()}


def _read(folder: RunFolder) -> Trained:
    return Trained(folder.path, folder.result() or {}, folder.metrics())
