"""Carrying a stored run forward to its last step. Training and resuming both come through here."""

import logging
import shlex
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from threadpoolctl import threadpool_limits

from secondhand.demos.gather import Demonstrations
from secondhand.errors import InputError
from secondhand.files.stored import DamagedFileError
from secondhand.policies.loading import load_policy
from secondhand.policies.policy import Policy
from secondhand.policies.table import TablePolicy
from secondhand.replay.room import refuse_unless_room
from secondhand.tasks.copies import Copies
from secondhand.tasks.goals import find_goals
from secondhand.tasks.task import Task
from secondhand.training import stored_demos
from secondhand.training.checkpoints import Checkpoints
from secondhand.training.description import versions
from secondhand.training.evaluation import final_score
from secondhand.training.folder import RunFolder
from secondhand.training.interrupts import stop_requests
from secondhand.training.metrics import MetricsWriter
from secondhand.training.progress import progress
from secondhand.training.recipe import Recipe
from secondhand.training.results import Run
from secondhand.training.selection import playoff
from secondhand.training.tabular.recipes import TabularRecipe
from secondhand.workers import WorkerLostError

if TYPE_CHECKING:
    from secondhand.training.loop import Trainer
    from secondhand.training.tabular.loop import TabularTrainer

logger = logging.getLogger(__name__)


class Session:
    """Built from the folder alone, so a first sitting cannot differ from a later one."""

    def __init__(
        self,
        folder: RunFolder,
        task: Task,
        copies: Copies | None,
        began: float,
        steps: int | None = None,
    ) -> None:
        """`steps` is the total to reach, by default the number last asked for."""
        self._folder, self._tested_on, self._began = folder, copies or task, began
        stored = folder.description()
        self._description = stored | {"steps": steps or stored["steps"]}
        self._trainer = _stored_trainer(folder, self._description, task, copies)
        self._checkpoints = Checkpoints(folder.path / "checkpoints")
        self._versions = versions()
        self._exact = True
        self._restore()

    def run(self) -> Run:
        """Train to the last step, and score the best policy."""
        total = self._description["steps"]
        if total < self._trainer.steps:
            raise InputError(
                f"This run has taken {self._trainer.steps:,} steps already, and --steps is the "
                "total to reach."
            )
        if self._description != self._folder.description():
            self._folder.describe(self._description)
        advice = f"Continue with `secondhand resume {shlex.quote(str(self._folder.path))}`."
        try:
            # NumPy's own threads would only spin on the cores that learning needs.
            with stop_requests() as stop, threadpool_limits(1, "blas"):
                self._train(total, stop.is_set)
                if stop.is_set():
                    raise KeyboardInterrupt(f"Stopped and saved at step {self._trainer.steps:,}.")
                stop.set()  # all is saved, so from here a signal may interrupt at once
                return self._conclude()
        except KeyboardInterrupt as interrupt:
            raise KeyboardInterrupt(f"{str(interrupt) or 'Stopped.'} {advice}") from None
        except WorkerLostError as error:
            raise WorkerLostError(f"A collector was lost. {error} {advice}") from None
        except OSError as error:
            raise InputError(
                f"Could not write to {self._folder.path}: {error.strerror or error}. The last "
                f"checkpoint is intact. {advice}"
            ) from error

    def _restore(self) -> None:
        saved = self._checkpoints.load(self._trainer.store)
        if saved is None:
            return
        header, arrays = saved
        try:
            repeats = self._trainer.restore(header, arrays)
        except KeyError as error:
            raise DamagedFileError(
                f"The checkpoint in {self._folder.path} lacks {error}."
            ) from None
        if not repeats:
            logger.warning("The task did not repeat itself from its seed, so this is not exact.")
        changed = [
            name for name, old in header["versions"].items() if self._versions.get(name) != old
        ]
        if changed:
            logger.warning("Not exact, because this has changed: %s.", ", ".join(changed))
        self._exact = header["exact"] and repeats and not changed
        self._began -= header["seconds"]

    def _train(self, total: int, should_stop: Callable[[], bool]) -> None:
        trainer = self._trainer
        interval = trainer.job.recipe.evaluation.checkpoint_seconds
        if trainer.steps == total:
            return
        self._folder.write_result(None)
        with closing(MetricsWriter(self._folder)) as metrics, progress(total) as show:
            saved_at = time.monotonic()
            while True:
                trainer.advance(total)
                metrics.sync(trainer.metrics)
                show(trainer.steps, trainer.metrics)
                is_last = trainer.steps == total or should_stop()
                if is_last or time.monotonic() - saved_at >= interval:
                    self._save()
                    saved_at = time.monotonic()
                if is_last:
                    return

    def _save(self) -> None:
        trainer = self._trainer
        header, arrays = trainer.snapshot()
        header |= {"exact": self._exact, "versions": self._versions, "seconds": self._seconds()}
        self._checkpoints.save(trainer.steps, header, arrays, trainer.store)
        trainer.latest_policy().save(self._folder.stored("last"))
        trainer.shortlist.candidates[0].policy.save(self._folder.stored("best"))

    def _conclude(self) -> Run:
        from secondhand.reporting.curves import save_learning_curve

        trainer, folder = self._trainer, self._folder
        job, last = trainer.job, trainer.latest_policy()
        logger.info("Choosing the best policy, and scoring it on fresh episodes.")
        finalists = [(one.step, one.policy) for one in trainer.shortlist.candidates]
        finalists += [(0, job.first)] * job.first_is_trained + [(trainer.steps, last)]
        best_step, best = playoff(finalists, trainer.merit)
        last.save(folder.stored("last"))
        best.save(folder.stored("best"))

        clone = load_policy(folder.stored("clone")) if folder.stored("clone").exists() else None
        run = Run(
            **vars(final_score(self._tested_on, best, job.recipe, job.seed)),
            clone=final_score(self._tested_on, clone, job.recipe, job.seed) if clone else None,
            run=str(folder.path),
            steps=trainer.steps,
            updates=trainer.updates,
            seconds=self._seconds(),
            best_step=best_step,
            exact=self._exact,
        )
        save_learning_curve(folder.path / "curve.png", job.task.name, trainer.metrics, asdict(run))
        folder.write_result(asdict(run))
        return run

    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 2)


def _stored_trainer(
    folder: RunFolder, description: dict[str, Any], task: Task, copies: Copies | None
) -> "Trainer | TabularTrainer":
    first = load_policy(folder.stored("first"))
    first.interface.refuse_unless_fits(task.name, task.layout, task.action_shape)
    has_demos, continues = bool(description["demos"]), description["init"] is not None
    if isinstance(first, TablePolicy):
        from secondhand.training.tabular.loop import TabularJob, TabularTrainer  # and numba

        method = TabularRecipe(name=description["recipe"]).but(**description["settings"])
        is_trained = continues or has_demos
        return TabularTrainer(TabularJob(task, method, description["seed"], first, is_trained))

    from secondhand.training.job import Job
    from secondhand.training.loop import Trainer  # which brings in JAX

    blank = Recipe.blank(description["recipe"], discrete=task.choices is not None)
    recipe = blank.but(**description["settings"])
    job = Job(
        task=task,
        recipe=recipe,
        seed=description["seed"],
        first=first,
        first_is_trained=continues or (has_demos and recipe.start.start_from_clone),
        demos=stored_demos.load(folder.stored("demonstrations"))
        if has_demos
        else Demonstrations([], []),
        goals=find_goals(task) if recipe.replay.relabel else None,
        teacher=Policy.load(folder.stored("teacher")) if recipe.pupil.teacher else None,
        copies=copies,
    )
    refuse_unless_room(
        recipe.replay.capacity, job.layout, first.interface.bounds, description["steps"]
    )
    return Trainer(job)
