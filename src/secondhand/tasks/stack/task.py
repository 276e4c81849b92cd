"""The stacking task, before its time limit."""

from typing import Any

import mujoco
import numpy as np

from secondhand.spaces import ACHIEVED, DESIRED
from secondhand.tasks.fetch import STRIDE
from secondhand.tasks.simulated import Simulated, space_like
from secondhand.tasks.stack import rules, scene

TABLE = 0.4
SPREAD = 0.15  # of the blocks at the start, each way from below the gripper
APART = 0.1  # the least distance between them, and from there


class Stack(Simulated):
    """Actions are Fetch's. The first block starts where the tower is to stand.

    The sparse reward is 0 with every block in place, and else -1. The step reward is one less than
    the number in place.
    """

    dt = 0.04

    def __init__(self, blocks: int, reward: str) -> None:
        super().__init__(scene.model(blocks), actions=4)
        self.blocks, self._is_sparse = blocks, reward == "sparse"
        self.goal = rules.tower(np.zeros(3), blocks)
        self._home = scene.at_home(self.model)
        self._hand = self.data.body("robot0:gripper_link")
        self._fingertips = self.data.site("robot0:grip")
        self._is_robot = self.model.geom_contype == 0
        self._first_block = self.model.body("block0").geomadr[0]
        self.observation_space = space_like(self._observation())

    def _set_up(self) -> None:
        self.data.qpos = self._home
        self._poses[:] = 0, 0, TABLE + rules.SIDE / 2, 1, 0, 0, 0
        self._poses[:, :2] = scene.HOME[:2] + self._scattered()
        self.goal = rules.tower(self._poses[0, :3], self.blocks)
        mujoco.mj_forward(self.model, self.data)

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        action, data = np.clip(action, -1, 1), self.data
        data.mocap_pos, data.mocap_quat = self._hand.xpos + STRIDE * action[:3], scene.DOWNWARD
        data.ctrl = data.qpos[self._fingers] + action[3]
        self._advance()
        observation = self._observation()
        placed = rules.in_place(observation[ACHIEVED], self.goal)
        info = {"is_success": bool(placed.all())}
        return observation, float(self._reward(placed)), False, False, info

    def compute_reward(self, achieved: np.ndarray, desired: np.ndarray, _: Any) -> np.ndarray:
        return self._reward(rules.in_place(achieved, desired))

    def _reward(self, placed: np.ndarray) -> Any:
        return (placed.all(axis=-1) if self._is_sparse else placed.sum(axis=-1)) - 1.0

    @property
    def _poses(self) -> np.ndarray:
        return self.data.qpos[-7 * self.blocks :].reshape(-1, 7)

    @property
    def _fingers(self) -> np.ndarray:
        return self.model.actuator_trnid[:, 0]  # every joint before them has one coordinate

    def _scattered(self) -> np.ndarray:
        while True:
            spots = self.np_random.uniform(-SPREAD, SPREAD, (self.blocks, 2))
            taken = np.append(spots, [[0, 0]], axis=0)
            gaps = np.linalg.norm(taken[:, None] - taken, axis=-1)
            if gaps[np.triu_indices(len(taken), 1)].min() >= APART:
                return spots

    def _observation(self) -> dict[str, np.ndarray]:
        """The gripper's position, velocity and fingers; then each block's pose and velocity."""
        data, gripper, motion = self.data, self._fingertips.xpos, np.empty(6)
        site = mujoco.mjtObj.mjOBJ_SITE
        mujoco.mj_objectVelocity(self.model, data, site, self._fingertips.id, motion, 0)
        places, turns = self._poses[:, :3], self._poses[:, 4:] * np.sign(self._poses[:, 3:4])
        velocities = data.qvel[-6 * self.blocks :].reshape(-1, 6) * self.dt
        arm = gripper, motion[3:] * self.dt, data.qpos[self._fingers]
        blocks = np.hstack([places, places - gripper, turns, velocities])
        state = np.concatenate([*arm, data.qvel[self._fingers] * self.dt, blocks], axis=None)
        achieved = np.append(places, self._is_clear(places - gripper))
        return {"observation": state, ACHIEVED: achieved, DESIRED: self.goal.copy()}

    def _is_clear(self, offsets: np.ndarray) -> bool:
        pairs = self.data.contact.geom
        touches = self._is_robot[pairs].any(axis=1) & (pairs >= self._first_block).any(axis=1)
        return not touches.any() and np.linalg.norm(offsets, axis=-1).min() >= rules.CLEARANCE
