"""Scripted demonstrators, made as sloppy as a person with a joystick."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.spaces import ACHIEVED, DESIRED
from secondhand.tasks import fetch
from secondhand.tasks.bit_flip import BitFlip
from secondhand.tasks.task import Step, Task

Actor = Callable[[Step], np.ndarray]
"""Chooses an action, in the task's units, after the given step."""

GOAL_MISJUDGED = 0.026  # metres, per axis, for a whole episode
TREMOR = 0.16  # of a full action
TREMOR_MEMORY = 0.5
HESITATION = 0.08  # the chance of leaving the stick where it was
AIM_MISJUDGED = 0.005  # the same, with a towel
CARE = 0.5  # the share of tremor and hesitation that is left with one
SLIP = 0.15  # the chance of flipping just any bit


def demonstrator(task: Task, rng: np.random.Generator) -> Actor:
    """A demonstrator for one episode."""
    if isinstance(task.env.unwrapped, BitFlip):
        return lambda step: _flip(step, rng)
    if type(task.env.unwrapped).__module__.startswith("secondhand.tasks.cloth"):
        from secondhand.tasks.cloth import scripted  # which brings in MuJoCo

        cloth: Any = task.env.unwrapped
        return _unsteady(scripted.controller(cloth, rng.normal(0, AIM_MISJUDGED, 3)), CARE, rng)
    controller = fetch.CONTROLLERS.get(type(task.env.unwrapped).__name__)
    if controller is None:
        raise InputError(
            f"{task.name} has no scripted demonstrator; FetchReach, FetchPush, FetchSlide, "
            "FetchPickAndPlace, BitFlip and the cloth tasks do. Give a file or folder of "
            "demonstrations instead."
        )
    misjudged = rng.normal(0, GOAL_MISJUDGED, 3)

    def intended(step: Step) -> np.ndarray:
        scene = fetch.Scene.of(step.observation)
        return controller(scene._replace(goal=scene.goal + misjudged))

    return _unsteady(intended, 1, rng)


def _unsteady(intended: Actor, share: float, rng: np.random.Generator) -> Actor:
    tremor, action = np.zeros(4), np.zeros(4, np.float32)
    spread = share * TREMOR * np.sqrt(1 - TREMOR_MEMORY**2)

    def act(step: Step) -> np.ndarray:
        nonlocal tremor, action
        tremor = TREMOR_MEMORY * tremor + rng.normal(0, spread, 4)
        if rng.random() > share * HESITATION:
            action = np.clip(intended(step) + tremor, -1, 1).astype(np.float32)
        return action

    return act


def _flip(step: Step, rng: np.random.Generator) -> np.ndarray:
    differs = step.observation[ACHIEVED] != step.observation[DESIRED]
    return rng.choice(np.flatnonzero(differs | (rng.random() < SLIP)))
