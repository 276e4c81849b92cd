"""Drawing a MuJoCo model off screen, without shadows or reflections, and without disturbing it."""

import atexit
import importlib
import weakref
from collections.abc import Callable, Iterable
from typing import Any

import mujoco
import numpy as np

from secondhand.errors import InputError
from secondhand.tasks.opengl import NEEDS_OPENGL, choose_backend
from secondhand.tasks.scenes import looks
from secondhand.tasks.scenes.joints import leashes

Edit = Callable[[mujoco.MjvScene], None]

SPARE_GEOMS = 1000  # for sites, tendons and flexes
FIRST_PATTERN_NAME = 10_000  # beyond any that OpenGL has handed out


class Renderer:
    def __init__(self, model: mujoco.MjModel, side: int, hide_markers: bool) -> None:
        self._model, self._side = model, side
        self._posed = mujoco.MjData(model)
        self._options = mujoco.MjvOption()
        self._hidden = (  # what no real scene would have
            (model.site_rgba, hide_markers & (model.body_weldid[model.site_bodyid] == 0)),
            (model.geom_rgba, np.isin(model.geom_bodyid, leashes(model)[:, 0])),
        )
        self._scene = mujoco.MjvScene(model, model.ngeom + SPARE_GEOMS)
        for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
            self._scene.flags[flag] = False
        try:
            self._gl = importlib.import_module(f"mujoco.{choose_backend()}").GLContext(side, side)
            self._gl.make_current()
            self._context = _context(model, side)
        except Exception as error:  # each backend fails in its own way
            raise InputError(f"{NEEDS_OPENGL} Starting it raised {error!r}.") from error
        _add_patterns(model, self._context)
        self.close = weakref.finalize(self, _free, self._gl, self._context)
        atexit.register(self.close)  # so that it comes before MuJoCo shuts EGL down

    def draw(
        self,
        data: mujoco.MjData,
        qpos: np.ndarray,
        view: mujoco.MjvCamera,
        edits: Iterable[Edit],
        depth: bool = False,
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Colour bytes, and if asked, each pixel's distance along the camera's axis."""
        self._pose(data, qpos, view)
        for edit in edits:
            edit(self._scene)
        side = self._side
        colour = np.empty((side, side, 3), np.uint8)
        buffer = np.empty((side, side), np.float32) if depth else None
        whole = mujoco.MjrRect(0, 0, side, side)
        self._gl.make_current()
        mujoco.mjr_render(whole, self._scene, self._context)
        mujoco.mjr_readPixels(colour, buffer, whole, self._context)
        if buffer is None:
            return colour[::-1].copy(), None
        near, far = self._scene.camera[0].frustum_near, self._scene.camera[0].frustum_far
        return colour[::-1], near / (1 - buffer[::-1] * (1 - near / far))

    def distance(self, data: mujoco.MjData, view: mujoco.MjvCamera) -> float:
        """To the nearer things in the middle of the picture."""
        depth: Any = self.draw(data, data.qpos, view, (), depth=True)[1]
        middle = slice(self._side // 3, -self._side // 3)
        return min(float(np.quantile(depth[middle, middle], 0.1)), 2 * self._model.stat.extent)

    def _pose(self, data: mujoco.MjData, qpos: np.ndarray, view: mujoco.MjvCamera) -> None:
        """In a copy, since a task's next step may depend on what its own data has cached."""
        model, posed = self._model, self._posed
        posed.qpos, posed.mocap_pos, posed.mocap_quat = qpos, data.mocap_pos, data.mocap_quat
        mujoco.mj_kinematics(model, posed)
        for stage in (mujoco.mj_comPos, mujoco.mj_camlight, mujoco.mj_flex, mujoco.mj_tendon):
            stage(model, posed)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        opacities = [rgba[hidden, 3] for rgba, hidden in self._hidden]
        for rgba, hidden in self._hidden:
            rgba[hidden, 3] = 0
        mujoco.mjv_updateScene(model, posed, self._options, None, view, everything, self._scene)
        for (rgba, hidden), opacity in zip(self._hidden, opacities, strict=True):
            rgba[hidden, 3] = opacity


def _context(model: mujoco.MjModel, side: int) -> mujoco.MjrContext:
    """MuJoCo takes the buffer's size from the model, which is put back as it was."""
    screen, quality = model.vis.global_, model.vis.quality
    before = screen.offwidth, screen.offheight, quality.offsamples, quality.shadowsize
    screen.offwidth, screen.offheight, quality.offsamples, quality.shadowsize = side, side, 0, 0
    try:
        context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
    finally:
        screen.offwidth, screen.offheight, quality.offsamples, quality.shadowsize = before
    mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
    return context


def _add_patterns(model: mujoco.MjModel, context: mujoco.MjrContext) -> None:
    """A compiled model cannot take more textures, so another lends them, numbered after its own."""
    tiles = looks.patterns()
    count, side = model.ntex + len(tiles), looks.PATTERN_SIDE
    textures = "".join(
        f'<texture name="t{index}" type="2d" builtin="flat" width="{side}" height="{side}"/>'
        for index in range(count)
    )
    lender = mujoco.MjModel.from_xml_string(f"<mujoco><asset>{textures}</asset></mujoco>")
    lender.tex_data[-tiles.size :] = tiles.ravel()
    for index in range(model.ntex, count):
        context.texture[index] = FIRST_PATTERN_NAME + index
        context.textureType[index] = mujoco.mjtTexture.mjTEXTURE_2D
        mujoco.mjr_uploadTexture(lender, context, index)


def _free(gl: Any, context: mujoco.MjrContext) -> None:
    gl.make_current()  # or another renderer's textures would be deleted
    context.free()
    gl.free()
