"""A towel on MuJoCo's flex cloth, to be folded or hung by one gripper that watches it."""

from functools import partial

import gymnasium
from gymnasium.wrappers import TimeLimit

from secondhand.tasks.cloth.task import Cloth, ClothDiagonal, ClothHang, ClothTape
from secondhand.tasks.scenes.camera import filmed


def _task(
    kind: type[Cloth], camera: str | None = "front", render_mode: str | None = None
) -> gymnasium.Env:
    return TimeLimit(filmed(kind(), camera, render_mode, kind.pixels), kind.time_limit)


diagonal, tape, hang = (partial(_task, kind) for kind in (ClothDiagonal, ClothTape, ClothHang))
