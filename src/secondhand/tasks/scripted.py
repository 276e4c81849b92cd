"""Scripted demonstrators, made as sloppy as a person with a joystick."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from secondhand.errors import InputError
from secondhand.spaces import ACHIEVED, DESIRED, PLAIN_KEY
from secondhand.tasks import fetch, striking
from secondhand.tasks.task import Step, Task

Actor = Callable[[Step], np.ndarray]
"""Chooses an action, in the task's units, after the given step."""

GOAL_MISJUDGED = 0.026  # metres, per axis, for a whole episode
TREMOR = 0.16  # of a full action
TREMOR_MEMORY = 0.5
HESITATION = 0.08  # the chance of leaving the stick where it was
AIM_MISJUDGED = 0.005  # the same, for work that takes aim
CARE = 0.5  # the share of tremor and hesitation that is left in delicate work
STRIKING_CARE = 0.15  # and in a strike, which nothing can correct
SLIP = 0.15  # the chance of flipping just any bit


def demonstrator(task: Task, rng: np.random.Generator) -> Actor:
    """A demonstrator for one episode."""
    env = task.env.unwrapped
    for kind in type(env).__mro__:
        if script := _SCRIPTS.get(f"{kind.__module__.partition('.')[0]}.{kind.__name__}"):
            return script(env, rng)
    raise InputError(
        f"{task.name} has no scripted demonstrator; the four Fetch tasks, Stack, PegInsert, "
        "BitFlip and the cloth tasks do. Give a file or folder of demonstrations instead."
    )


def _fetch(name: str, _: Any, rng: np.random.Generator) -> Actor:
    return _misjudging(fetch.CONTROLLERS[name], GOAL_MISJUDGED, 1, rng)


def _slide(env: Any, rng: np.random.Generator) -> Actor:
    return _misjudging(striking.controller(env), GOAL_MISJUDGED / 2, STRIKING_CARE, rng)


def _misjudging(
    controller: Callable[[fetch.Scene], np.ndarray],
    spread: float,
    share: float,
    rng: np.random.Generator,
) -> Actor:
    misjudged = rng.normal(0, spread, 3)

    def intended(step: Step) -> np.ndarray:
        scene = fetch.Scene.of(step.observation)
        return controller(scene._replace(goal=scene.goal + misjudged))

    return _unsteady(intended, share, rng)


def _stack(_: Any, rng: np.random.Generator) -> Actor:
    from secondhand.tasks.stack import scripted  # these bring in MuJoCo

    misjudged = rng.normal(0, AIM_MISJUDGED, 3) * (1, 1, 0)
    return _unsteady(lambda step: scripted.intended(step.observation, misjudged), 1, rng)


def _peg(_: Any, rng: np.random.Generator) -> Actor:
    from secondhand.tasks.peg import scripted

    controller = scripted.controller(rng.normal(0, AIM_MISJUDGED, 2))
    return _unsteady(lambda step: controller(step.observation[PLAIN_KEY]), CARE, rng, size=3)


def _cloth(env: Any, rng: np.random.Generator) -> Actor:
    from secondhand.tasks.cloth import scripted

    return _unsteady(scripted.controller(env, rng.normal(0, AIM_MISJUDGED, 3)), CARE, rng)


def _bit_flip(_: Any, rng: np.random.Generator) -> Actor:
    def flip(step: Step) -> np.ndarray:
        differs = step.observation[ACHIEVED] != step.observation[DESIRED]
        return rng.choice(np.flatnonzero(differs | (rng.random() < SLIP)))

    return flip


_SCRIPTS: dict[str, Callable[[Any, np.random.Generator], Actor]] = {
    **{f"gymnasium_robotics.{name}": partial(_fetch, name) for name in fetch.CONTROLLERS},
    f"gymnasium_robotics.{fetch.SLIDE}": _slide,
    "secondhand.Stack": _stack,
    "secondhand.PegInsert": _peg,
    "secondhand.Cloth": _cloth,
    "secondhand.BitFlip": _bit_flip,
}


def _unsteady(intended: Actor, share: float, rng: np.random.Generator, size: int = 4) -> Actor:
    tremor, action = np.zeros(size), np.zeros(size, np.float32)
    spread = share * TREMOR * np.sqrt(1 - TREMOR_MEMORY**2)

    def act(step: Step) -> np.ndarray:
        nonlocal tremor, action
        tremor = TREMOR_MEMORY * tremor + rng.normal(0, spread, size)
        if rng.random() > share * HESITATION:
            action = np.clip(intended(step) + tremor, -1, 1).astype(np.float32)
        return action

    return act
