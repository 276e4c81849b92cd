"""Which OpenGL MuJoCo draws with."""

import os
import sys

NEEDS_OPENGL = (
    "Drawing a MuJoCo task needs OpenGL. On Debian or Ubuntu, with or without a screen: "
    "apt install libegl1 libopengl0 libgl1-mesa-dri."
)
_THROUGH_GLFW = ("glx", "wgl")
_ANY = ("", "enable", "enabled", "on", "true", "1")


def choose_backend() -> str:
    """The module for the user's MUJOCO_GL, or else for one that needs no window."""
    asked = os.environ.get("MUJOCO_GL", "").lower().strip()
    if asked in _ANY:
        return {"linux": "egl", "darwin": "cgl"}.get(sys.platform, "glfw")
    return "glfw" if asked in _THROUGH_GLFW else asked
