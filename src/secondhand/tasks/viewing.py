"""Pictures of a task, and the state of its simulator."""

import os
import sys

import numpy as np

from secondhand.errors import InputError, install_hint
from secondhand.tasks.registry import failure
from secondhand.tasks.task import Task


def frame(task: Task) -> np.ndarray:
    if task.env.render_mode != "rgb_array":
        raise InputError(f'{task.name} must be built with render_mode="rgb_array" to be shown.')
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MUJOCO_GL", "egl")
    try:
        return np.asarray(task.env.render())
    except Exception as error:
        raise InputError(
            f"{failure(f'Rendering {task.name}', error)}. MuJoCo tasks need OpenGL (on Debian, "
            f"libegl1 and libgl1-mesa-dri); for others, {install_hint('video')}."
        ) from error


def frames_per_second(task: Task) -> float:
    return task.env.metadata.get("render_fps") or 1 / (task.control_period or 0.04)


def simulator_state(task: Task) -> np.ndarray | None:
    """MuJoCo's integration state, or a task's own `state` array. None if it shows neither."""
    env = task.env.unwrapped
    mujoco, data = sys.modules.get("mujoco"), getattr(env, "data", None)
    if mujoco and isinstance(data, mujoco.MjData):
        parts = mujoco.mjtState.mjSTATE_INTEGRATION
        state = np.empty(mujoco.mj_stateSize(data.model, parts))
        mujoco.mj_getState(data.model, data, state, parts)
        return state
    own = getattr(env, "state", None)
    return own.astype(np.float64).ravel() if isinstance(own, np.ndarray) else None
