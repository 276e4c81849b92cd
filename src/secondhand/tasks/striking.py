"""A scripted controller for FetchSlide. Where a puck stops turns on the instant of contact, which
no rule of thumb predicts, so it practises each strike in the simulator before making it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from secondhand.tasks import fetch
from secondhand.tasks.fetch import Scene
from secondhand.tasks.simulator import Simulator

DECELERATION = 0.00157  # of the puck, in metres per step, per step
FULL_STRIKE = 0.7  # metres that it slides after a full action, roughly
STRIKE_STEPS, PARTING_STEPS = 4, 2
TRIES = 6
BEHIND = 0.055


def controller(task: Any) -> Callable[[Scene], np.ndarray]:
    """For one episode."""
    strike: list[np.ndarray] = []

    def intended(scene: Scene) -> np.ndarray:
        if strike:
            return strike.pop() if len(strike) > 1 else strike[0]
        direction, _ = fetch.heading(scene)
        along, aside, height = fetch.stance(scene, direction)
        if not (-0.07 < along < -0.02 and aside < 0.012 and height < 0.012):
            return fetch.line_up(scene, direction, BEHIND)
        strike.extend([np.zeros(4), *[_practised(task, scene)] * STRIKE_STEPS])
        return strike.pop()

    return intended


def _practised(task: Any, scene: Scene) -> np.ndarray:
    """The best of a few tries, each correcting the last. Level vectors are complex numbers."""
    simulator = Simulator(task)
    state, wanted = simulator.save(), complex(*(scene.goal - scene.block)[:2])
    push, tries = wanted / np.sqrt(abs(wanted) * FULL_STRIKE), []
    for _ in range(TRIES):
        action = np.array([push.real, push.imag, 0, 0]).clip(-1, 1)
        for one in [action] * STRIKE_STEPS + [np.zeros(4)] * PARTING_STEPS:
            after = Scene.of(task.step(one)[0])
        simulator.restore(state)
        slid = complex(*(after.block - scene.block)[:2] + _coast(after.block_velocity[:2]))
        slid = slid or wanted / 4
        tries.append((abs(slid - wanted), action))
        push *= min(abs(wanted / slid), 2) ** 0.4 * np.exp(1j * np.angle(wanted / slid))
    return min(tries, key=lambda one: one[0])[1]


def _coast(velocity: np.ndarray) -> np.ndarray:
    """MuJoCo's pyramid of friction slows the faster axis alone, and then both at half the rate."""
    slow, fast = np.sort(np.abs(velocity))
    reach = np.where(np.abs(velocity) == fast, (fast**2 + slow**2) / 2, fast * slow)
    return np.sign(velocity) * reach / DECELERATION
