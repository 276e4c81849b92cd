"""What a robot senses of itself."""

import mujoco
import numpy as np


class Joints:
    """Positions and speeds of the driven joints, then where they put any hand led by a mocap."""

    def __init__(self, model: mujoco.MjModel) -> None:
        targets, kinds = model.actuator_trnid[:, 0], model.actuator_trntype
        driven = [*targets[kinds == mujoco.mjtTrn.mjTRN_JOINT]]
        for tendon in targets[kinds == mujoco.mjtTrn.mjTRN_TENDON]:
            wraps = slice(
                model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon]
            )
            driven += [
                *model.wrap_objid[wraps][model.wrap_type[wraps] == mujoco.mjtWrap.mjWRAP_JOINT]
            ]
        self._hands = leashes(model)[:, 1]
        for body in self._hands:
            while body:
                driven += [*np.flatnonzero(model.jnt_bodyid == body)]
                body = model.body_parentid[body]
        scalar = np.flatnonzero(model.jnt_type >= int(mujoco.mjtJoint.mjJNT_SLIDE))
        joints = np.intersect1d(driven, scalar).astype(int)
        self._positions, self._speeds = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        self.size = 2 * len(joints) + 3 * len(self._hands)

    def __call__(self, data: mujoco.MjData) -> np.ndarray:
        parts = data.qpos[self._positions], data.qvel[self._speeds], data.xpos[self._hands]
        return np.concatenate(parts, axis=None, dtype=np.float32)


def leashes(model: mujoco.MjModel) -> np.ndarray:
    """A row for each weld to a mocap body: that body, and the one that it leads."""
    welds = model.eq_type == mujoco.mjtEq.mjEQ_WELD
    welds &= model.eq_objtype == mujoco.mjtObj.mjOBJ_BODY
    pairs = np.stack([model.eq_obj1id[welds], model.eq_obj2id[welds]], axis=1)
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    return pairs[model.body_mocapid[pairs[:, 0]] >= 0]
