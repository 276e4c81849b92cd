"""What run.json says: the task, the recipe, and the software that ran them."""

import json
import platform
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import metadata
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from secondhand.episodes.episode import Recording
from secondhand.errors import InputError
from secondhand.tasks.spec import TaskSpec
from secondhand.tasks.task import Task
from secondhand.training.folder import RunFolder
from secondhand.training.parts import Parts

PACKAGES = (
    *("secondhand", "numpy", "jax", "jaxlib", "optax"),
    *("gymnasium", "gymnasium-robotics", "mujoco", "ale-py"),
)
IN_PYTHON = "(given in Python)"


def versions() -> dict[str, str]:
    from llvmlite.binding import get_host_cpu_name

    found = {"python": platform.python_version(), "processor": get_host_cpu_name()}
    for package in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found


def has_fast_bfloat16() -> bool:
    from llvmlite.binding import get_host_cpu_features

    return bool(get_host_cpu_features().get("avx512bf16"))


def describe_run(
    task: Task | None,
    recipe: Parts,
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
    return {name: storable(value) for name, value in vars(spec).items()}


def storable(value: Any) -> Any:
    """Whatever is not a name or plain data is marked, so that it is asked for again."""
    try:
        json.dumps(value)
    except TypeError:
        return IN_PYTHON
    return value


def task_spec(folder: RunFolder | None, **given: Any) -> TaskSpec:
    """The stored task, with each part of `given` that is not None in its place."""
    described = folder.description()["task"] if folder else {}
    for name in ("task", "success", "reward"):
        if folder and given.get(name) is None:
            _refuse_foreign_code(described.get(name), folder)
    parts = described | {name: value for name, value in given.items() if value is not None}
    if "task" not in parts:
        raise InputError("This policy was stored without a task: name one with --task.")
    # Stored arguments belong to the stored task, and an environment that is built has had them.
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


def _refuse_foreign_code(reference: Any, folder: RunFolder) -> None:
    """A run may name the user's own modules, and no code that it brings along or Python has."""
    if not isinstance(reference, str) or ":" not in reference:
        return
    packages = reference.partition(":")[0].split(".")
    places = [Path(*packages[: depth + 1]).resolve() for depth in range(len(packages))]
    is_brought_along = any(
        place.is_relative_to(folder.path.resolve())
        and (place.is_dir() or place.with_suffix(".py").exists())
        for place in places
    )
    if is_brought_along or packages[0] in sys.stdlib_module_names:
        raise InputError(
            f"{folder.path} names {reference!r}, which is not a module of yours, and a run folder "
            "may not run code. If you trust it, give it as --task, --success or --reward."
        )
