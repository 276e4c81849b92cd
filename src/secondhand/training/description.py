"""What run.json says: the task, the recipe, and the software that ran them."""

import json
import platform
from collections.abc import Sequence
from importlib import metadata
from os import PathLike, fspath
from typing import Any

from secondhand.episodes.episode import Recording
from secondhand.errors import InputError
from secondhand.tasks.task import Task, TaskSpec
from secondhand.training.recipe import Recipe

PACKAGES = (
    *("secondhand", "numpy", "jax", "jaxlib", "optax"),
    *("gymnasium", "gymnasium-robotics", "mujoco"),
)
IN_PYTHON = "(given in Python)"


def versions() -> dict[str, str]:
    from llvmlite.binding import get_host_cpu_name

    found = {"python": platform.python_version(), "processor": get_host_cpu_name()}
    for package in PACKAGES:
        found |= {package: one.version for one in metadata.distributions(name=package)}
    return found


def has_fast_bfloat16() -> bool:
    from llvmlite.binding import get_host_cpu_features

    return bool(get_host_cpu_features().get("avx512bf16"))


def describe_run(
    task: Task | None,
    recipe: Recipe,
    seed: int,
    steps: int,
    demos: Sequence[Recording],
    init: str | PathLike | None = None,
) -> dict[str, Any]:
    return {
        "task_name": task and task.name,
        "task": _describe_task(task.spec) if task else {},
        "demos": [{"source": one.name, "episodes": len(one.episodes)} for one in demos],
        "init": None if init is None else fspath(init),
        "seed": seed,
        "steps": steps,
        "recipe": recipe.name,
        "settings": recipe.values(),
        "versions": versions(),
    }


def _describe_task(spec: TaskSpec) -> dict[str, Any]:
    """Whatever is not a name or plain data is marked, so that it is asked for again."""

    def storable(value: Any) -> Any:
        try:
            json.dumps(value)
        except TypeError:
            return IN_PYTHON
        return value

    return {name: storable(value) for name, value in vars(spec).items()}


def task_spec(described: dict[str, Any], **given: Any) -> TaskSpec:
    """The stored task, with each part of `given` that is not None in its place."""
    parts = described | {name: value for name, value in given.items() if value is not None}
    # Stored arguments belong to the stored task, and an environment that is built has had them.
    if "task" not in parts:
        raise InputError("This policy was stored without a task: name one with --task.")
    same = parts["task"] == described.get("task") or callable(parts["task"])
    stored, added = described.get("task_arg", {}) if same else {}, given.get("task_arg") or {}
    parts["task_arg"] = (added or stored) if stored == IN_PYTHON else stored | added
    for name, value in parts.items():
        if isinstance(value, str) and value == IN_PYTHON:
            raise InputError(
                f"This run's {name} was a Python object, which is not stored. Pass it again, as "
                f"{name}=… in Python or --{name.replace('_', '-')}."
            )
    return TaskSpec(**parts)
