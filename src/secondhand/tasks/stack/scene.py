"""Gymnasium-Robotics' pick-and-place scene, with more blocks."""

import importlib.util
from pathlib import Path

import mujoco
import numpy as np

from secondhand.errors import InputError, install_hint
from secondhand.tasks.stack.rules import SIDE

COLOURS = np.array(
    [[9, 2, 2], [2, 7, 3], [2, 4, 9], [9, 8, 1], [7, 3, 8], [1, 8, 8]], float
) / 10  # fmt: skip
BASE = {"robot0:slide0": 0.405, "robot0:slide1": 0.48}
HOME = np.array([1.3419, 0.7491, 0.5347])  # of the fingertips, as in FetchPickAndPlace
DOWNWARD = np.array([1, 0, 1, 0]) / np.sqrt(2)
HAND = ("gripper", "wrist")
"""The links that can reach a block or the table. No other link's contacts are looked for."""


def model(blocks: int) -> mujoco.MjModel:
    package = importlib.util.find_spec("gymnasium_robotics")
    if package is None or package.origin is None:
        raise InputError(f"Stack needs the Fetch arm: {install_hint('robots')}.")
    assets = Path(package.origin).parent / "envs/assets/fetch"
    spec = mujoco.MjSpec.from_file(str(assets / "pick_and_place.xml"))
    spec.delete(spec.body("object0"))
    spec.delete(spec.site("target0"))
    for geom in spec.geoms:
        if geom.name.startswith("robot0:"):
            geom.contype, geom.conaffinity = 0, any(link in geom.name for link in HAND)
    half = SIDE / 2
    for index, colour in enumerate(COLOURS[:blocks]):
        block = spec.worldbody.add_body(name=f"block{index}", pos=[1.0, 0.1 * index - 0.5, half])
        block.add_joint(type=mujoco.mjtJoint.mjJNT_FREE, damping=0.01)
        block.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[half] * 3, mass=2, rgba=[*colour, 1])
    spec.stat.center, spec.stat.extent = HOME, 0.7
    spec.visual.global_.azimuth, spec.visual.global_.elevation = 150, -20
    built = spec.compile()
    built.eq_data[0, :7] = 0, 0, 0, 0, 0, 0, 1  # the hand is welded to where the mocap body is
    return built


def at_home(built: mujoco.MjModel) -> np.ndarray:
    """The joint positions at which the arm waits above the table."""
    data = mujoco.MjData(built)
    for name, position in BASE.items():
        data.joint(name).qpos = position
    data.mocap_pos, data.mocap_quat = HOME + np.array([0, 0, 0.02]), DOWNWARD
    mujoco.mj_step(built, data, round(2 / built.opt.timestep))
    return data.qpos.copy()
