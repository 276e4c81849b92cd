import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from secondhand import workers
from secondhand.api.load import policy_file
from secondhand.errors import InputError
from secondhand.policies.loading import load_policy
from secondhand.replay.room import refuse_unless_room
from secondhand.seeds import Stream, generator
from secondhand.settings import Assignments, assignments, whole_number
from secondhand.tasks.copies import Copies
from secondhand.tasks.spec import Function, Names, TaskSource, TaskSpec, spec_parts
from secondhand.tasks.task import Task
from secondhand.training import recipes
from secondhand.training.beginning import DEFAULT_STEPS, Asked, Beginning
from secondhand.training.description import describe_run, task_spec
from secondhand.training.folder import RunFolder
from secondhand.training.results import Run
from secondhand.training.session import Session
from secondhand.training.tabular import preparation as tabular

if TYPE_CHECKING:
    from secondhand.api.clone import Cloned

logger = logging.getLogger(__name__)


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
    camera: str | None = None,
    depth: float | None = None,
    pixels: int | None = None,
    randomise: Names = None,
    actor_keys: Names = None,
    collectors: int | None = None,
    ray: str | None = None,
) -> "Run | Cloned":
    """Learn a policy for `task`, a Gymnasium id, environment or factory.

    `demos` is a path, "scripted:N", a list of episodes, or a list of those. The other arguments
    are the flags of `secondhand train`; `set`, `task_arg` and `demo_map` may be dicts.
    """
    about_task, began = spec_parts(locals()), time.monotonic()
    name, changes, seed = recipe.lower(), assignments(set), whole_number("seed", seed, 0)
    if collectors is not None:
        changes["collectors"] = whole_number("collectors", collectors, 1)
    recipes.check_name(name, has_demos=demos is not None)
    if name == "clone":
        from secondhand.api.clone import clone

        if steps or init or collectors or ray:
            raise InputError(
                "The clone recipe takes no steps in the task, so no --steps, --init, --collectors "
                "or --ray."
            )
        return clone(demos, out=out, set=set, seed=seed, demo_map=demo_map, **about_task)
    if demo_map and demos is None:
        raise InputError("--demo-map does nothing without --demos.")
    steps = None if steps is None else whole_number("steps", steps, 1)
    earlier = None if init is None else load_policy(policy_file(init))

    with Task(TaskSpec(**about_task)) as built:
        folder = RunFolder.new(out, built.name)
        if earlier:
            earlier.interface.refuse_unless_fits(built.name, built.layout, built.action_shape)
        is_tabular = tabular.is_wanted(name, built, earlier)
        if is_tabular and built.actor_layout != built.layout:
            raise InputError("A table sees a whole observation, so it takes no --actor-keys.")
        if is_tabular and changes.get("collectors"):
            raise InputError("A table learns step by step, so --collectors needs --recipe dqn.")
        start = tabular.start if is_tabular else _network_start
        asked = Asked(name, changes, steps, seed, demos, demo_map, earlier)
        begun = start(built, asked)
        description = describe_run(built, begun.recipe, seed, begun.steps, begun.read, init)
        with _copies(built, description, ray) as copies, folder.claimed():
            begun.save(folder)
            folder.describe(description)
            del begun  # the run learns from its own copy
            return Session(folder, built, copies, began).run()


def _network_start(task: Task, asked: Asked) -> Beginning:
    from secondhand.agents.learner import untrained_policy  # these bring in JAX
    from secondhand.training import imitation, preparation

    earlier, seed, steps = asked.earlier, asked.seed, asked.steps or DEFAULT_STEPS
    has_demos = asked.demos is not None
    recipe = preparation.settle_recipe(asked.recipe, asked.changes, task, has_demos, earlier)
    read, shown = asked.demonstrations(task, recipe.start.trust_demo_rewards)
    recipe, shown = preparation.with_starts(recipe, asked.changes, shown, task)
    interface = preparation.task_interface(task, recipe, shown.episodes)
    refuse_unless_room(recipe.replay.capacity, task.layout, interface.bounds, steps)

    cloned = imitation.cloned_policy(recipe, interface, shown, seed) if read else None
    if earlier:
        first = preparation.carried_over(earlier, recipe, interface, task, seed)
    elif cloned and recipe.start.start_from_clone:
        first = cloned
    else:
        first = untrained_policy(recipe.networks, interface, generator(seed, Stream.WEIGHTS))

    if steps <= (idle := max(recipe.schedule.warmup_steps, recipe.schedule.hold_steps)):
        logger.warning("The policy starts to learn only after step %s.", f"{idle:,}")
    preparation.rehearse(task, first)
    teacher = preparation.first_teacher(recipe, interface, task, shown, seed)
    return Beginning(recipe, steps, first, read, cloned, shown, teacher)


def resume(
    run: str | PathLike,
    *,
    steps: int | None = None,
    task: TaskSource | None = None,
    task_arg: Assignments = None,
    success: Function | None = None,
    reward: Function | None = None,
    ray: str | None = None,
) -> Run:
    """Continue a run from its last checkpoint, to `steps` in all.

    The task and its functions are needed again only if they were given as Python objects.
    Any collectors run on this machine, unless `ray` names a cluster.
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
        with Task(spec) as built, _copies(built, folder.description(), ray) as copies:
            return Session(folder, built, copies, began, steps).run()


@contextmanager
def _copies(task: Task, description: dict[str, Any], ray: str | None) -> Iterator[Copies | None]:
    count = description["settings"].get("collectors")
    if ray is not None and not count:
        raise InputError("--ray is where collectors run, and this run has no --collectors.")
    if not count:
        yield None
        return
    with workers.opened(ray) as place:
        yield (copies := Copies(task, count, place))
        copies.close()
