"""Saving a task's simulator as one array, and putting it back."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import gymnasium
import numpy as np

from secondhand.errors import InputError

if TYPE_CHECKING:
    from secondhand.tasks.mujoco_state import MujocoState


@runtime_checkable
class Restorable(Protocol):
    """What a task, or a wrapper, offers so that episodes can start from a saved state.

    A MuJoCo task needs it only for what it keeps outside its model, its data and its `goal`.
    """

    def save_state(self) -> np.ndarray:
        """Numbers, always as many."""

    def restore_state(self, state: np.ndarray) -> None:
        """Called after a reset. The steps that follow must be those that followed the saving."""


def is_mujoco(env: gymnasium.Env) -> bool:
    mujoco = sys.modules.get("mujoco")
    return mujoco is not None and isinstance(getattr(env.unwrapped, "data", None), mujoco.MjData)


def layers(env: Any) -> list[Any]:
    """The task itself, and then each wrapper around it."""
    return [*layers(env.env), env] if isinstance(env, gymnasium.Wrapper) else [env]


class Simulator:
    """Of a task that has been reset. It is false if the task shows no state."""

    def __init__(self, env: gymnasium.Env) -> None:
        task = self._task = env.unwrapped
        self._parts: list[Restorable] = [one for one in layers(env) if isinstance(one, Restorable)]
        self._mujoco: MujocoState | None = None
        if is_mujoco(env):
            from secondhand.tasks import mujoco_state

            self._mujoco = mujoco_state.MujocoState(task)
            self._parts = [self._mujoco, *_attribute(task, "goal"), *self._parts]
        elif not self._parts and (state := _attribute(task, "state")):  # as in classic control
            self._parts = [*state, *_attribute(task, "goal")]

    def __bool__(self) -> bool:
        return bool(self._parts)

    def save(self) -> np.ndarray:
        states = [part.save_state() for part in self._parts]
        return np.concatenate(states, axis=None, dtype=np.float64)

    def takes(self, size: int) -> bool:
        sizes = self._mujoco.partial_sizes if self._mujoco else ()
        return bool(self) and size in (self._ends[-1], *sizes)

    def restore(self, state: np.ndarray) -> None:
        state = np.array(state, np.float64)
        if self._mujoco and len(state) != self._ends[-1]:
            self._mujoco.restore_part(state)
            return
        for part, its_state in zip(self._parts, np.split(state, self._ends[:-1]), strict=True):
            part.restore_state(its_state)

    @property
    def has_goal(self) -> bool:
        return bool(_attribute(self._task, "goal"))

    def set_goal(self, goal: np.ndarray) -> None:
        if not self.has_goal:
            raise InputError("Starting from a demonstration needs the task's goal in its `goal`.")
        _Attribute(self._task, "goal").restore_state(np.array(goal))

    def undo(self) -> None:
        if self._mujoco:
            self._mujoco.undo()

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum([np.size(part.save_state()) for part in self._parts])


@dataclass
class _Attribute:
    owner: Any
    name: str

    def save_state(self) -> np.ndarray:
        return getattr(self.owner, self.name)

    def restore_state(self, state: np.ndarray) -> None:
        like = self.save_state()
        setattr(self.owner, self.name, state.reshape(like.shape).astype(like.dtype))


def _attribute(task: Any, name: str) -> list[Restorable]:
    return [_Attribute(task, name)] if isinstance(getattr(task, name, None), np.ndarray) else []
