"""Random sizes and physical parameters, written into a MuJoCo model."""

import mujoco
import numpy as np

from secondhand.tasks.scenes.band import Band

SIZE = 0.07
PHYSICS = 0.2  # of masses, friction and damping

_SIZES = ("geom_size", "geom_pos", "geom_rbound", "geom_aabb")
_FROM_MASS = ("body_mass", "body_inertia", "body_subtreemass")


def resizable(model: mujoco.MjModel) -> np.ndarray:
    """The geoms of loose objects: single free bodies made of simple shapes."""
    free = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
    meshed = model.geom_bodyid[model.geom_type == mujoco.mjtGeom.mjGEOM_MESH]
    return np.isin(model.geom_bodyid, np.setdiff1d(free, [*model.body_parentid, *meshed]))


def resize(band: Band, model: mujoco.MjModel) -> None:
    """Loose objects, and flexes about their middles."""
    geoms, factor = resizable(model), 1 + SIZE * band.signed()
    for name in _SIZES:
        getattr(model, name)[geoms] *= factor
    for body in np.unique(model.geom_bodyid[geoms]):
        model.bvh_aabb[model.body_bvhadr[body] :][: model.body_bvhnum[body]] *= factor
    for first, count in zip(model.flex_vertadr, model.flex_vertnum, strict=True):
        bodies = model.flex_vertbodyid[first : first + count]
        middle = model.body_pos[bodies].mean(axis=0)
        model.body_pos[bodies] = middle + factor * (model.body_pos[bodies] - middle)
    model.flexedge_length0 *= factor


def vary(band: Band, model: mujoco.MjModel) -> None:
    mass, friction, damping = 1 + PHYSICS * band.signed(3)
    for name in _FROM_MASS:
        getattr(model, name)[:] *= mass
    model.dof_M0 = model.dof_armature + mass * (model.dof_M0 - model.dof_armature)
    model.geom_friction *= friction
    model.flex_friction *= friction
    model.dof_damping *= damping
