"""Which OpenGL MuJoCo draws with."""

import os
import sys

NEEDS_OPENGL = (
    "Drawing a MuJoCo task needs OpenGL. On Debian or Ubuntu, with or without a screen: "
    "apt install libegl1 libopengl0 libgl1-mesa-dri."
)


def choose_backend() -> str:
    """The user's MUJOCO_GL, or else one that needs no window."""
    headless = {"linux": "egl", "darwin": "cgl"}.get(sys.platform, "glfw")
    return os.environ.get("MUJOCO_GL", "").lower() or headless
