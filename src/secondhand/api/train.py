import logging
import time
from os import PathLike
from typing import Any, Literal

from secondhand.agents.learner import untrained_policy
from secondhand.api.clone import Cloned, clone
from secondhand.api.load import policy_file
from secondhand.demos import gather
from secondhand.errors import InputError
from secondhand.policies.policy import Policy
from secondhand.seeds import Stream, generator
from secondhand.settings import Assignments, assignments, whole_number
from secondhand.tasks.task import Function, Task, TaskSource, TaskSpec
from secondhand.training import imitation, preparation, recipes, stored_demos
from secondhand.training.description import describe_run, task_spec
from secondhand.training.folder import RunFolder
from secondhand.training.results import Run
from secondhand.training.session import Session

logger = logging.getLogger(__name__)

DEFAULT_STEPS = 100_000


def train(
    task: TaskSource,
    demos: Any = None,
    *,
    recipe: str = "default",
    set: Assignments = None,
    steps: int | None = None,
    seed: int = 0,
    out: str | PathLike | None = None,
    init: str | PathLike | None = None,
    demo_map: Any = None,
    task_arg: Assignments = None,
    success: Function | None = None,
    success_at: Literal["last", "any"] = "last",
    reward: Function | None = None,
) -> Run | Cloned:
    """Learn a policy for `task`, a Gymnasium id, environment or factory.

    `demos` is a path, "scripted:N", a list of episodes, or a list of those. The other arguments
    are the flags of `secondhand train`; `set`, `task_arg` and `demo_map` may be dicts.
    """
    began = time.monotonic()
    name, changes, seed = recipe.lower(), assignments(set), whole_number("seed", seed, 0)
    recipes.check_name(name, has_demos=demos is not None)
    if name == "clone":
        if steps or init:
            raise InputError(
                "The clone recipe takes no steps in the task, so no --steps or --init."
            )
        return clone(
            demos,
            task=task,
            out=out,
            set=set,
            seed=seed,
            demo_map=demo_map,
            task_arg=task_arg,
            success=success,
            success_at=success_at,
            reward=reward,
        )
    if demo_map and demos is None:
        raise InputError("--demo-map does nothing without --demos.")
    steps = DEFAULT_STEPS if steps is None else whole_number("steps", steps, 1)
    earlier = None if init is None else Policy.load(policy_file(init))

    with Task(TaskSpec(task, assignments(task_arg), success, success_at, reward)) as built:
        folder = RunFolder.new(out, built.name)
        if earlier:
            earlier.interface.refuse_unless_fits(built.name, built.layout, built.action_shape)
        resolved = preparation.settle_recipe(name, changes, built, demos is not None, earlier)

        read, shown = [], gather.Demonstrations([], [])
        if demos is not None:
            read = gather.recordings(demos, demo_map, built, seed)
            trusted = resolved.start.trust_demo_rewards
            shown = gather.accepted(read, built, need_rewards=True, trust_rewards=trusted)
        interface = preparation.task_interface(built, resolved, shown.episodes)
        preparation.refuse_if_too_large(resolved, interface, steps)

        cloned = imitation.cloned_policy(resolved, interface, shown, seed) if read else None
        if earlier:
            first = preparation.carried_over(earlier, resolved, interface, built, seed)
        elif cloned and resolved.start.start_from_clone:
            first = cloned
        else:
            first = untrained_policy(resolved.networks, interface, generator(seed, Stream.WEIGHTS))

        if steps <= (idle := max(resolved.schedule.warmup_steps, resolved.schedule.hold_steps)):
            logger.warning("The policy starts to learn only after step %s.", f"{idle:,}")
        preparation.rehearse(built, first)
        description = describe_run(built, resolved, seed, steps, read, init)
        with folder.claimed():
            first.save(folder.stored("first"))
            if cloned:
                cloned.save(folder.stored("clone"))
                stored_demos.save(folder.stored("demonstrations"), shown)
            folder.describe(description)
            del read, shown  # the run learns from its own copy
            return Session(folder, built, began).run()


def resume(
    run: str | PathLike,
    *,
    steps: int | None = None,
    task: TaskSource | None = None,
    task_arg: Assignments = None,
    success: Function | None = None,
    reward: Function | None = None,
) -> Run:
    """Continue a run from its last checkpoint, to `steps` in all.

    The task and its functions are needed again only if they were given as Python objects.
    """
    began = time.monotonic()
    folder = RunFolder.existing(run)
    steps = None if steps is None else whole_number("steps", steps, 1)
    with folder.locked():
        if folder.description()["recipe"] == "clone":
            raise InputError(
                f"A clone has nothing to resume. Improve on it with `train --init {run}`."
            )
        spec = task_spec(
            folder, task=task, task_arg=assignments(task_arg), success=success, reward=reward
        )
        with Task(spec) as built:
            return Session(folder, built, began).run(steps)
