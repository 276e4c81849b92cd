"""Building a tower of blocks with the Fetch arm, after Nair et al. (2018)."""

import gymnasium

from secondhand.settings import one_of, whole_number
from secondhand.tasks.simulated import wrapped
from secondhand.tasks.stack.task import Stack

STEPS_PER_MOVE = 50


def stack(blocks: int = 2, reward: str = "sparse", render_mode: str | None = None) -> gymnasium.Env:
    task = Stack(whole_number("blocks", blocks, 2, 6), one_of("reward", reward, ("sparse", "step")))
    return wrapped(task, STEPS_PER_MOVE * (task.blocks - 1), render_mode)
