"""Random textures, lights, camera poses and depth noise. They edit the picture, never the model."""

from dataclasses import dataclass

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from secondhand.tasks.scenes.band import Band

RECOLOURING = 0.5  # the share of a random colour in a surface's own
CONTRAST = 0.35  # of a pattern
LIGHT_TURN = np.radians(35)
BRIGHTNESS = 0.25
TINT = 0.1
SHINE = 0.2
CAMERA_SHIFT = 0.025  # of the distance to what it looks at
CAMERA_TURN = np.radians(1)
ZOOM = 0.03
DEPTH_ERROR = 0.01  # of the depth range, at each pixel
DEPTH_HOLES = 0.03  # the share of pixels that read zero

PATTERNS, PATTERN_SIDE = 24, 32


def patterns() -> np.ndarray:
    """Flat, gradient and checker tiles for training; then stripes and blotches for after."""
    rng = np.random.default_rng(0)
    down, across = np.indices((PATTERN_SIDE, PATTERN_SIDE)) / PATTERN_SIDE
    usual = [0 * down, abs(2 * down - 1), abs(2 * across - 1), (down < 0.5) ^ (across < 0.5)]
    blotches = rng.random((8, 8)).repeat(PATTERN_SIDE // 8, 0).repeat(PATTERN_SIDE // 8, 1)
    others = [(down + across) % 1 < 0.5, blotches]
    tiles = []
    for shapes in (usual, others):
        for index in range(PATTERNS):
            darkening = CONTRAST * rng.random(3)
            tiles.append(1 - shapes[index % len(shapes)][..., None] * darkening)
    return (255 * np.array(tiles)).astype(np.uint8)


class Textures:
    """A colour and a pattern for each geom, and after those for each flex."""

    def __init__(self, band: Band, model: mujoco.MjModel, own: np.ndarray) -> None:
        share = RECOLOURING * band.size(len(own), 1)
        self._colours = (1 - share) * own + share * band.rng.random(own.shape)
        tiles = band.unseen * PATTERNS + band.rng.integers(PATTERNS, size=len(own))
        self._textures = (model.ntex + tiles).tolist()
        spans = np.r_[np.full(model.ngeom, model.stat.extent / 2), np.ones(model.nflex)]
        self._repeats = band.rng.uniform(1, 6, len(own)) / spans
        self._first = {int(mujoco.mjtObj.mjOBJ_GEOM): 0, int(mujoco.mjtObj.mjOBJ_FLEX): model.ngeom}

    def __call__(self, scene: mujoco.MjvScene) -> None:
        for geom in scene.geoms[: scene.ngeom]:
            if geom.objtype in self._first:
                index = self._first[geom.objtype] + geom.objid
                geom.rgba[:3], geom.texid = self._colours[index], self._textures[index]
                geom.matid = max(geom.matid, 0)  # none is textured without one
                geom.texrepeat, geom.texuniform = self._repeats[index], True


class Lighting:
    def __init__(self, band: Band, model: mujoco.MjModel) -> None:
        lights = model.nlight + 1  # and the headlight
        self._turns = [_turn(LIGHT_TURN * band.vector()) for _ in range(lights)]
        self._gains = 1 + BRIGHTNESS * band.signed() + TINT * band.signed(lights, 3)
        self._shine = SHINE * band.size(lights)

    def __call__(self, scene: mujoco.MjvScene) -> None:
        changes = zip(
            scene.lights[: scene.nlight], self._turns, self._gains, self._shine, strict=False
        )
        for light, turn, gain, shine in changes:
            light.dir = turn @ light.dir
            light.diffuse, light.ambient = gain * light.diffuse, gain * light.ambient
            light.specular = light.specular + shine


class CameraPose:
    def __init__(self, band: Band, distance: float) -> None:
        self._shift = CAMERA_SHIFT * distance * band.vector()
        self._turn = _turn(CAMERA_TURN * band.vector())
        self._zoom = 1 + ZOOM * band.signed()

    def __call__(self, scene: mujoco.MjvScene) -> None:
        for eye in scene.camera:
            eye.pos = eye.pos + self._shift
            eye.forward, eye.up = self._turn @ eye.forward, self._turn @ eye.up
            eye.frustum_top *= self._zoom
            eye.frustum_bottom *= self._zoom


@dataclass
class DepthNoise:
    """Its strength lasts an episode, and each frame has its own errors."""

    band: Band

    def __post_init__(self) -> None:
        self._error, self._holes = self.band.size(2) * [DEPTH_ERROR, DEPTH_HOLES]

    def __call__(self, depth: np.ndarray) -> np.ndarray:
        error, hole = self.band.rng.random((2, *depth.shape), np.float32)
        return np.where(hole < self._holes, 0, depth + self._error * (2 * error - 1))


def own_colours(model: mujoco.MjModel) -> np.ndarray:
    """Of each geom and flex, with its texture averaged."""
    colours = np.concatenate([model.geom_rgba, model.flex_rgba])[:, :3]
    for index, material in enumerate([*model.geom_matid, *model.flex_matid]):
        if material >= 0:
            if (colours[index] == 0.5).all():  # MuJoCo's sign that the material decides
                colours[index] = model.mat_rgba[material, :3]
            if (texture := model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]) >= 0:
                colours[index] *= model.tex(texture).data[::7, ::7, :3].mean(axis=(0, 1)) / 255
    return colours


def _turn(rotation_vector: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(rotation_vector).as_matrix()
