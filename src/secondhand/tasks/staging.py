"""Giving a task the camera and the random scenes that were asked for."""

import sys
from typing import TYPE_CHECKING, NamedTuple

import gymnasium

from secondhand.errors import InputError
from secondhand.tasks.simulator import is_mujoco, layers
from secondhand.tasks.spec import TaskSpec

if TYPE_CHECKING:
    from secondhand.tasks.scenes.camera import Camera
    from secondhand.tasks.scenes.randomised import Randomised


class Staged(NamedTuple):
    env: gymnasium.Env
    camera: "Camera | None" = None
    randomised: "Randomised | None" = None


def staged(env: gymnasium.Env, spec: TaskSpec) -> Staged:
    is_aimed = any(part is not None for part in (spec.camera, spec.depth, spec.pixels))
    is_asked = is_aimed or spec.randomise
    if not is_mujoco(env):
        if is_asked:
            raise InputError("--camera, --depth, --pixels and --randomise are for MuJoCo tasks.")
        return Staged(env)
    # No task can have brought a camera unless its module is loaded, and loading that is slow.
    if not is_asked and "secondhand.tasks.scenes.camera" not in sys.modules:
        return Staged(env)

    from secondhand.tasks.scenes.camera import PIXELS, Camera
    from secondhand.tasks.scenes.randomised import Randomised

    camera = next((layer for layer in layers(env) if isinstance(layer, Camera)), None)
    if camera and is_aimed:
        name = spec.camera or camera.name
        camera.aim(name, spec.pixels or camera.pixels, spec.depth or camera.depth)
    elif spec.camera is not None:
        env = camera = Camera(env, spec.camera, spec.pixels or PIXELS, spec.depth)
    elif is_aimed:
        raise InputError("--depth and --pixels do nothing without --camera.")
    if not spec.randomise:
        return Staged(env, camera)
    randomised = Randomised(env, camera, spec.randomise, spec.unseen)
    return Staged(randomised, camera, randomised)
