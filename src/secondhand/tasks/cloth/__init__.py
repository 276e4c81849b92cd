"""A towel on MuJoCo's flex cloth, to be folded or hung by one gripper that watches it."""

from functools import partial

import gymnasium

from secondhand.tasks.cloth.task import Cloth, ClothDiagonal, ClothHang, ClothTape
from secondhand.tasks.simulated import wrapped


def _task(
    kind: type[Cloth], camera: str | None = "front", render_mode: str | None = None
) -> gymnasium.Env:
    return wrapped(kind(), kind.time_limit, render_mode, camera, kind.pixels)


diagonal, tape, hang = (partial(_task, kind) for kind in (ClothDiagonal, ClothTape, ClothHang))
