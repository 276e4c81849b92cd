"""Scripted controllers for three Fetch tasks. They look at the observation and nothing else."""

from typing import NamedTuple

import numpy as np

from secondhand.spaces import ACHIEVED, DESIRED
from secondhand.tasks.steering import CLOSE, OPEN, UP

STRIDE = 0.05  # metres that a full action moves the gripper's target
HOLDING = 0.056  # the widest gap between fingers that have closed on a block


class Scene(NamedTuple):
    gripper: np.ndarray
    block: np.ndarray
    goal: np.ndarray
    finger_gap: float
    block_velocity: np.ndarray  # metres per step

    @classmethod
    def of(cls, observation: dict[str, np.ndarray]) -> "Scene":
        state = observation["observation"]
        gap = float(state[9:11].sum())
        # FetchReach has no block. Elsewhere its velocity is given relative to the gripper.
        velocity = np.zeros(3) if len(state) < 25 else state[14:17] + state[20:23]
        return cls(state[:3], observation[ACHIEVED], observation[DESIRED], gap, velocity)


def reach(scene: Scene) -> np.ndarray:
    return toward(scene.gripper, scene.goal)


def pick_and_place(scene: Scene) -> np.ndarray:
    to_block = scene.block - scene.gripper
    if np.linalg.norm(to_block) < 0.025:
        holding = scene.finger_gap < HOLDING
        return toward(scene.gripper, scene.goal - to_block if holding else scene.block, CLOSE)
    above = np.linalg.norm(to_block[:2]) < 0.022
    return toward(scene.gripper, scene.block + (0.0 if above else 0.055) * UP, OPEN)


def push(scene: Scene) -> np.ndarray:
    direction, distance = heading(scene)
    if distance < 0.025:
        return np.zeros(4)
    along, aside, height = stance(scene, direction)
    if along < -0.02 and aside < 0.022 and height < 0.02:
        return toward(scene.gripper, scene.block + (min(0.02, distance / 2) - 0.03) * direction)
    return line_up(scene, direction, 0.06)


SLIDE = "MujocoFetchSlideEnv"  # whose controller is in striking.py
CONTROLLERS = {
    "MujocoFetchReachEnv": reach,
    "MujocoFetchPushEnv": push,
    "MujocoFetchPickAndPlaceEnv": pick_and_place,
}


def toward(position: np.ndarray, target: np.ndarray, grip: float = 0.0) -> np.ndarray:
    move = 0.6 * (target - position) / STRIDE
    return np.append(move / max(1.0, np.abs(move).max()), grip)


def heading(scene: Scene) -> tuple[np.ndarray, float]:
    """The level direction from the block to the goal, and how far that is."""
    offset = (scene.goal - scene.block) * (1 - UP)
    distance = float(np.linalg.norm(offset))
    return offset / max(distance, 1e-9), distance


def stance(scene: Scene, direction: np.ndarray) -> tuple[float, float, float]:
    """How far the gripper is ahead of the block, beside it, and above it."""
    offset = (scene.gripper - scene.block) * (1 - UP)
    along = offset @ direction
    aside = float(np.linalg.norm(offset - along * direction))
    return along, aside, scene.gripper[2] - scene.block[2]


def line_up(scene: Scene, direction: np.ndarray, gap: float) -> np.ndarray:
    """Get `gap` behind the block, over it if need be."""
    along, aside, height = stance(scene, direction)
    behind = scene.block - gap * direction
    if along < -0.035 and aside < 0.045:
        return toward(scene.gripper, behind)
    clear = height > 0.04
    return toward(scene.gripper, (behind if clear else scene.gripper - height * UP) + 0.07 * UP)
