"""A scripted hand that cannot see the hole well enough, and so feels for it."""

from collections.abc import Callable

import numpy as np

from secondhand.tasks.peg.task import STRIDE
from secondhand.tasks.steering import no_faster_than

SPEED = 0.6  # of a full action
HOVER = 0.01  # metres above the opening
CLOSER_LOOK = 0.92  # the share of its misjudgement that is left after each step on the rim


def controller(misjudged: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """For one episode. At first its aim is off by `misjudged`."""
    error = misjudged[:2].copy()

    def intended(observation: np.ndarray) -> np.ndarray:
        offset, height = observation[:2], observation[2]
        if height < -0.002 and np.abs(offset).max() < 0.002:
            return np.array([*(-offset / STRIDE), -SPEED])
        if height < 0.001:
            error[:] *= CLOSER_LOOK
        across = error - offset
        is_over = np.linalg.norm(across) < 0.006
        move = np.append(0.7 * across, 0.5 * ((-0.006 if is_over else HOVER) - height)) / STRIDE
        return no_faster_than(SPEED, move)

    return intended
