"""A small reaching task to be learned from pictures, after the Particle of Pinto et al. (2017)."""

from typing import Any

import gymnasium
import mujoco
import numpy as np

from secondhand.spaces import ACHIEVED, DESIRED
from secondhand.tasks.scenes.camera import GOAL_IMAGE, IMAGE
from secondhand.tasks.simulated import Simulated, space_like, wrapped

WORKSPACE = np.array([-0.2, 0.2])  # metres, on each axis
STRIDE = 0.04
TOLERANCE = 0.03
STEPS = 20
PIXELS = 32

MODEL = """
<mujoco model="particle">
  <option timestep="0.02"/>
  <statistic center="0 0 0" extent="1"/>
  <visual><headlight ambient="0.4 0.4 0.4" diffuse="0.2 0.2 0.2" specular="0 0 0"/></visual>
  <default><geom type="box" contype="0" conaffinity="0"/></default>
  <worldbody>
    <light directional="true" dir="0 0 -1" diffuse="0.4 0.4 0.4" specular="0 0 0"/>
    <camera name="above" pos="0 0 1" fovy="31"/>
    <geom size="0.5 0.5 0.01" rgba="0.3 0.3 0.3 1"/>
    <geom size="0.24 0.24 0.02" rgba="0.75 0.75 0.7 1"/>
    <body pos="0 0 0.03">
      <joint name="x" type="slide" axis="1 0 0" damping="100"/>
      <joint name="y" type="slide" axis="0 1 0" damping="100"/>
      <geom size="0.03 0.03 0.01" mass="0.1" rgba="0.9 0.1 0.1 1"/>
    </body>
  </worldbody>
  <actuator><motor joint="x" gear="100"/><motor joint="y" gear="100"/></actuator>
</mujoco>"""


class Particle(Simulated):
    """An action is a velocity. The reward is -1 unless the particle is at its goal."""

    dt = 0.1
    actor_keys = (IMAGE, GOAL_IMAGE)  # its joints would give the answer away

    def __init__(self) -> None:
        super().__init__(mujoco.MjModel.from_xml_string(MODEL), actions=2)
        self.goal = np.zeros(2)
        self.observation_space = space_like(self._observation())

    def _set_up(self) -> None:
        low, high = WORKSPACE
        self.data.qpos, self.goal = self.np_random.uniform(low, high, (2, 2))

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.data.ctrl = self._velocity(self.data.qpos, STRIDE * np.clip(action, -1, 1), WORKSPACE)
        self._advance()
        reward = float(self.compute_reward(self.data.qpos, self.goal, {}))
        return self._observation(), reward, False, False, {"is_success": reward == 0}

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, _: Any) -> np.ndarray:
        return (np.linalg.norm(achieved - desired, axis=-1) < TOLERANCE) - 1.0

    def goal_pose(self, goal: np.ndarray) -> np.ndarray:
        return goal

    def _observation(self) -> dict[str, np.ndarray]:
        return {ACHIEVED: self.data.qpos.copy(), DESIRED: self.goal.copy()}


def particle(camera: str | None = "above", render_mode: str | None = None) -> gymnasium.Env:
    return wrapped(Particle(), STEPS, render_mode, camera, PIXELS)
