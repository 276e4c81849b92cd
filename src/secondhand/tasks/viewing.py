"""Pictures of a task."""

import os
import sys

import numpy as np

from secondhand.errors import InputError, failure, install_hint
from secondhand.tasks.opengl import NEEDS_OPENGL
from secondhand.tasks.task import Task


def frame(task: Task) -> np.ndarray:
    if task.camera:
        return np.asarray(task.camera.render())
    if task.env.render_mode != "rgb_array":
        raise InputError(f'{task.name} must be built with render_mode="rgb_array" to be shown.')
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")
        os.environ.setdefault("SDL_VIDEODRIVER", "offscreen")  # or it complains of no desktop
    try:
        return np.asarray(task.env.render())
    except Exception as error:
        raise InputError(
            f"{failure(f'Rendering {task.name}', error)}. {NEEDS_OPENGL} For other tasks, "
            f"{install_hint('video')}."
        ) from error


def frames_per_second(task: Task) -> float:
    return task.env.metadata.get("render_fps") or 1 / (task.control_period or 0.04)
