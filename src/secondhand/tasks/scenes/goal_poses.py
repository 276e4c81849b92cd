"""A pose that achieves a goal, so that the goal can be shown as a picture."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import mujoco
import numpy as np

from secondhand.tasks import fetch
from secondhand.tasks.steering import UP

SETTLING_STEPS = 150
AROUND_BLOCK = 0.024  # the opening of each of Fetch's fingers
ABOVE = 0.1  # how far a gripper that only pushes is lifted clear


def goal_poser(env: gymnasium.Env) -> Callable[[np.ndarray], np.ndarray] | None:
    """From a goal to joint positions: the task's own `goal_pose`, or ours for Fetch."""
    if env.has_wrapper_attr("goal_pose"):
        return env.get_wrapper_attr("goal_pose")
    task: Any = env.unwrapped
    if type(task).__name__ in (*fetch.CONTROLLERS, fetch.SLIDE):
        return partial(_fetch_pose, task, mujoco.MjData(task.model))
    return None


def _fetch_pose(task: Any, data: mujoco.MjData, goal: np.ndarray) -> np.ndarray:
    """The arm is led there in a copy of the simulation, and the block is put in place after."""
    mujoco.mj_resetData(task.model, data)
    data.qpos = task.initial_qpos
    mujoco.mj_kinematics(task.model, data)
    hand, fingertips = data.body("robot0:gripper_link"), data.site("robot0:grip")
    lift = ABOVE * (task.has_object and task.block_gripper) * UP
    data.mocap_pos, data.mocap_quat = goal + lift + hand.xpos - fingertips.xpos, hand.xquat
    mujoco.mj_step(task.model, data, SETTLING_STEPS)
    opening = 0 if task.block_gripper else AROUND_BLOCK
    for side in "lr":
        data.joint(f"robot0:{side}_gripper_finger_joint").qpos = opening
    if task.has_object:
        data.joint("object0:joint").qpos = *goal, 1, 0, 0, 0
    return data.qpos.copy()
