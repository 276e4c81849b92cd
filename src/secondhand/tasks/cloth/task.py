"""The three towel tasks, before a camera is put on them."""

from abc import abstractmethod

import mujoco
import numpy as np

from secondhand.tasks.cloth import rules, scene
from secondhand.tasks.cloth.rules import Towel
from secondhand.tasks.simulated import Simulated, space_like

STRIDE = 0.04  # metres that a full action moves the gripper
WORKSPACE = np.array([[-0.3, -0.3, 0.005], [0.3, 0.5, 0.45]])
GRIPPER_STARTS = np.array([[-0.1, -0.1, 0.1], [0.1, 0.1, 0.16]])
SHIFT, TURN = 0.05, np.radians(20)  # of the towel at the start, each way
PINCH = 0.02  # how near a vertex must be to the fingertips as they close
SLIP = 5.0  # newtons that pull the towel out of them: ten times its weight
FINGER_TRAVEL = 0.018


class Cloth(Simulated):
    """An action is the gripper's velocity, then a number that closes it if negative.

    The reward is 1, and the episode ends, once the towel has lain right for `dwell` steps after
    being let go.
    """

    dt = 0.1
    fixture = ""
    camera, pixels = scene.ON_TABLE, 64
    dwell = 3
    time_limit = 60

    def __init__(self) -> None:
        xml = scene.model_xml(self.fixture, self.camera)
        super().__init__(mujoco.MjModel.from_xml_string(xml), actions=4)
        self.model.eq_data[:] = 0
        self.flat = self._outline()
        """The towel as it lay at the start."""
        self._steps_right = 0
        self.observation_space = space_like(self._observation())

    @property
    def towel(self) -> Towel:
        return self._outline() + self.data.qpos[5:].reshape(scene.POINTS, scene.POINTS, 3)

    @property
    def side(self) -> float:
        return float(np.ptp(self._outline()[..., 0]))

    @property
    def gripper(self) -> np.ndarray:
        return self.data.qpos[:3]

    @property
    def is_closed(self) -> bool:
        return not self.data.ctrl[3]

    @property
    def is_holding(self) -> bool:
        return bool(self._pinched.any())

    @abstractmethod
    def is_right(self) -> bool: ...

    def place_fixture(self, turn: float) -> None:
        """Called once the towel lies `flat`, turned by this angle."""

    def _set_up(self) -> None:
        turn, shift = self.np_random.uniform(-TURN, TURN), self.np_random.uniform(-SHIFT, SHIFT, 2)
        cos, sin = np.cos(turn), np.sin(turn)
        rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
        self.flat = self._outline() @ rotation + [*shift, scene.THICKNESS / 2]
        self.data.qpos[5:] = (self.flat - self._outline()).ravel()
        self.data.qpos[:3] = self.np_random.uniform(*GRIPPER_STARTS)
        self.data.qpos[3:5] = self.data.ctrl[3:5] = FINGER_TRAVEL
        self.place_fixture(turn)
        self._steps_right = 0

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        action = np.clip(action, -1, 1)
        if action[3] >= 0:
            self._pinched[:] = False
        elif not self.is_closed:
            self._pinch()
        self.data.ctrl[:3] = self._velocity(self.gripper, STRIDE * action[:3], WORKSPACE)
        self.data.ctrl[3:] = FINGER_TRAVEL * (action[3] >= 0)
        self._advance()
        if self.is_holding and self._pull() > SLIP:
            self._pinched[:] = False

        self._steps_right = self._steps_right + 1 if not self.is_holding and self.is_right() else 0
        solved = self._steps_right >= self.dwell
        return self._observation(), float(solved), solved, False, {"is_success": solved}

    def save_state(self) -> np.ndarray:
        """What MuJoCo does not hold."""
        return np.append(self.flat, self._steps_right)

    def restore_state(self, state: np.ndarray) -> None:
        self.flat, self._steps_right = state[:-1].reshape(self.flat.shape), int(state[-1])

    @property
    def _pinched(self) -> np.ndarray:
        return self.data.eq_active[: scene.POINTS**2]

    def _outline(self) -> Towel:
        """The vertices with every joint at zero. Read from the model, which may be resized."""
        return self.model.body_pos[self.model.flex_vertbodyid].reshape(scene.POINTS, -1, 3)

    def _pinch(self) -> None:
        offsets = self.towel.reshape(-1, 3) - self.gripper
        vertex = np.linalg.norm(offsets, axis=1).argmin()
        if np.linalg.norm(offsets[vertex]) < PINCH:
            self.model.eq_data[vertex, 3:6] = offsets[vertex]
            self._pinched[vertex] = True

    def _pull(self) -> float:
        """The pinch is the first constraint."""
        return float(np.linalg.norm(self.data.efc_force[:3]))

    def _observation(self) -> dict[str, np.ndarray]:
        landmarks = self.towel[:: scene.POINTS // 2, :: scene.POINTS // 2].reshape(-1, 3)
        state = [
            np.vstack([landmarks, self.data.mocap_pos]) - self.gripper,
            [self.is_holding, self._steps_right / self.dwell],
        ]
        return {
            "joints": self.data.qpos[:4].astype(np.float32),
            "state": np.concatenate(state, axis=None, dtype=np.float32),
        }


class ClothDiagonal(Cloth):
    def is_right(self) -> bool:
        return rules.is_folded_diagonally(self.towel, self.side)


class ClothTape(Cloth):
    fixture = scene.TAPE
    rows = (5, 7, 8)  # of the towel's eighths

    @property
    def row(self) -> int:
        middles = self.flat[:, scene.POINTS // 2]
        return int(np.linalg.norm(middles - self.data.mocap_pos[0], axis=1).argmin())

    def place_fixture(self, turn: float) -> None:
        self.data.mocap_pos[0, :2] = self.flat[self.np_random.choice(self.rows)].mean(axis=0)[:2]
        self.data.mocap_quat[0] = np.cos(turn / 2), 0, 0, np.sin(turn / 2)

    def is_right(self) -> bool:
        return rules.is_folded_to_tape(self.towel, self.side, self.row, self.flat)


class ClothHang(Cloth):
    fixture = scene.HANGER
    camera, pixels = scene.ON_HANGER, 88  # it stands further back
    dwell = 10
    time_limit = 70
    bars = np.array([[-0.03, 0.23, 0.23], [0.03, 0.28, 0.27]])

    def place_fixture(self, turn: float) -> None:
        self.data.mocap_pos[0] = self.np_random.uniform(*self.bars)

    def is_right(self) -> bool:
        return rules.is_hung(self.towel, self.side, self.data.mocap_pos[0])
