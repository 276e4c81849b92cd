import time
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any, Literal

from secondhand.demos import gather
from secondhand.settings import Assignments, assignments, whole_number
from secondhand.tasks.spec import Function, Names, TaskSource, names, optional_spec
from secondhand.tasks.task import Task
from secondhand.training import imitation, preparation
from secondhand.training.description import describe_run
from secondhand.training.evaluation import Evaluation, final_score
from secondhand.training.folder import RunFolder
from secondhand.training.results import InFolder


@dataclass(frozen=True, kw_only=True)
class Cloned(InFolder):
    episodes: int
    """Those that were copied: the successful ones, where success is known."""
    held_back: int
    action_error: float | None
    """Of a clone fitted without the held-back episodes: the root mean square, in the task's units,
    or for discrete actions the share that differ."""
    baseline_error: float | None
    """The same for always taking the mean action, or the commonest."""
    success_rate: float | None
    mean_return: float | None
    clone: Evaluation | None
    """On fresh episodes of the task, if there is one."""
    steps: int = 0
    updates: int
    seconds: float


def clone(
    demos: Any,
    *,
    task: TaskSource | None = None,
    out: str | PathLike | None = None,
    set: Assignments = None,
    seed: int = 0,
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
) -> Cloned:
    """Fit a policy to demonstrations. It needs no rewards, and no task unless to be scored."""
    began, seed = time.monotonic(), whole_number("seed", seed, 0)
    spec = optional_spec(locals())
    with Task(spec) if spec else nullcontext() as built:
        folder = RunFolder.new(out, built.name if built else "clone")
        if built:
            recipe = preparation.settle_recipe("clone", assignments(set), built, has_demos=True)
        read = gather.recordings(demos, demo_map, built, seed)
        shown = gather.accepted(read, built, need_rewards=False)
        if built:
            interface = preparation.task_interface(built, recipe, shown.episodes)
        else:
            interface = imitation.recorded_interface(
                shown.episodes, read[0].control_period, names(actor_keys)
            )
            recipe = preparation.recipe_without_task(assignments(set), interface)
            interface = preparation.as_set(interface, recipe)

        errors = imitation.held_back(recipe, interface, shown, seed)
        policy = imitation.cloned_policy(recipe, interface, shown, seed)
        score = final_score(built, policy, recipe, seed) if built else None

    result = Cloned(
        run=str(folder.path),
        episodes=len(shown.exemplary),
        held_back=errors.episodes,
        action_error=errors.action_error,
        baseline_error=errors.baseline_error,
        success_rate=score.success_rate if score else None,
        mean_return=score.mean_return if score else None,
        clone=score,
        updates=recipe.start.clone_updates,
        seconds=round(time.monotonic() - began, 2),
    )
    with folder.claimed():
        policy.save(folder.stored("clone"))
        folder.describe(describe_run(built, recipe, seed, 0, read))
        for name in ("best", "last"):
            policy.save(folder.stored(name))
        folder.write_result(asdict(result))
    return result
