"""Putting a camera on a MuJoCo task."""

from collections.abc import Callable
from typing import Any

import gymnasium
import mujoco
import numpy as np
from gymnasium import spaces

from secondhand.errors import InputError, unknown
from secondhand.spaces import DESIRED, GOAL_PREFIX, PLAIN_KEY
from secondhand.tasks.layouts import declared_keys
from secondhand.tasks.scenes.goal_poses import goal_poser
from secondhand.tasks.scenes.joints import Joints
from secondhand.tasks.scenes.renderer import Edit, Renderer

IMAGE, JOINTS = "image", "joints"
GOAL_IMAGE = GOAL_PREFIX + IMAGE
VIEWER = "viewer"
"""The name for where the task's own window looks from."""
PIXELS, VIDEO_PIXELS = 64, 320


class Camera(gymnasium.ObservationWrapper):
    """Adds `image` and `joints`, and on a goal task `goal_image`; an actor sees only those.

    A goal task's fixed sites are hidden, since a marker would contradict a swapped goal.
    If the task cannot pose its goal, the actor is given `desired_goal` as numbers.
    """

    def __init__(
        self, env: gymnasium.Env, name: str, pixels: int = PIXELS, depth: float | None = None
    ) -> None:
        super().__init__(env)
        task: Any = env.unwrapped
        self.model, self.data = task.model, task.data
        space = env.observation_space
        self._is_dict = isinstance(space, spaces.Dict)
        self._spaces = dict(space) if isinstance(space, spaces.Dict) else {PLAIN_KEY: space}
        if IMAGE in self._spaces:
            raise InputError(f"The task has an {IMAGE!r} of its own, so it takes no --camera.")
        self._has_goal = DESIRED in self._spaces
        self._poser = goal_poser(env) if self._has_goal else None
        joints = Joints(self.model)
        self._joints = joints if joints.size and JOINTS not in self._spaces else None
        if self._joints:
            self._spaces[JOINTS] = spaces.Box(-np.inf, np.inf, (joints.size,), np.float32)
        goal = [GOAL_IMAGE if self._poser else DESIRED] * self._has_goal
        seen = IMAGE, *goal, *[JOINTS] * (JOINTS in self._spaces)
        declared = declared_keys(env)
        self.actor_keys = declared if IMAGE in declared else (*seen, *declared)
        self._renderers: dict[int, Renderer] = {}
        self.edits: list[Edit] = []
        self.depth_noise: Callable[[np.ndarray], np.ndarray] | None = None
        self.aim(name, pixels, depth)

    def aim(self, name: str, pixels: int, depth: float | None) -> None:
        """With `depth`, a fourth channel runs from 0 at the lens to 255 at that many metres."""
        self._view = _view(self.env.unwrapped, name)
        self.name, self.pixels, self.depth = name, pixels, depth
        picture = spaces.Box(0, 255, (pixels, pixels, 4 if depth else 3), np.uint8)
        keys = [IMAGE, GOAL_IMAGE] if self._poser else [IMAGE]
        self.observation_space = spaces.Dict(self._spaces | dict.fromkeys(keys, picture))
        self._goal: tuple[bytes, np.ndarray] | None = None

    def distance(self) -> float:
        """To what it looks at, with the model in its reference pose."""
        return self._renderer(self.pixels).distance(mujoco.MjData(self.model), self._view)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        self._goal = None
        return super().reset(seed=seed, options=options)

    def observation(self, observation: Any) -> dict[str, Any]:
        own = dict(observation) if self._is_dict else {PLAIN_KEY: observation}
        return own | self.look(own)

    @property
    def added_keys(self) -> set[str]:
        return {IMAGE, GOAL_IMAGE, *[JOINTS] * bool(self._joints)}

    def look(self, own: dict[str, Any]) -> dict[str, np.ndarray]:
        """What is added to the task's own observation of the present state."""
        shown = {IMAGE: self._picture(self.data.qpos)}
        if self._joints:
            shown[JOINTS] = self._joints(self.data)
        if self._poser:
            goal = np.asarray(own[DESIRED])
            if self._goal is None or self._goal[0] != goal.tobytes():
                self._goal = goal.tobytes(), self._picture(self._poser(goal))
            shown[GOAL_IMAGE] = self._goal[1].copy()
        return shown

    def render(self) -> Any:
        """What the camera sees, larger."""
        renderer = self._renderer(VIDEO_PIXELS)
        return renderer.draw(self.data, self.data.qpos, self._view, self.edits)[0]

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()
        super().close()

    def _picture(self, qpos: np.ndarray) -> np.ndarray:
        renderer = self._renderer(self.pixels)
        colour, depth = renderer.draw(self.data, qpos, self._view, self.edits, bool(self.depth))
        if depth is None:
            return colour
        share = depth / self.depth
        share = self.depth_noise(share) if self.depth_noise else share
        return np.dstack([colour, (255 * share).round().clip(0, 255).astype(np.uint8)])

    def _renderer(self, side: int) -> Renderer:
        if side not in self._renderers:
            self._renderers[side] = Renderer(self.model, side, hide_markers=self._has_goal)
        return self._renderers[side]


def _view(task: Any, name: str) -> mujoco.MjvCamera:
    model, view = task.model, mujoco.MjvCamera()
    names = [model.camera(index).name for index in range(model.ncam)]
    if name in names:
        view.type, view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, names.index(name)
    elif name == VIEWER:
        mujoco.mjv_defaultFreeCamera(model, view)
        window = getattr(task, "mujoco_renderer", None)
        for field, value in (getattr(window, "default_cam_config", None) or {}).items():
            setattr(view, field, value)
    else:
        raise unknown("camera", name, [*filter(None, names), VIEWER])
    return view
