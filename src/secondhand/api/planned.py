"""Carrying out a plan of runs side by side. Each goes on from wherever it was left."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from secondhand import workers as processes
from secondhand.errors import InputError
from secondhand.reporting.wording import score
from secondhand.tasks import registry
from secondhand.training.folder import RunFolder
from secondhand.training.results import Run

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Planned:
    folder: Path
    arguments: Mapping[str, Any]
    """Of `train`."""
    known: registry.Registration = field(default_factory=dict)

    def __str__(self) -> str:
        return str(self.folder)


def run_all(plan: Sequence[Planned], ray: str | None, workers: int | None) -> list[Run]:
    """A run that cannot start stops them all. One that fails later lets the others finish."""
    done: list[Any] = [*map(_finished, plan)]
    left = [index for index, run in enumerate(done) if run is None]
    if left:
        with processes.opened(ray, workers) as place:
            results = place.each(_finish, [plan[index] for index in left])
            for count, (index, run) in enumerate(results, len(plan) - len(left) + 1):
                one, done[left[index]] = plan[left[index]], run
                if not (one.folder / "run.json").exists():
                    raise InputError(f"A worker wrote {one}, but this machine cannot see it.")
                outcome = score(vars(run)) if isinstance(run, Run) else "failed"
                logger.info("%s of %s, %s: %s", count, len(plan), one, outcome)
    failures = [f"{plan[index]}: {done[index]}" for index in left if isinstance(done[index], str)]
    if failures:
        raise InputError(
            f"{len(failures)} of {len(plan)} runs failed, and the others are kept. {failures[0]}"
        )
    return done


def _finished(one: Planned) -> Run | None:
    result = RunFolder(one.folder).result()
    if result is None or one.arguments.get("steps") not in (None, result["steps"]):
        return None
    return Run.from_stored(result | {"run": str(one.folder)})


def _finish(one: Planned) -> Run | str:
    """The result, or why a run that had started has none."""
    from secondhand.api.train import resume, train

    arguments = one.arguments
    registry.LENT.update(one.known)
    logger.info("Training %s", one)
    try:
        if not (one.folder / "run.json").exists():
            return train(**arguments, out=one.folder)  # type: ignore[return-value]
        again = ("steps", "task", "task_arg", "success", "reward")
        return resume(one.folder, **{name: arguments.get(name) for name in again})
    except InputError as error:
        if (one.folder / "run.json").exists():
            return str(error)
        raise
