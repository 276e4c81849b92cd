"""Putting a peg in a tight socket, after Večerík et al. (2017)."""

import gymnasium

from secondhand.settings import one_of
from secondhand.tasks.peg.task import PegInsert
from secondhand.tasks.simulated import wrapped

STEPS = 80


def peg_insert(reward: str = "sparse", render_mode: str | None = None) -> gymnasium.Env:
    task = PegInsert(one_of("reward", reward, ("sparse", "shaped")))
    return wrapped(task, STEPS, render_mode)
