"""From a task's id to a Gymnasium environment."""

import importlib
import importlib.util
import io
from collections.abc import Mapping
from contextlib import redirect_stderr
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec

from secondhand.errors import InputError, failure, install_hint, unknown
from secondhand.files.functions import import_user_module
from secondhand.tasks import atari

SUITES = {"ale_py": ("Atari games", "atari"), "gymnasium_robotics": ("the robot tasks", "robots")}

Registration = dict[str, EnvSpec]
LENT: Registration = {}
"""In a worker, the tasks that the user's own process had registered."""


def registration(task: Any) -> Registration:
    name = task.rpartition(":")[2] if isinstance(task, str) else ""
    return {name: gymnasium.registry[name]} if name in gymnasium.registry else {}


def make(task_id: str, arguments: Mapping[str, Any]) -> gymnasium.Env:
    module, _, name = task_id.rpartition(":")
    if module:
        import_user_module(module)
    if name not in gymnasium.registry:
        _find_elsewhere(name)
    if atari.is_from_pixels(gymnasium.registry[name], arguments):
        return atari.Atari(gymnasium.registry[name], arguments)
    try:
        return gymnasium.make(name, **{"disable_env_checker": True, **arguments})
    except gymnasium.error.DependencyNotInstalled as error:
        advice = f"it needs MuJoCo: {install_hint('robots')}." if "MuJoCo" in str(error) else error
        raise InputError(f"Could not build {task_id}: {advice}") from error
    except Exception as error:
        raise failure(f"Building {task_id}", error) from error


def _find_elsewhere(name: str) -> None:
    hints = []
    for package, (tasks, extra) in SUITES.items():
        if importlib.util.find_spec(package) is None:
            hints.append(f"For {tasks}, {install_hint(extra)}.")
        elif name not in gymnasium.registry:
            with redirect_stderr(io.StringIO()):  # one prints a notice that nobody asked for
                importlib.import_module(package)
    if name in LENT:
        gymnasium.registry.setdefault(name, LENT[name])
    if name not in gymnasium.registry:
        own = "Name a task of your own as module:id."
        raise InputError(" ".join([str(unknown("task", name, gymnasium.registry)), own, *hints]))
