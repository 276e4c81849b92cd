"""What the scripted controllers share."""

import numpy as np

OPEN, CLOSE = 1.0, -1.0
UP = np.array([0.0, 0.0, 1.0])


def no_faster_than(speed: float, move: np.ndarray) -> np.ndarray:
    return move * min(1, speed / (np.linalg.norm(move) + 1e-9))
