"""The insertion task, before its time limit."""

import mujoco
import numpy as np

from secondhand.tasks.simulated import Simulated, space_like

WIDTH, CLEARANCE, DEPTH = 0.02, 0.001, 0.04  # metres; the hole is wider by the clearance, in all
SHIFT = 0.05  # of the socket, each way
STARTS = np.array([[-0.1, -0.1, 0.08], [0.1, 0.1, 0.16]])  # of the tip
LEAST_START = 0.1  # from the opening
WORKSPACE = np.array([[-0.15, -0.15, -0.01], [0.15, 0.15, 0.2]])
SEATED = 0.002  # from the bottom
STRIDE = 0.015  # metres that a full action moves the hand
PRIZE = 10.0
NEAR, FAR = 0.005, 0.4  # the shaped reward falls with the logarithm of distance, to -1 at FAR

_HOLE, _SOCKET = (WIDTH + CLEARANCE) / 2, 0.04
_WALL, _MIDDLE = (_SOCKET - _HOLE) / 2, (_SOCKET + _HOLE) / 2
_WALLS = "".join(
    f'<geom pos="{side * _MIDDLE} 0 0" size="{_WALL} {_SOCKET} {DEPTH / 2}"/>'
    f'<geom pos="0 {side * _MIDDLE} 0" size="{_SOCKET} {_WALL} {DEPTH / 2}"/>'
    for side in (-1, 1)
)
MODEL = f"""
<mujoco model="peg">
  <option timestep="0.002" integrator="implicitfast" gravity="0 0 0"/>
  <statistic center="0 0 0.06" extent="0.3"/>
  <visual><global azimuth="135" elevation="-30"/></visual>
  <default>
    <geom type="box" friction="0.3" solref="0.004 1" solimp="0.99 0.999 0.001" rgba=".6 .6 .65 1"/>
    <velocity kv="300" forcerange="-15 15"/>
  </default>
  <worldbody>
    <light directional="true" dir="0.3 0.2 -1"/>
    <geom type="plane" size="0.3 0.3 1" rgba=".8 .75 .65 1"/>
    <body name="socket" mocap="true" pos="0 0 {DEPTH / 2}">{_WALLS}</body>
    <body name="hand">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <geom pos="0 0 0.095" size="0.02 0.02 0.015" mass="1" contype="0" conaffinity="0"/>
      <body name="peg" pos="0 0 0.08">
        <joint axis="1 0 0" stiffness="10" damping="0.2" armature="0.001"/>
        <joint axis="0 1 0" stiffness="10" damping="0.2" armature="0.001"/>
        <geom pos="0 0 -0.04" size="{WIDTH / 2} {WIDTH / 2} 0.04" mass="0.1" rgba=".9 .5 .1 1"/>
        <site name="tip" pos="0 0 -0.08" rgba="0 0 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator><velocity joint="x"/><velocity joint="y"/><velocity joint="z"/></actuator>
</mujoco>"""


class PegInsert(Simulated):
    """A square peg hangs from a springy wrist, and neither it nor the hole has a chamfer.

    An action is the hand's velocity. Seating the peg earns `PRIZE` and ends the episode. The shaped
    reward also charges for the way that is left: to the opening, and from there to the bottom.
    """

    dt = 0.1

    def __init__(self, reward: str) -> None:
        super().__init__(mujoco.MjModel.from_xml_string(MODEL), actions=3)
        self._is_shaped = reward == "shaped"
        self._tip = self.data.site("tip")
        self.observation_space = space_like(self._observation())

    def _set_up(self) -> None:
        self.data.mocap_pos[0, :2] = self.np_random.uniform(-SHIFT, SHIFT, 2)
        self.data.qpos[:3] = self._opening
        while np.linalg.norm(self.data.qpos[:3] - self._opening) < LEAST_START:
            self.data.qpos[:3] = self.np_random.uniform(*STARTS)
        mujoco.mj_forward(self.model, self.data)

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict]:
        move = STRIDE * np.clip(action, -1, 1)
        self.data.ctrl = self._velocity(self.data.qpos[:3], move, WORKSPACE)
        self._advance()
        way = self._way_left()
        solved = way < SEATED
        cost = np.log1p(way / NEAR) / np.log1p(FAR / NEAR) if self._is_shaped else 0
        reward = float(PRIZE * solved - cost)
        return self._observation(), reward, solved, False, {"is_success": solved}

    @property
    def _opening(self) -> np.ndarray:
        return np.append(self.data.mocap_pos[0, :2], DEPTH)

    def _way_left(self) -> float:
        offset = self._tip.xpos - self._opening
        is_inside = offset[2] < 0 and np.abs(offset[:2]).max() < WIDTH / 2
        return float(DEPTH + (offset[2] if is_inside else np.linalg.norm(offset)))

    def _observation(self) -> np.ndarray:
        """From the opening to the tip; the opening; the hand's velocity and force; the tilt."""
        data, opening = self.data, self._opening
        parts = self._tip.xpos - opening, opening[:2], data.qvel[:3], data.actuator_force
        return np.concatenate([*parts, data.qpos[3:]])
