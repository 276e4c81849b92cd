"""What the MuJoCo tasks that we ship have in common."""

from abc import ABC, abstractmethod
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import TimeLimit

from secondhand.tasks.scenes.camera import PIXELS, VIEWER, Camera


class Simulated(gymnasium.Env, ABC):
    dt: float
    """The seconds that a step lasts."""

    def __init__(self, model: mujoco.MjModel, actions: int) -> None:
        self.model, self.data = model, mujoco.MjData(model)
        self.action_space = spaces.Box(-1, 1, (actions,), np.float32)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self._set_up()
        return self._observation(), {}

    @abstractmethod
    def _set_up(self) -> None:
        """Draw an episode's start."""

    @abstractmethod
    def _observation(self) -> Any: ...

    def _advance(self) -> None:
        mujoco.mj_step(self.model, self.data, round(self.dt / self.model.opt.timestep))

    def _velocity(self, position: np.ndarray, move: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """That which makes the move in one step, or as much of it as stays within the limits."""
        return (np.clip(position + move, *limits) - position) / self.dt


def space_like(observation: np.ndarray | dict[str, np.ndarray]) -> spaces.Space:
    """With no bounds."""
    if isinstance(observation, dict):
        return spaces.Dict({key: space_like(array) for key, array in observation.items()})
    return spaces.Box(-np.inf, np.inf, observation.shape, observation.dtype.type)


def wrapped(
    task: Simulated,
    time_limit: int,
    render_mode: str | None,
    camera: str | None = None,
    pixels: int = PIXELS,
) -> gymnasium.Env:
    """With no `camera` a task is learned from its state, and the viewer's draws its videos."""
    task.render_mode = render_mode
    task.metadata = {"render_modes": ["rgb_array"], "render_fps": round(1 / task.dt)}
    if camera is not None:
        return TimeLimit(Camera(task, camera, pixels), time_limit)
    vars(task).update(actor_keys=None, render=Camera(task, VIEWER).render)
    return TimeLimit(task, time_limit)
