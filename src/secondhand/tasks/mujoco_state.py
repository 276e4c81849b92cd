"""All of a MuJoCo simulation that its next step can depend on."""

from typing import Any

import mujoco
import numpy as np

INTEGRATION = mujoco.mjtState.mjSTATE_INTEGRATION

# Left by the last step, and read before the next: Fetch moves its gripper relative to these.
CACHED = ("xpos", "xquat", "xipos")
# Adroit places its door and targets in the model. Our cloth's pinch and random scenes live there.
VARIABLE = (
    *("body_pos", "body_quat", "site_pos", "eq_data"),
    *("geom_size", "geom_pos", "geom_rbound", "geom_aabb", "geom_friction"),
    *("body_mass", "body_inertia", "body_subtreemass", "dof_M0", "dof_damping"),
    *("flex_friction", "flexedge_length0"),
)


def model_arrays(model: mujoco.MjModel) -> list[np.ndarray]:
    boxes = model.bvh_aabb[: model.body_bvhnum.sum()]  # those of meshes follow, and never change
    return [*(getattr(model, name) for name in VARIABLE), boxes]


class MujocoState:
    def __init__(self, task: Any) -> None:
        self._model, self._data = task.model, task.data
        self._integration = mujoco.mj_stateSize(self._model, INTEGRATION)
        self._own_model: list[np.ndarray] | None = None
        joints = self._model.nq + self._model.nv
        self.partial_sizes = (self._integration, 1 + joints, joints)
        """Of the states that others record: MuJoCo's own, or qpos and qvel, after any time."""

    def save_state(self) -> np.ndarray:
        state = np.empty(self._integration)
        mujoco.mj_getState(self._model, self._data, state, INTEGRATION)
        return np.concatenate([state, *self._cached(), *model_arrays(self._model)], axis=None)

    def restore_state(self, state: np.ndarray) -> None:
        model, data = self._model, self._data
        self._own_model = self._own_model or [array.copy() for array in model_arrays(model)]
        integration, rest = np.split(state, [self._integration])
        caches, constants = np.split(rest, [sum(array.size for array in self._cached())])
        _fill(model_arrays(model), constants)
        mujoco.mj_setState(model, data, integration, INTEGRATION)
        mujoco.mj_forward(model, data)
        mujoco.mj_setState(model, data, integration, INTEGRATION)  # that moved the warm start
        _fill(self._cached(), caches)

    def restore_part(self, state: np.ndarray) -> None:
        model, data = self._model, self._data
        if len(state) == self._integration:
            mujoco.mj_setState(model, data, state, INTEGRATION)
        else:
            data.qpos, data.qvel = np.split(state[-model.nq - model.nv :], [model.nq])
        mujoco.mj_forward(model, data)

    def undo(self) -> None:
        """Put the model back, since a task's reset knows nothing of what was restored into it."""
        if self._own_model:
            _fill(model_arrays(self._model), np.concatenate(self._own_model, axis=None))
            self._own_model = None

    def _cached(self) -> list[np.ndarray]:
        return [getattr(self._data, name) for name in CACHED]


def _fill(arrays: list[np.ndarray], values: np.ndarray) -> None:
    ends = np.cumsum([array.size for array in arrays])
    for array, part in zip(arrays, np.split(values, ends[:-1]), strict=True):
        array[:] = part.reshape(array.shape)
